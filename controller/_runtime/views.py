"""Answers that a store keeps up to date change by change, so that no question needs a scan of all its objects."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Generic, TypeVar

from kubeproof._formats.objects import Obj, title_of
from kubeproof.controller._model.meta import Key

log = logging.getLogger(__name__)

T = TypeVar("T", bound=Hashable)
V = TypeVar("V")


class Index(Generic[T]):
    """The objects that have a term, in the order in which they gained it."""

    def __init__(self, terms: Callable[[Obj], Iterable[T]], lock: AbstractContextManager[bool]) -> None:
        self._terms, self._lock = terms, lock
        self._by_term: dict[T, dict[Key, Obj]] = {}
        self._by_key: dict[Key, set[T]] = {}

    def objects(self, term: T) -> list[Obj]:
        with self._lock:
            return list(self._by_term.get(term, {}).values())

    def keys(self, term: T) -> list[Key]:
        with self._lock:
            return list(self._by_term.get(term, {}))

    def update(self, key: Key, obj: Obj | None) -> None:
        terms = _read(obj, lambda obj: set(self._terms(obj))) or set()
        for term in self._by_key.pop(key, set()) - terms:
            del self._by_term[term][key]
            if not self._by_term[term]:
                del self._by_term[term]
        if obj and terms:
            self._by_key[key] = terms
            for term in terms:
                self._by_term.setdefault(term, {})[key] = obj


class Totals(Generic[T]):
    """The sums, by key, of the amounts that each object uses."""

    def __init__(self, amounts: Callable[[Obj], Mapping[T, Fraction]], lock: AbstractContextManager[bool]) -> None:
        self._amounts, self._lock = amounts, lock
        self._totals: defaultdict[T, Fraction] = defaultdict(Fraction)
        self._by_key: dict[Key, Mapping[T, Fraction]] = {}

    def snapshot(self) -> defaultdict[T, Fraction]:
        """The totals at this moment, for the caller to keep."""
        with self._lock:
            return self._totals.copy()

    def update(self, key: Key, obj: Obj | None) -> None:
        for account, amount in self._by_key.pop(key, {}).items():
            self._add(account, -amount)
        if amounts := _read(obj, self._amounts):
            self._by_key[key] = amounts
            for account, amount in amounts.items():
                self._add(account, amount)

    def _add(self, account: T, amount: Fraction) -> None:
        self._totals[account] += amount
        if not self._totals[account]:
            del self._totals[account]


def _read(obj: Obj | None, read: Callable[[Obj], V]) -> V | None:
    """An invalid object is left out of the view. It must not stop the watch."""
    try:
        return read(obj) if obj else None
    except Exception as error:
        log.warning("Cannot make sense of %s: %r", title_of(obj or {}), error)
        return None
