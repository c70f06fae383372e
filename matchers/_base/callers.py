"""Finding the line of the user's code that called a matcher or an assertion."""

import dis
import inspect
import sys
import warnings
from types import FrameType

__tracebackhide__ = True

_LIBRARIES = ("kubeproof.matchers.", "hamcrest.")


def user_frame() -> FrameType:
    """The innermost frame outside this package and PyHamcrest."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
        frame = frame.f_back
    return frame


def warn_user(message: str) -> None:
    """Warn, on the user's line, of something that may be a mistake or may be meant."""
    frame = user_frame()
    warnings.warn_explicit(
        message,
        RuntimeWarning,
        frame.f_code.co_filename,
        frame.f_lineno,
        module=frame.f_globals.get("__name__", "<string>"),
        registry=frame.f_globals.setdefault("__warningregistry__", {}),
    )


def is_awaited() -> bool:
    """Whether the user's code is about to `await` the result of the call that it is making."""
    frame = user_frame()
    if not frame.f_code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        return False
    following = next(each for each in dis.get_instructions(frame.f_code) if each.offset > frame.f_lasti)
    # With any other argument, the instruction belongs to an `async with`.
    return following.opname == "GET_AWAITABLE" and following.arg == 0
