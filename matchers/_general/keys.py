"""Maps by key, and gstruct's strict matching of keys, fields and elements."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from kubeproof._formats.paths import Select, Step, format_path

from .._base.lookup import Absent, Ambiguous, checked_path, follow
from .._base.plain import plain
from .._base.result import MatcherMisuse, MatchResult, because, every, some
from .._base.show import listing, show
from .._base.subjects import refuse_awaitable
from .._comparison.compare import as_matcher
from .._comparison.matcher import Matcher, judge, judge_at, of_values, run_user_code, wrong_kind
from .._comparison.members import items_of
from .._comparison.near_misses import near_keys, unless_misspelled
from .._comparison.never_equal import refuse_partial_object
from .collections import be_element_of
from .text import brief

__tracebackhide__ = True


def have_key(key: object) -> Matcher:
    """Some key matches."""
    return _keyed("have_key", key, None)


def have_key_with_value(key: object, value: object) -> Matcher:
    """Some key matches, and so does its value."""
    return _keyed("have_key_with_value", key, as_matcher(value))


def _keyed(name: str, key: object, wanted: Matcher | None) -> Matcher:
    wanted_key = as_matcher(key)
    value_matcher = ignore() if wanted is None else wanted

    def judge_entry(name: Any, value: object, key_result: MatchResult) -> MatchResult:
        result = judge_at((name,), value_matcher, value)
        return result if key_result.holds else every([key_result, result])

    def test(value: object) -> MatchResult:
        entries = _mapping(name, value)
        if isinstance(key, str) and key not in entries:
            absent = Absent(entries, key)
            result = because(False, lambda: f"the key {absent}")
            judge_value = partial(judge_at, (key,), value_matcher)
            checked = unless_misspelled(result, absent, judge_value, names_a_value=wanted is not None)
            return checked.at(key) if checked.holds is None else result
        keys = {each: judge(wanted_key, each) for each in ([key] if isinstance(key, str) else entries)}
        results = [
            judge_entry(each, entries[each], result) for each, result in keys.items() if result.holds is not False
        ]
        return some(results) if results else because(False, lambda: f"the key matches none of {show(list(entries))}.")

    return of_values(
        lambda: f"have key {brief(wanted_key)}" + ("" if wanted is None else f" with value {brief(wanted)}"), test
    )


def be_key_of(mapping: Mapping[Any, object]) -> Matcher:
    return be_element_of(list(_mapping("be_key_of", mapping)))


def ignore() -> Matcher:
    """Any value. Use it for a key, a field or an element that must exist but whose value does not matter."""
    return of_values("be anything", lambda _: True)


def reject() -> Matcher:
    """No value. With `ignore_missing`, it forbids a key, a field or an element."""
    return of_values("be left out", lambda _: False)


def match_keys(keys: Mapping[Any, object], *, ignore_extras: bool = False, ignore_missing: bool = False) -> Matcher:
    """A map has exactly these keys, and each value matches."""

    def entries(value: object) -> dict[Step, list[Any]]:
        found = _mapping("match_keys", value)
        if not ignore_extras:
            refuse_partial_object(keys, found, ())
        return {key: [item] for key, item in found.items()}

    return _strict("keys", _mapping("match_keys", keys), entries, ignore_extras, ignore_missing)


def match_fields(fields: Mapping[str, object], *, ignore_extras: bool = False, ignore_missing: bool = False) -> Matcher:
    """As `match_keys`, for the public attributes of a dataclass, a named tuple or another object."""

    def entries(value: object) -> dict[Step, list[Any]]:
        return {name: [item] for name, item in _attributes(value).items()}

    return _strict("fields", _mapping("match_fields", fields), entries, ignore_extras, ignore_missing)


def match_elements(
    identifier: str | Callable[[Any], object],
    elements: Mapping[Any, object],
    *,
    ignore_extras: bool = False,
    ignore_missing: bool = False,
    allow_duplicates: bool = False,
) -> Matcher:
    """As `match_keys`, for a collection whose items are known by a field's path or by a function."""
    if not (isinstance(identifier, str) or callable(identifier)):
        raise wrong_kind("match_elements", "a path or a function first", identifier)
    label = identifier if isinstance(identifier, str) else "id"
    identify = partial(_field_at, checked_path(identifier)) if isinstance(identifier, str) else identifier

    def entries(value: object) -> dict[Step, list[Any]]:
        groups: dict[Step, list[Any]] = defaultdict(list)
        for item in items_of("match_elements", value):
            groups[Select(label, str(refuse_awaitable(identify(item))))].append(item)
        return groups

    wanted = {Select(label, str(key)): item for key, item in _mapping("match_elements", elements).items()}
    return _strict("elements", wanted, entries, ignore_extras, ignore_missing, allow_duplicates)


def _strict(
    noun: str,
    expected: Mapping[Any, object],
    entries: Callable[[object], dict[Step, list[Any]]],
    ignore_extras: bool,
    ignore_missing: bool,
    allow_duplicates: bool = False,
) -> Matcher:
    if ignore_extras and not expected:
        raise MatcherMisuse(f"match_{noun} with no {noun} and ignore_extras would match anything.")
    wanted = {key: as_matcher(item) for key, item in expected.items()}
    wanted_names = set(map(_name, wanted))

    def results(found: dict[Step, list[Any]]) -> Iterator[MatchResult]:
        names = {_name(key): items[0] for key, items in found.items()}
        misspelled: set[object] = set()
        for key, matcher in wanted.items():
            yield from (judge_at((key,), matcher, item) for item in found.get(key, ()))
            if len(found.get(key, ())) > 1 and not allow_duplicates:
                yield because(False, lambda: "occurs more than once").at(key)
            if key not in found:
                absent = Absent(names, _name(key), also_wanted=wanted_names)
                result = because(ignore_missing or judge(matcher, absent).holds is True, absent.__str__)
                result = unless_misspelled(result, absent, partial(judge_at, (key,), matcher), names_a_value=True)
                if result.holds is None:
                    misspelled.update(near.path[0] for near in near_keys(absent))
                if not result.holds:
                    yield result.at(key)
        if not ignore_extras:
            extras = (key for key in found if key not in wanted and _name(key) not in misspelled)
            yield from (because(False, lambda: "is not wanted").at(key) for key in extras)

    return of_values(
        f"match the {noun} {listing(map(_name, wanted)) or '(none)'}",
        lambda value: run_user_code(lambda: every(results(entries(value)))),
    )


def _name(key: Step) -> str:
    return key.value if isinstance(key, Select) else str(key)


def _field_at(path: tuple[Step, ...], item: object) -> object:
    with suppress(Ambiguous):
        if not isinstance(found := follow(item, path)[0], Absent):
            return found
    raise wrong_kind("match_elements", f"items that have one {format_path(path)}", item)


def _mapping(name: str, value: object) -> Mapping[Any, Any]:
    value = plain(value)
    if not isinstance(value, Mapping):
        raise wrong_kind(name, "a map", value)
    return value


def _attributes(value: Any) -> Mapping[str, Any]:
    if isinstance(plain(value), Mapping):
        return _mapping("match_fields", value)
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        names = getattr(value, "_fields", None) or getattr(value, "__slots__", None) or getattr(value, "__dict__", [])
    if not names or hasattr(type(value), "open_watch"):
        raise wrong_kind("match_fields", "an object with fields", value)
    return {name: getattr(value, name) for name in names if not name.startswith("_")}
