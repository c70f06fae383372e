"""Giving each matcher an item of its own, in any order: a maximum bipartite matching."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import Any

from kubeproof._formats.paths import FieldPath

from .._base.lookup import Ambiguous, follow
from .._base.result import MatcherMisuse
from .context import context
from .matcher import Matcher, index_keys_of, judge
from .never_equal import NeverEqual, raise_unless_mixed

__tracebackhide__ = True

_KEYS_TRIED = 8
_UNKNOWN = object()


@dataclass(frozen=True)
class Pairing:
    """Whether every matcher got an item; the indexes of the matchers that did not, and of the items left."""

    holds: bool | None
    unpaired: list[int]
    unused: list[int]


def pair_up(matchers: Sequence[Matcher], items: Sequence[Any]) -> Pairing:
    index = _Index(items)
    candidates = [index.candidates(matcher) for matcher in matchers]
    misuses: dict[int, dict[int, MatcherMisuse]] = defaultdict(dict)

    @cache
    def answer(which: int, item: int) -> bool | None:
        try:
            return judge(matchers[which], items[item]).holds
        except MatcherMisuse as misuse:
            # In a list of mixed kinds, each matcher is meant for only some of the items.
            misuses[which][item] = misuse
            return False

    owners = _match(len(matchers), candidates.__getitem__, lambda which, item: answer(which, item) is True)
    unpaired = sorted(set(range(len(matchers))).difference(owners.values()))
    unused = [item for item in range(len(items)) if item not in owners]
    if not unpaired:
        return Pairing(True, [], unused)

    def worth_trying(which: int) -> Iterable[int]:
        # The index leaves out near misses, which only a negation has to tell from mismatches.
        return chain(candidates[which], range(len(items))) if context().may_be_negated else candidates[which]

    def may_fit(which: int, item: int) -> bool:
        return answer(which, item) is not False

    for which in unpaired:
        if not any(may_fit(which, item) for item in worth_trying(which)):
            for each in unpaired:
                _raise_misuse(items, misuses[each])
            return Pairing(False, unpaired, unused)
    is_possible = len(_match(len(matchers), worth_trying, may_fit)) == len(matchers)
    return Pairing(None if is_possible else False, unpaired, unused)


def _raise_misuse(items: Sequence[Any], misuses: dict[int, MatcherMisuse]) -> None:
    """For a matcher that got no item: raise what the items raised, unless it may be meant for some of them."""
    if items and len(misuses) == len(items):
        raise misuses[0]
    raise_unless_mixed(items, {item: error for item, error in misuses.items() if isinstance(error, NeverEqual)})


def _match(count: int, candidates: Callable[[int], Iterable[int]], fits: Callable[[int, int], bool]) -> dict[int, int]:
    """Which matcher gets each item. One that finds no free item searches for an augmenting path, breadth first."""
    owners: dict[int, int] = {}
    held: dict[int, int] = {}
    # Items that a failed search has reached cannot lead a later search to a free item.
    dead_ends: set[int] = set()
    for start in range(count):
        reached_from: dict[int, int] = {}
        queue = [start]
        for which in queue:
            free = next((item for item in candidates(which) if item not in owners and fits(which, item)), None)
            if free is not None:
                _augment(which, free, reached_from, owners, held)
                break
            for item in candidates(which):
                if item in owners and item not in reached_from and item not in dead_ends and fits(which, item):
                    reached_from[item] = which
                    queue.append(owners[item])
        else:
            dead_ends.update(reached_from)
    return owners


def _augment(which: int, item: int, reached_from: dict[int, int], owners: dict[int, int], held: dict[int, int]) -> None:
    while True:
        given_up = held.get(which)
        owners[item], held[which] = which, item
        if given_up is None:
            return
        which, item = reached_from[given_up], given_up


class _Index:
    """The items by their values at the matchers' index keys, so that each matcher tries only a few items."""

    def __init__(self, items: Sequence[Any]) -> None:
        self._items = items
        self._by_path: dict[FieldPath, dict[Hashable, list[int]]] = {}

    def candidates(self, matcher: Matcher) -> Sequence[int]:
        best: Sequence[int] = range(len(self._items))
        for path, value in islice(index_keys_of(matcher), _KEYS_TRIED):
            if len(best) <= 1:
                break
            groups = self._groups(path)
            alike, unknown = groups.get(value, []), groups.get(_UNKNOWN, [])
            if len(alike) + len(unknown) < len(best):
                best = alike + unknown if unknown else alike
        return best

    def _groups(self, path: FieldPath) -> dict[Hashable, list[int]]:
        if path not in self._by_path:
            groups = self._by_path[path] = defaultdict(list)
            for position, item in enumerate(self._items):
                groups[_scalar_at(item, path)].append(position)
        return self._by_path[path]


def _scalar_at(item: object, path: FieldPath) -> Hashable:
    try:
        value = follow(item, path)[0] if path else item
    except (MatcherMisuse, Ambiguous):
        return _UNKNOWN
    return value if type(value) in (str, int, float) else _UNKNOWN
