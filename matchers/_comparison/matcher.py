"""The matcher: a phrase that finishes "it should ...", and a way to judge."""

import inspect
import re
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, NoReturn, TypeAlias

from hamcrest.core.base_matcher import BaseMatcher
from hamcrest.core.core.isequal import IsEqual
from hamcrest.core.description import Description
from hamcrest.core.matcher import Matcher as HamcrestMatcher
from hamcrest.core.string_description import StringDescription

from kubeproof._formats.paths import FieldPath

from .._base.lookup import Absent
from .._base.plain import is_from_kubernetes
from .._base.result import MatcherMisuse, MatchResult, because, some
from .._base.show import show
from .._base.subjects import Raised, Returned, TryAgainAfter, describe_error, is_transient, name_of, read
from .._failures.failure import describe_details, failure, without_secrets_of
from .context import TOP_LEVEL, Context, context
from .near_misses import mismatch
from .never_equal import NeverEqual

__tracebackhide__ = True

Phrase: TypeAlias = str | Callable[[], str]
# Plain values, by path, that every matching item has. Any-order matching indexes the items by them.
IndexKeys: TypeAlias = Callable[[], Iterable[tuple[FieldPath, Hashable]]]


class Matcher(BaseMatcher[Any]):
    """What `to` and `should` take. It is a PyHamcrest matcher too. Make your own with `make_matcher`."""

    def __init__(self, phrase: Phrase, judge: Callable[[Any], MatchResult], *, index_keys: IndexKeys = tuple) -> None:
        self._phrase = phrase
        self._judge = judge
        self._index_keys = index_keys
        self._last_read: tuple[object, object] | None = None

    def __str__(self) -> str:
        return self._phrase if isinstance(self._phrase, str) else self._phrase()

    def __repr__(self) -> str:
        return f"<should {self}>"

    def __bool__(self) -> NoReturn:
        raise MatcherMisuse(
            f"A matcher ({self}) is neither true nor false. Apply it with expect(value).to(matcher), "
            "and combine matchers with satisfy_all, satisfy_any and not_."
        )

    def __ne__(self, other: object) -> bool:
        if not isinstance(other, HamcrestMatcher):
            raise MatcherMisuse(f"A matcher ({self}) equals no value, so != is always true. Use expect(value).not_to.")
        return self is not other

    def _matches(self, item: Any) -> bool:
        seen = read(item)
        # PyHamcrest asks again in order to describe a mismatch, and a function must be called only once.
        self._last_read = (item, seen) if seen is not item else None
        result = judge_subject(self, seen, context()._replace(negated=None))
        if result.holds is None:
            # False would become a pass under PyHamcrest's own not_.
            raise failure(f"{name_of(item)} could not be judged to {self}.", result, seen)
        return result.holds

    def describe_to(self, description: Description) -> None:
        description.append_text(f"to {self}")

    def describe_mismatch(self, item: Any, mismatch_description: Description) -> None:
        last = self._last_read
        seen = last[1] if last and last[0] is item else read(item)
        mismatch_description.append_text("; ".join(describe_details(self._judge(seen), seen)))

    def describe_match(self, item: Any, match_description: Description) -> None:
        self.describe_mismatch(item, match_description)


def judge(matcher: Matcher, seen: object) -> MatchResult:
    """Judge a value, a Returned, a Raised or an Absent."""
    return matcher._judge(seen)


def judge_any(matchers: Iterable[Matcher], seen: object) -> MatchResult:
    """Try each in order until one matches. One that could never be equal is misuse only if none matches."""
    results: list[MatchResult] = []
    misuse: NeverEqual | None = None
    for matcher in matchers:
        try:
            results.append(result := matcher._judge(seen))
        except NeverEqual as error:
            misuse = misuse or error
            continue
        if result.holds:
            return result
    if misuse:
        raise misuse
    return some(results)


def judge_at(path: FieldPath, matcher: Matcher, seen: object) -> MatchResult:
    """Judge what lies at `path` in the current value."""
    return context().at(path).run(matcher._judge, seen).at(*path)


def judge_in(start: Context, matcher: Matcher, seen: object) -> MatchResult:
    """Judge a whole subject, starting from this context. No misuse that it raises shows a Secret's data."""
    try:
        return start.run(matcher._judge, seen)
    except NeverEqual as misuse:
        raise MatcherMisuse(without_secrets_of(seen, str(misuse))) from None
    except MatcherMisuse as misuse:
        misuse.args = (without_secrets_of(seen, str(misuse)),)
        raise


def judge_subject(matcher: Matcher, seen: object, start: Context = TOP_LEVEL) -> MatchResult:
    """As `judge_in`. A programming error that the subject raised is raised again, unless it matches."""
    result = judge_in(start, matcher, seen)
    if result.holds is None and isinstance(seen, Raised) and not is_transient(seen.error):
        raise seen.error
    return result


def index_keys_of(matcher: Matcher) -> Iterable[tuple[FieldPath, Hashable]]:
    return matcher._index_keys()


def of_values(
    phrase: Phrase,
    test: Callable[[Any], MatchResult | bool],
    *,
    index_keys: IndexKeys = tuple,
    kubernetes: bool = False,
) -> Matcher:
    """A matcher of values. It leaves undecided an error that was raised and a field that is absent.

    With `kubernetes`, any value counts as a part of a Kubernetes object, so near misses are undecided.
    """

    def judge_value(seen: Any) -> MatchResult:
        if isinstance(seen, Raised | Absent):
            return no_value(seen)
        value = seen.value if isinstance(seen, Returned) else seen
        here = context()
        enters_object = not here.in_object and (kubernetes or is_from_kubernetes(value))
        answer = here.inside_object().run(test, value) if enters_object else test(value)
        if isinstance(answer, MatchResult):
            return answer
        return because(
            answer, lambda: f"found {show(value)}" if answer else f"wanted to {matcher}, found {show(value)}"
        )

    matcher = Matcher(phrase, judge_value, index_keys=index_keys)
    return matcher


of_objects = partial(of_values, kubernetes=True)


def no_value(seen: Raised | Absent) -> MatchResult:
    return because(None, lambda: str(seen) if isinstance(seen, Absent) else describe_raised(seen.error))


def describe_raised(error: BaseException) -> str:
    return describe_error(error) if isinstance(error, AssertionError) else f"raised {describe_error(error)}"


def run_user_code(code: Callable[[], MatchResult | bool]) -> MatchResult | bool:
    """Run a predicate or a transform. If it fails an assertion or meets a transient error, that is undecided."""
    try:
        return code()
    except Exception as error:
        if isinstance(error, TryAgainAfter) or not is_transient(error):
            raise
        return no_value(Raised(error))


def from_hamcrest(foreign: HamcrestMatcher[Any]) -> Matcher:
    def describe(value: object) -> str:
        description = StringDescription()
        foreign.describe_mismatch(value, description)
        return f"wanted {foreign}, but {description}"

    def test(value: object) -> MatchResult | bool:
        if foreign.matches(value):
            return True
        if isinstance(foreign, IsEqual) and (result := mismatch(foreign.object, value)).holds is None:
            return result
        return because(False, lambda: describe(value))

    return of_values(lambda: f"be {foreign}", lambda value: run_user_code(lambda: test(value)))


def refuse_function(expected: object) -> None:
    if inspect.isroutine(expected) or isinstance(expected, partial):
        name = getattr(expected, "__name__", "<lambda>")
        fix = "Wrap a predicate in satisfy(...)." if name == "<lambda>" else f"Write {name}() or satisfy({name})."
        raise MatcherMisuse(f"Got the function {name} where a matcher or a value is expected. {fix}")


def wrong_kind(name: str, wanted: str, value: object, fix: str = "") -> MatcherMisuse:
    """`have_len expects a collection, but got int 5.`"""
    got = "None" if value is None else f"{type(value).__name__} {show(value)}"
    return MatcherMisuse(f"{name} expects {wanted}, but got {got}. {fix}".strip())


def compiled(name: str, pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, TypeError) as error:
        raise wrong_kind(name, "a regular expression", pattern, f"({error})") from None
