"""Lists, sets and selections."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set, Sized
from contextlib import suppress
from typing import Any

from .._base.plain import is_list, is_object, plain
from .._base.result import Detail, MatcherMisuse, MatchResult, because, combine_answers, every
from .._base.show import count, cut, listing, show
from .._comparison.compare import as_matcher
from .._comparison.context import context
from .._comparison.matcher import Matcher, judge, judge_any, of_values, wrong_kind
from .._comparison.members import Members, answers_of, effective_items_of, items_of
from .._comparison.never_equal import NeverEqual, raise_unless_mixed
from .._comparison.pairing import Pairing, pair_up

__tracebackhide__ = True

_EMPTY = "found nothing: the collection is empty"


def have_len(expected: object) -> Matcher:
    """The length is this number, or matches this matcher."""
    is_number = isinstance(expected, int) and not isinstance(expected, bool) and expected >= 0
    if not (is_number or hasattr(expected, "matches")):
        raise wrong_kind("have_len", "a length or a matcher", expected)
    matcher = as_matcher(expected)
    wanted = f"length {expected}" if is_number else f"its length {matcher}"
    return of_values(f"have {wanted}", lambda value: _judge_length("have_len", matcher, value))


def be_empty() -> Matcher:
    """The length is 0."""
    matcher = as_matcher(0)
    return of_values("be empty", lambda value: _judge_length("be_empty", matcher, value))


def _judge_length(name: str, matcher: Matcher, value: Any) -> MatchResult:
    value = plain(value)
    if is_list(value) or is_object(value) or isinstance(value, Iterator):
        value = items_of(name, value)
    if not isinstance(value, Sized):
        raise wrong_kind(name, "a value that has a length", value)
    size = len(value)
    return because(judge(matcher, size).holds, lambda: f"found length {size}: {show(value)}" if size else _EMPTY)


def contain_element(expected: object) -> Matcher:
    """At least one item matches."""
    matcher = as_matcher(expected)

    def test(value: object) -> MatchResult:
        items = effective_items_of("contain_element", value)
        return _over_items(matcher, items, decisive=True) if items else because(False, lambda: _EMPTY)

    return of_values(lambda: f"contain an element that would {matcher}", test)


def have_each(expected: object) -> Matcher:
    """Every item matches. An empty collection is undecided, since it would match anything."""
    matcher = as_matcher(expected)

    def test(value: object) -> MatchResult:
        items = items_of("have_each", value)
        return _over_items(matcher, items, decisive=False) if items else because(None, lambda: _EMPTY)

    return of_values(lambda: f"all {matcher}", test)


def _over_items(matcher: Matcher, items: Sequence[Any], *, decisive: bool) -> MatchResult:
    def in_full() -> MatchResult:
        return _over(_judge_each(matcher, items), decisive=decisive)

    if isinstance(items, Members):
        return MatchResult(combine_answers(answers_of(matcher, items), decisive=decisive), lambda: in_full().explain())
    return in_full()


def _judge_each(matcher: Matcher, items: Sequence[Any]) -> list[MatchResult]:
    results: list[MatchResult] = []
    refused: dict[int, NeverEqual] = {}
    for index, item in enumerate(items):
        try:
            results.append(judge(matcher, item))
        except NeverEqual as misuse:
            refused[index] = misuse
            results.append(because(False, misuse.__str__))
    raise_unless_mixed(items, refused)
    return results


def _over(results: list[MatchResult], *, decisive: bool) -> MatchResult:
    holds = combine_answers({result.holds for result in results}, decisive=decisive)

    def explain() -> Iterator[Detail]:
        for index, result in enumerate(results):
            if result.holds is holds or (result.holds is None and not holds):
                yield from result.at(index).explain()

    return MatchResult(holds, explain)


def consist_of(*expected: object) -> Matcher:
    """These items and no others, in any order. They may be given as one list or set."""
    matchers = _matchers(expected)

    def test(value: object) -> MatchResult:
        items = items_of("consist_of", value)
        if len(items) != len(matchers):
            if context().may_be_negated:
                _refuse_never_equal(matchers, items)
            sizes = Detail(f"wanted {count(len(matchers), 'item')}, found {len(items)}")
            return _explained(False, lambda: [sizes, *_explain(_pair_leniently(matchers, items), matchers, items)])
        pairing = pair_up(matchers, items)
        return _explained(pairing.holds, lambda: _explain(pairing, matchers, items))

    return of_values(lambda: f"consist of {_wanted(matchers)}", test)


def contain_elements(*expected: object) -> Matcher:
    """At least these items, each a different one, in any order. They may be given as one list or set."""
    matchers = _matchers(expected)
    if not matchers:
        raise MatcherMisuse("contain_elements needs at least one element; with none, anything would match.")

    def test(value: object) -> MatchResult:
        items = effective_items_of("contain_elements", value)
        pairing = pair_up(matchers, items)
        return _explained(pairing.holds, lambda: _explain(pairing, matchers, items, unused_is_wrong=False))

    return of_values(lambda: f"contain {_wanted(matchers)}", test)


def have_exact_elements(*expected: object) -> Matcher:
    """These items and no others, in this order. They may be given as one list."""
    matchers = _matchers(expected)

    def test(value: object) -> MatchResult:
        if isinstance(value, Set) and not isinstance(value, type({}.keys())):
            raise wrong_kind("have_exact_elements", "an ordered collection", value, "Use consist_of.")
        items = items_of("have_exact_elements", value)
        size = because(len(items) == len(matchers), lambda: f"found {count(len(items), 'item')}: {show(items)}")
        pairs = enumerate(zip(matchers, items, strict=False))
        return every([size, *(judge(matcher, item).at(index) for index, (matcher, item) in pairs)])

    return of_values(lambda: f"have exactly the elements {_wanted(matchers)}", test)


def be_element_of(*choices: object) -> Matcher:
    """Equal to one of these. They may be given as one list or set."""
    matchers = _matchers(choices)

    def test(value: object) -> MatchResult:
        result = judge_any(matchers, value)
        return result if result.holds is None else because(result.holds, lambda: f"found {show(value)}")

    return of_values(lambda: f"be one of {_wanted(matchers)}", test)


def _matchers(expected: Sequence[Any]) -> list[Matcher]:
    if len(expected) == 1 and not isinstance(expected[0], str | bytes | Mapping):
        only = expected[0]
        if isinstance(only, Sequence | Set | Iterator | type({}.values())):
            expected = list(only)
    return [as_matcher(each) for each in expected]


def _wanted(matchers: list[Matcher]) -> str:
    return f"[{cut(listing(_short(matcher) for matcher in matchers), 200)}]"


def _short(matcher: Matcher) -> str:
    phrase = str(matcher)
    return phrase.removeprefix("equal ") if phrase.startswith("equal ") else f"<{phrase}>"


def _refuse_never_equal(matchers: list[Matcher], items: Sequence[Any]) -> None:
    try:
        pair_up(matchers, items)
    except MatcherMisuse as misuse:
        if isinstance(misuse, NeverEqual):
            raise


def _explained(holds: bool | None, explain: Callable[[], Iterable[Detail]]) -> MatchResult:
    """A result whose explanation judges items again, later but in the same context."""
    here = context()
    return MatchResult(holds, lambda: here.run(lambda: list(explain())))


def _pair_leniently(matchers: list[Matcher], items: Sequence[Any]) -> Pairing:
    """A pairing for the explanation only, when the sizes already differ."""
    try:
        return pair_up(matchers, items)
    except MatcherMisuse:
        return Pairing(False, [], [])


def _explain(
    pairing: Pairing, matchers: list[Matcher], items: Sequence[Any], *, unused_is_wrong: bool = True
) -> Iterator[Detail]:
    if pairing.unpaired:
        yield Detail(f"missing: {_wanted([matchers[index] for index in pairing.unpaired])}")
    if pairing.unused and pairing.holds is not None and unused_is_wrong:
        yield Detail(f"not wanted: {show([items[index] for index in pairing.unused])}")
    else:
        yield Detail(f"found {show(items)}" if items else _EMPTY)
    if pairing.unpaired and (len(pairing.unused) == 1 or pairing.holds is None):
        for index in pairing.unused:
            with suppress(MatcherMisuse):
                result = judge(matchers[pairing.unpaired[0]], items[index])
                if result.holds is None or len(pairing.unused) == 1:
                    yield from result.at(index).explain()
                    return
