"""Outcomes of a function that look like a success or a failure, but come from a mistake in the test."""

import inspect
import traceback
from collections.abc import Mapping
from functools import partial
from subprocess import CompletedProcess

from kubeproof._formats.status import statuses_of

from .._base.callers import warn_user
from .._base.result import MatcherMisuse
from .._base.subjects import Returned, is_unread

__tracebackhide__ = True

_TYPOS = (AttributeError, ImportError, LookupError, NameError, SyntaxError, TypeError)
_OUR_PACKAGES = ("kubeproof.cluster.", "kubeproof.conformance.", "kubeproof._formats.")


def is_test_mistake(error: BaseException) -> bool:
    """Whether the error comes from a typo, or from an argument that kubeproof refused before it sent anything."""
    if isinstance(error, BaseExceptionGroup):
        return any(map(is_test_mistake, error.exceptions))
    if statuses_of(error):
        return False
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    return isinstance(error, _TYPOS) or (
        isinstance(error, ValueError) and any(module.startswith(_OUR_PACKAGES) for module in modules)
    )


def refuse_unchecked(name: str, returned: Returned) -> None:
    """Refuse a function that raised nothing only because it left the work to whatever it returned."""
    value = returned.value
    if _has_not_run(value):
        raise MatcherMisuse(
            f"{name} cannot judge a function that returned a {type(value).__name__}: its code has not run."
        )
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else [value]
    for item in items:
        if is_unread(item, since=returned.since):
            problem = (
                f"The function returned {item} without reading it, so it has not checked that. "
                "Make the handle or the selection itself the subject, or call its get()."
            )
            # A function that wrote some other object may have been meant to check only that write.
            if getattr(item, "_any_written_at", -1.0) < returned.since:
                raise MatcherMisuse(problem)
            warn_user(problem)


def warn_of_exit_status(value: object) -> None:
    if isinstance(value, CompletedProcess) and value.returncode:
        warn_user(
            f"The command exited with {value.returncode}, but succeed() only asks that nothing be raised. "
            'To check the exit status, use have_field("returncode", 0).'
        )


def _has_not_run(value: object) -> bool:
    # A context manager made by @contextmanager keeps its generator in `gen`.
    generator = getattr(value, "gen", None) if type(value).__module__ == "contextlib" else value
    return (
        inspect.isgenerator(generator)
        or inspect.isasyncgen(generator)
        or inspect.isawaitable(value)
        or inspect.isroutine(value)
        or isinstance(value, partial | map | filter)
    )
