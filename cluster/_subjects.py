"""What handles, selections and the proxy's requests share as subjects of assertions: guards against misusing them."""

import inspect
import linecache
import re
import sys
import time
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, TypeVar

__tracebackhide__ = True

_T = TypeVar("_T")


class Subject:
    """A reference to what is on the server. It holds no data until it is read."""

    # When this subject last made a request, and when any subject last wrote, by time.monotonic(). From these,
    # kubeproof.matchers tells a function that checked something from one that only returned a subject.
    _used_at = -1.0
    _any_written_at = -1.0

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Mapping | list):
            _warn(f"{self} has not been read, so it equals no {type(other).__name__}. Call its get() first.")
        return NotImplemented

    __hash__ = object.__hash__

    def _note_read(self) -> None:
        self._used_at = time.monotonic()

    def _note_write(self) -> None:
        self._used_at = Subject._any_written_at = time.monotonic()


class ListSubject(Subject):
    def __bool__(self) -> NoReturn:
        raise TypeError(f"A selection ({self}) is neither true nor false. Call .get() for its items, or use expect().")


def warn_if_asserted(handle: Subject) -> None:
    """For a handle's `__bool__`. The source line tells `assert handle` from `if handle:`, which checks for None."""
    caller = sys._getframe(2)
    line = linecache.getline(caller.f_code.co_filename, caller.f_lineno, caller.f_globals)
    is_claim = not line or re.search(r"\bassert|\bbool\(", line)
    if ".ref(" in line or (is_claim and ".create(" not in line):
        _warn(
            f"A handle is always true, whether or not {handle} exists. "
            "To check that, write expect(handle).to(succeed()), or .to(be_not_found_error())."
        )


def checked_function(name: str, function: Callable[[Any], _T]) -> Callable[[Any], _T]:
    """The user's function, refused now if calling it would not run its body, and later if it returns undone work."""
    if not callable(function):
        raise TypeError(f"{name} takes a function of one object. For a matcher, give its `.matches`.")
    if any(
        test(function)
        for test in (inspect.iscoroutinefunction, inspect.isasyncgenfunction, inspect.isgeneratorfunction)
    ):
        raise TypeError(f"{name} takes a plain function. The body of an `async def` or a generator would never run.")

    def checked(value: Any) -> _T:
        result = function(value)
        if inspect.iscoroutine(result):
            result.close()
        if inspect.iscoroutine(result) or inspect.isasyncgen(result) or inspect.isgenerator(result):
            raise TypeError(f"The function given to {name} returned a {type(result).__name__}, which has not run.")
        return result

    return checked


def checked_predicate(where: Callable[[Any], object]) -> Callable[[Any], bool]:
    """A `where=` function, which may not return something that is true whatever the object."""
    function = checked_function("where=", where)

    def selects(value: Any) -> bool:
        answer = function(value)
        if hasattr(answer, "matches"):
            raise TypeError("The function given to where= returned a matcher. Write where=matcher.matches instead.")
        if callable(answer) or inspect.isawaitable(answer) or isinstance(answer, Subject | map | filter):
            raise TypeError(
                f"The function given to where= returned a {type(answer).__name__}, which would select everything. "
                "Return True or False."
            )
        return bool(answer)

    return selects


def _warn(message: str) -> None:
    """Warn on the first line outside this package's modules."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("kubeproof.cluster."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RuntimeWarning, stacklevel=level)
