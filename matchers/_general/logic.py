"""Composing matchers, and making new ones."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._base.result import Detail, MatcherMisuse, MatchResult, every
from .._base.show import show
from .._base.subjects import Raised, refuse_awaitable
from .._comparison.compare import as_matcher
from .._comparison.context import context
from .._comparison.matcher import Matcher, index_keys_of, judge, judge_any, of_values, run_user_code, wrong_kind

__tracebackhide__ = True

_UNDECIDED = "That is undecided, so it fails a negation too."
_RAISED = "An error satisfies no negation. To expect one, name it: be_not_found_error(), have_occurred(), ..."


def not_(expected: object) -> Matcher:
    """The opposite. What is undecided stays undecided."""
    matcher = as_matcher(expected)

    def phrase() -> str:
        text = str(matcher)
        return f"not {text}" if not text.startswith("not ") else f"fail to {text}"

    def judge_opposite(seen: object) -> MatchResult:
        result = context().under_negation().run(judge, matcher, seen)
        if result.holds is not None:
            return result.negated()
        return result.adding(lambda: [Detail(_RAISED if isinstance(seen, Raised) else _UNDECIDED, is_note=True)])

    return Matcher(phrase, judge_opposite)


def satisfy_all(*expected: object) -> Matcher:
    """All of these, tried in order until one mismatches."""
    matchers = _at_least_one("satisfy_all", expected)
    return Matcher(
        lambda: _joined(matchers, "and"),
        lambda seen: every(_until_mismatch(matchers, seen)),
        index_keys=lambda: (key for matcher in matchers for key in index_keys_of(matcher)),
    )


def satisfy_any(*expected: object) -> Matcher:
    """One of these, tried in order until one matches."""
    matchers = _at_least_one("satisfy_any", expected)
    return Matcher(lambda: _joined(matchers, "or"), lambda seen: judge_any(matchers, seen))


and_ = satisfy_all
or_ = satisfy_any


def with_transform(transform: Callable[[Any], object], expected: object) -> Matcher:
    """The result of `transform(value)` matches."""
    _require_function("with_transform", transform)
    matcher = as_matcher(expected)
    return of_values(
        lambda: f"{matcher}, after {_name(transform, 'a transform')}",
        lambda value: run_user_code(lambda: judge(matcher, refuse_awaitable(transform(value)))),
    )


def satisfy(predicate: Callable[[Any], bool]) -> Matcher:
    """The predicate returns True."""
    _require_function("satisfy", predicate)
    return make_matcher(f"satisfy {_name(predicate, 'the predicate')}", predicate)


def make_matcher(
    phrase: str, predicate: Callable[[Any], bool], *, accepts: type | tuple[type, ...] = object
) -> Matcher:
    """A matcher from a phrase that finishes "it should ..." and a predicate. Other types than `accepts` are misuse."""
    if not isinstance(phrase, str):
        raise wrong_kind("make_matcher", 'a phrase such as "be even" first', phrase)
    _require_function("make_matcher", predicate)

    def test(value: object) -> bool:
        if not isinstance(value, accepts):
            kinds = accepts if isinstance(accepts, tuple) else (accepts,)
            raise wrong_kind(f'"{phrase}"', " or ".join(kind.__name__ for kind in kinds), value)
        answer = refuse_awaitable(predicate(value))
        if not isinstance(answer, bool):
            raise MatcherMisuse(f'The predicate of "{phrase}" must return True or False, but returned {show(answer)}.')
        return answer

    return of_values(phrase, lambda value: run_user_code(lambda: test(value)))


def _at_least_one(name: str, expected: Sequence[object]) -> list[Matcher]:
    if not expected:
        raise MatcherMisuse(f"{name} needs at least one matcher.")
    if len(expected) == 1 and isinstance(expected[0], list | tuple | set):
        raise MatcherMisuse(f"{name} takes its matchers one by one. Write {name}(*matchers).")
    return [as_matcher(each) for each in expected]


def _until_mismatch(matchers: list[Matcher], seen: object) -> Iterator[MatchResult]:
    for matcher in matchers:
        yield (result := judge(matcher, seen))
        if result.holds is False:
            return


def _joined(matchers: list[Matcher], word: str) -> str:
    phrases = [str(matcher) for matcher in matchers]
    # Without the lead-in, a first "not" or "be" would seem to cover them all.
    lead = (
        {"and": "both ", "or": "either "}[word] if len(phrases) > 1 and phrases[0].startswith(("not ", "be ")) else ""
    )
    return lead + f" {word} ".join(phrases)


def _require_function(name: str, function: object) -> None:
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise wrong_kind(name, "a plain function", function)


def _name(function: object, otherwise: str) -> str:
    name = getattr(function, "__name__", "<lambda>")
    return otherwise if name == "<lambda>" else name
