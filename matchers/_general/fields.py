"""Fields, by path."""

from functools import partial

from .._base.lookup import Absent, Ambiguous, checked_path, follow
from .._base.result import MatcherMisuse, MatchResult, because
from .._base.show import show
from .._base.subjects import Raised, Returned
from .._comparison.compare import as_matcher
from .._comparison.context import context
from .._comparison.matcher import Matcher, Phrase, index_keys_of, judge, of_values
from .._comparison.near_misses import unless_misspelled
from .logic import not_

__tracebackhide__ = True


def have_field(path: str, expected: object) -> Matcher:
    """The field at `path` matches. If it is absent, every matcher but `be_absent()` is undecided."""
    matcher = as_matcher(expected)

    def phrase() -> str:
        wanted = str(matcher)
        for verb, linked in (("equal ", "equal to "), ("be ", ""), ("not be ", "not ")):
            if wanted.startswith(verb):
                return f"have {path} {linked}{wanted.removeprefix(verb)}"
        return f"have {path} {wanted}"

    return _field(path, matcher, phrase)


def have_existing_field(path: str) -> Matcher:
    """The field at `path` is present, and not null."""
    return _field(path, not_(be_absent()), lambda: f"have the field {path}")


def be_absent() -> Matcher:
    """For `have_field` and `match_object`: the field is missing, or null."""

    def judge_field(seen: object) -> MatchResult:
        if isinstance(seen, Returned | Raised):
            raise MatcherMisuse("be_absent is for a field. For a whole object, use be_not_found_error().")
        if isinstance(seen, Absent):
            return because(None if seen.respelled_key() else True, seen.__str__)
        return because(seen is None, lambda: f"found {show(seen)}")

    return Matcher("be absent", judge_field)


def _field(path: str, matcher: Matcher, phrase: Phrase) -> Matcher:
    steps = checked_path(path)

    def test(value: object) -> MatchResult:
        try:
            found, reached = follow(value, steps)
        except Ambiguous as ambiguity:
            return because(None, ambiguity.__str__).at(*steps)
        judge_value = partial(context().at(steps).run, judge, matcher)
        result = judge_value(found)
        if isinstance(found, Absent):
            result = unless_misspelled(result, found, judge_value, path=reached[:-1])
        return result.at(*reached)

    return of_values(
        phrase, test, index_keys=lambda: ((steps + below, value) for below, value in index_keys_of(matcher))
    )
