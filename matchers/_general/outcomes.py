"""Outcomes of a function that look like a success or a failure, but come from a mistake in the test."""

import inspect
import traceback
from collections.abc import Mapping, Sequence
from functools import partial
from subprocess import CompletedProcess

from hamcrest.core.matcher import Matcher as HamcrestMatcher

from kubeproof._formats.status import statuses_of

from .._base.callers import warn_user
from .._base.result import MatcherMisuse
from .._base.subjects import Returned, is_unread
from .._comparison.context import context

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


def warn_if_assertion(error: BaseException) -> None:
    """For an error that is about to satisfy `have_occurred`. The test may be about that assertion, or may not."""
    if isinstance(error, AssertionError) and not context().negated:
        warn_user(
            "The error that occurred is a failed assertion inside the function. "
            "If that is what the test expects, write match_error(AssertionError)."
        )


def refuse_unchecked(name: str, returned: Returned) -> None:
    """Refuse a function that raised nothing only because it left the work to whatever it returned."""
    for item in _items_in(returned.value):
        if inspect.iscoroutine(item) or (item is returned.value and _has_not_run(item)):
            raise MatcherMisuse(
                f"{name} cannot judge a function that returned a {type(item).__name__}: its code has not run."
            )
        if is_unread(item, since=returned.since):
            problem = (
                f"The function returned {item} without reading it, so it has not checked that. "
                "Make the handle or the selection itself the subject, or call its get()."
            )
            # A function that wrote some other object may have been meant to check only that write.
            if getattr(item, "_any_written_at", -1.0) < returned.since:
                raise MatcherMisuse(problem)
            warn_user(problem)


def check_success(value: object) -> None:
    """Refuse, or warn of, a returned value that was meant to be checked and that `succeed()` would ignore."""
    items = _items_in(value)
    if value is False:
        raise MatcherMisuse(
            "The function returned False, which succeed() would ignore. Use be_true(), or assert inside it."
        )
    if any(isinstance(item, HamcrestMatcher) for item in items):
        raise MatcherMisuse("The function returned a matcher, which checks nothing. Apply it with expect(...).to.")
    if isinstance(value, list | tuple) and any(item is False for item in items):
        warn_user("The function returned False among its results, which succeed() ignores. Assert inside it.")
    if isinstance(value, CompletedProcess) and value.returncode:
        warn_user(
            f"The command exited with {value.returncode}, but succeed() only asks that nothing be raised. "
            'To check the exit status, use have_field("returncode", 0).'
        )


def _items_in(value: object) -> Sequence[object]:
    return list(value.values()) if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else [value]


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
