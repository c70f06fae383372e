"""Deep comparison, exact or partial, in which any leaf may be a matcher and True is not 1."""

from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from typing import Any

from hamcrest.core.matcher import Matcher as HamcrestMatcher

from kubeproof._formats.paths import FieldPath

from .._base.lookup import Absent
from .._base.plain import is_from_kubernetes, plain
from .._base.result import Detail, MatcherMisuse, MatchResult, because, every
from .._base.schema import holds_quantity, list_keys, same_quantity, step_to, without_overridden
from .._base.show import count, show
from .._base.subjects import is_watchable
from .context import context
from .matcher import Matcher, from_hamcrest, index_keys_of, judge, of_values, refuse_function, wrong_kind
from .near_misses import mismatch, near_keys, unless_misspelled
from .never_equal import ExtraField, check_extra_fields, refuse_never_equal, refuse_partial_object
from .pairing import pair_up

__tracebackhide__ = True

_SCALARS = frozenset({str, int, float, bool, type(None)})


def as_matcher(expected: object) -> Matcher:
    """A plain value in a matcher's place means `equal(value)`."""
    if isinstance(expected, HamcrestMatcher):
        return expected if isinstance(expected, Matcher) else from_hamcrest(expected)
    refuse_function(expected)
    return equal(expected)


def equal(expected: object) -> Matcher:
    """Deeply equal, as by `==`, except that a bool never equals a number."""
    if is_watchable(expected):
        raise wrong_kind("equal", "a value", expected, "Call its get().")
    return Comparison().matcher("equal", expected)


@dataclass(slots=True)
class _Extra(MatchResult):
    """The mismatch for a field that is there but is not wanted."""

    field: ExtraField


@dataclass(frozen=True)
class Comparison:
    """`kubernetes` compares quantities by value and keyed lists by key; `partial` allows extra keys and items."""

    kubernetes: bool = False
    partial: bool = False

    def matcher(self, verb: str, wanted: object) -> Matcher:
        return of_values(
            lambda: f"{verb} {show(wanted)}",
            lambda found: self.result(wanted, found),
            index_keys=lambda: self.index_keys(wanted),
        )

    def result(self, wanted: object, found: object, path: FieldPath = ()) -> MatchResult:
        differences = list(self._differences(wanted, found, path))
        if differences and not self.kubernetes and context().may_be_negated:
            mismatches = [each for each in differences if each.holds is False]
            extras = [each.field for each in mismatches if isinstance(each, _Extra)]
            # An empty dict is meant as a whole: the test asks whether there are any fields.
            if extras and len(extras) == len(mismatches) and wanted != {}:
                check_extra_fields(extras)
        return every(differences) if differences else MatchResult(True, lambda: [Detail(f"found {show(found)}", path)])

    def index_keys(self, wanted: object, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Hashable]]:
        wanted = plain(wanted)
        if isinstance(wanted, Matcher):
            yield from ((path + below, value) for below, value in index_keys_of(wanted))
        elif isinstance(wanted, Mapping):
            # Names tell objects apart best, and only the first few keys are tried.
            for key in sorted(
                (key for key in wanted if type(key) is str), key=lambda key: key not in ("metadata", "name")
            ):
                yield from self.index_keys(wanted[key], (*path, key))
        elif isinstance(wanted, list | tuple) and not self.kubernetes:
            for index, item in enumerate(wanted):
                yield from self.index_keys(item, (*path, index))
        elif type(wanted) in (str, int, float) and not (self.kubernetes and holds_quantity(path)):
            yield path, wanted

    def _differences(self, wanted: Any, found: Any, path: FieldPath) -> Iterator[MatchResult]:
        if type(wanted) in _SCALARS and type(wanted) is type(found) and wanted == found:
            return
        if isinstance(wanted, HamcrestMatcher):
            if not (result := context().at(path).run(judge, as_matcher(wanted), found)).holds:
                yield result.at(*path)
            return
        wanted, found = plain(wanted), plain(found)
        if isinstance(wanted, Mapping) and isinstance(found, Mapping):
            if not self.partial:
                refuse_partial_object(wanted, found, path)
            if context().in_object or not is_from_kubernetes(found):
                yield from self._in_maps(wanted, found, path)
            else:
                yield from context().inside_object().run(list, self._in_maps(wanted, found, path))
        elif self._are_lists(wanted, found):
            keys = list_keys(path, wanted) if self.kubernetes else ()
            yield from (
                self._in_keyed_lists(wanted, found, path, keys) if keys else self._by_position(wanted, found, path)
            )
        elif type(wanted) is type(found) and _compares_by_fields(wanted):
            yield from self._in_maps(_fields_of(wanted), _fields_of(found), path)
        elif not self._same_leaf(wanted, found, path):
            refuse_never_equal(wanted, found, path)
            yield mismatch(wanted, found, path).at(*path)

    def _are_lists(self, wanted: object, found: object) -> bool:
        if self.kubernetes:
            return isinstance(wanted, list | tuple) and isinstance(found, list | tuple)
        return any(isinstance(wanted, kind) and isinstance(found, kind) for kind in (list, tuple))

    def _same_leaf(self, wanted: Any, found: Any, path: FieldPath) -> bool:
        for side in (wanted, found):
            if type(side) not in _SCALARS and isinstance(side, Iterator) and wanted is not found:
                raise wrong_kind("A comparison", "values", side, "An iterator equals nothing: wrap it in list().")
            if type(side) not in _SCALARS and is_watchable(side) and wanted is not found:
                raise wrong_kind("A comparison", "values", side, "Call its get(), or make it the subject itself.")
        if not callable(found):
            refuse_function(wanted)
        if self.kubernetes and holds_quantity(path) and same_quantity(wanted, found):
            return True
        if self.kubernetes and found is None and wanted == []:
            return True
        if isinstance(wanted, Set) and isinstance(found, Set):
            return set(map(_typed, wanted)) == set(map(_typed, found))
        return isinstance(wanted, bool) == isinstance(found, bool) and bool(wanted == found)

    def _in_maps(self, wanted: Mapping[Any, Any], found: Mapping[Any, Any], path: FieldPath) -> Iterator[MatchResult]:
        misspelled: set[object] = set()
        for key, item in wanted.items():
            if key in found:
                yield from self._differences(item, found[key], (*path, key))
                continue
            absent = Absent(found, key, also_wanted=wanted)
            result = because(self._may_be_absent(item, absent), absent.__str__)
            judge_value = partial(self.result, item, path=(*path, key))
            result = unless_misspelled(result, absent, judge_value, path=path, names_a_value=True)
            if result.holds is None:
                misspelled.update(near.path[0] for near in near_keys(absent))
            if not result.holds:
                yield result.at(*path, key)
        if not self.partial:
            for key, item in found.items():
                if key not in wanted and key not in misspelled and not (self.kubernetes and item in (None, [])):
                    result = _unexpected(item, (*path, key))
                    yield _Extra(False, result.explain, ExtraField(found, path, key)) if context().in_object else result

    def _may_be_absent(self, wanted: object, absent: Absent) -> bool:
        if isinstance(wanted, Matcher):
            return judge(wanted, absent).holds is True
        # The API server leaves out nulls and empty lists.
        return self.kubernetes and (wanted is None or wanted == [])

    def _by_position(self, wanted: Sequence[Any], found: Sequence[Any], path: FieldPath) -> Iterator[MatchResult]:
        if len(wanted) != len(found):
            yield because(False, lambda: f"wanted {count(len(wanted), 'item')}, found {len(found)}: {show(found)}").at(
                *path
            )
        for index, (ours, theirs) in enumerate(zip(wanted, found, strict=False)):
            yield from self._differences(ours, theirs, (*path, index))

    def _in_keyed_lists(
        self, wanted: Sequence[Any], found: Sequence[Any], path: FieldPath, keys: Sequence[str]
    ) -> Iterator[MatchResult]:
        """Each wanted item must be there. If it is meant to take effect, no later item may override it."""
        effective = without_overridden(path, found)
        if len(effective) < len(found):
            yield from self._by_key(without_overridden(path, wanted), effective, path, keys)
        yield from self._by_key(wanted, found, path, keys)

    def _by_key(
        self, wanted: Sequence[Any], found: Sequence[Any], path: FieldPath, keys: Sequence[str]
    ) -> Iterator[MatchResult]:
        steps = [step_to(item, keys, index) for index, item in enumerate(wanted)]
        matchers = [self._item_matcher(item, (*path, step)) for item, step in zip(wanted, steps, strict=True)]
        pairing = pair_up(matchers, found)
        for index in pairing.unpaired:
            # The item with the same key, if there is one, gives the clearest explanation.
            same_key = [
                item for at, item in enumerate(found) if step_to(item, keys, at, like=steps[index]) == steps[index]
            ]
            nearest = judge(matchers[index], same_key[0]) if same_key else None
            if pairing.holds is None:
                results = (_judge_leniently(matchers[index], item) for item in found)
                nearest = next((result for result in results if result and result.holds is None), nearest)
            if nearest is None or nearest.holds:
                nearest = _missing(Absent(found, steps[index]), (*path, steps[index]))
                if same_key:
                    nearest = because(False, lambda: "is wanted more often than it occurs").at(*path, steps[index])
            yield MatchResult(pairing.holds, nearest.explain)
        if not self.partial and len(found) > len(wanted):
            yield from (_unexpected(found[at], (*path, step_to(found[at], keys, at))) for at in pairing.unused)

    def _item_matcher(self, wanted: object, path: FieldPath) -> Matcher:
        def index_keys() -> Iterator[tuple[FieldPath, Hashable]]:
            return ((at[len(path) :], value) for at, value in self.index_keys(wanted, path))

        return Matcher("match", lambda found: self.result(wanted, found, path), index_keys=index_keys)


def _judge_leniently(matcher: Matcher, item: object) -> MatchResult | None:
    with suppress(MatcherMisuse):
        return judge(matcher, item)
    return None


def _compares_by_fields(value: object) -> bool:
    return is_dataclass(type(value)) and "__eq__" in vars(type(value))


def _fields_of(instance: Any) -> dict[str, object]:
    return {field.name: getattr(instance, field.name) for field in fields(instance) if field.compare}


def _typed(item: object) -> tuple[bool, object]:
    return isinstance(item, bool), item


def _missing(absent: Absent, path: FieldPath) -> MatchResult:
    return because(False, absent.__str__).at(*path)


def _unexpected(item: object, path: FieldPath) -> MatchResult:
    return because(False, lambda: f"not wanted, found {show(item)}").at(*path)
