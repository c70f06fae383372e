"""Errors in general."""

import re
from collections.abc import Callable, Iterator

from kubeproof._formats.status import Status, failure_in, statuses_of

from .._base.lookup import Absent
from .._base.plain import plain
from .._base.result import Detail, MatchResult, because
from .._base.show import show
from .._base.subjects import Raised, Returned, describe_error, result_of
from .._comparison.matcher import Matcher, Phrase, describe_raised, judge, no_value, wrong_kind
from .._comparison.never_equal import refuse_on_selection
from .outcomes import check_success, is_test_mistake, refuse_unchecked, warn_if_assertion
from .text import brief, message_matcher

__tracebackhide__ = True

Error = BaseException | Status


def of_errors(name: str, phrase: Phrase, test: Callable[[Error], bool | None]) -> Matcher:
    """A matcher of errors. A raised error that does not match is undecided, so it fails a negation too."""

    def judge_error(seen: object) -> MatchResult:
        if isinstance(seen, Absent):
            return no_value(seen)
        error = _error_in(name, seen)
        if error is None:
            if name == "NotFoundError":
                refuse_on_selection(result_of(seen), "NotFound")
            return because(False, lambda: _no_error(result_of(seen)))
        holds = test(error)
        return MatchResult(holds or None if isinstance(seen, Raised) else holds, lambda: _explain(seen, error))

    return Matcher(phrase, judge_error)


def succeed() -> Matcher:
    """The function returns without raising. Write it as plain `assert`s."""

    def judge_outcome(seen: object) -> MatchResult:
        if isinstance(seen, Raised | Absent):
            return no_value(seen)
        if isinstance(seen, Returned):
            check_success(seen.value)
        error = _error_in("succeed", seen)
        if error is not None:
            return MatchResult(False, lambda: _explain(seen, error))
        return because(True, lambda: _no_error(result_of(seen)))

    return Matcher("succeed", judge_outcome)


def have_occurred() -> Matcher:
    """Any error but those of a mistake in the test, such as a typo or a bad argument. `match_error` can name those."""
    matcher = of_errors("have_occurred", "fail with an error", lambda _: True)

    def judge_outcome(seen: object) -> MatchResult:
        if isinstance(seen, Raised):
            if is_test_mistake(seen.error):
                return no_value(seen)
            warn_if_assertion(seen.error)
        return judge(matcher, seen)

    return Matcher(str(matcher), judge_outcome)


def match_error(expected: object, *, message: object = None) -> Matcher:
    """An error, or one that it was raised from, is of this class, equals this error, or has this message.

    A message is a substring, a compiled pattern or a matcher.
    """
    if (expected is Exception or expected is BaseException) and message is None:
        return have_occurred()  # these classes would accept a typo too
    is_class = isinstance(expected, type) and issubclass(expected, BaseException)
    if not (is_class or isinstance(expected, BaseException)):
        if message is not None or not (isinstance(expected, str | re.Pattern) or hasattr(expected, "matches")):
            raise wrong_kind("match_error", "an exception, its class or a message", expected)
        expected, message = object, expected
    wording = None if message is None else message_matcher(message)

    def fits(error: Error) -> bool:
        if isinstance(expected, type):
            is_kind = isinstance(error, expected)
        else:
            is_kind = type(error) is type(expected) and getattr(error, "args", ()) == getattr(expected, "args", ())
        return is_kind and (wording is None or judge(wording, str(error)).holds is True)

    def phrase() -> str:
        kind = "an error" if expected is object else getattr(expected, "__name__", None) or show(expected)
        return f"fail with {kind}" + ("" if wording is None else f", its message {brief(wording)}")

    return of_errors("match_error", phrase, lambda error: any(map(fits, _chain(error))))


def match_error_strictly(expected: BaseException) -> Matcher:
    """An error, or one that it was raised from, is this very exception object."""
    if not isinstance(expected, BaseException):
        raise wrong_kind("match_error_strictly", "an exception", expected)
    return of_errors(
        "match_error_strictly",
        lambda: f"fail with the very {show(expected)}",
        lambda error: any(link is expected for link in _chain(error)),
    )


def _chain(error: Error) -> Iterator[Error]:
    links = [error]
    for link in links:
        yield link
        causes = [getattr(link, "__cause__", None), *(link.exceptions if isinstance(link, BaseExceptionGroup) else ())]
        links += [cause for cause in causes if cause is not None and cause not in links]


def _error_in(name: str, seen: object) -> Error | None:
    """The error to judge, or None if a function or a handle raised none."""
    value = result_of(seen)
    if isinstance(value, BaseException):
        return value
    if status := failure_in(plain(value)):
        return status
    if not isinstance(seen, Returned):
        raise wrong_kind(name, "an error", value, "To judge a call, pass a function: expect(lambda: ...).")
    refuse_unchecked(name, seen)
    return None


def _no_error(value: object) -> str:
    return "there was no error" + ("" if value is None else f": got {show(value)}")


def _explain(seen: object, error: Error) -> Iterator[Detail]:
    if isinstance(error, Status):
        yield Detail(f"found {error}")
    else:
        yield Detail(describe_raised(error) if isinstance(seen, Raised) else f"found {describe_error(error)}")
    for status in [error] if isinstance(error, Status) else statuses_of(error):
        for cause in status.causes:
            yield Detail(f"cause={cause.reason or '(none)'} field={cause.field or '(none)'}: {cause.message}")
        if status.name or status.kind:
            yield Detail(f"kind={status.kind or '(none)'} name={status.name or '(none)'}")
