"""Comparisons that could never be equal. Negated, they would always pass, so there they are misuse."""

import re
from collections.abc import KeysView, Mapping, Sequence, Set, ValuesView
from datetime import datetime
from enum import Enum
from inspect import isroutine
from typing import Any, NamedTuple

from kubeproof._formats.paths import FieldPath, format_path

from .._base.callers import warn_user
from .._base.plain import is_object, plain
from .._base.result import MatcherMisuse
from .._base.schema import has_user_keys, is_set_from_creation
from .._base.subjects import Selected, is_watchable
from .context import context

__tracebackhide__ = True

_PARTIAL = "a partial dict never equals the whole. Use match_object(...)"
_JSON_TYPES = {str: "text", int: "a number", float: "a number", bool: "a boolean", list: "a list", dict: "a map"}


class NeverEqual(MatcherMisuse):
    """A collection catches this for each item, and then asks `raise_unless_mixed`."""


class ExtraField(NamedTuple):
    """A `key` of the map `parent`, at `path`, that the wanted value lacks."""

    parent: Mapping[Any, Any]
    path: FieldPath
    key: Any


def refuse_never_equal(wanted: object, found: object, path: FieldPath = ()) -> None:
    """For two values that differ: under a negation, refuse them if their kinds alone make them differ."""
    here = context()
    if here.may_be_negated and (
        reason := _for_objects(wanted, found)
        or _for_any_value(wanted, found)
        or (here.in_object and _for_fields(wanted, found))
    ):
        raise _misuse(reason, here.path + path)


def refuse_partial_object(wanted: Mapping[Any, Any], found: Mapping[Any, Any], path: FieldPath) -> None:
    """Under a negation, refuse a dict that lacks what every version of this object has."""
    if not (wanted and context().may_be_negated and is_object(found)):
        return
    metadata = plain(wanted.get("metadata"))
    identity = (key for key in ("uid", "namespace") if key in found["metadata"])
    lacks_identity = isinstance(metadata, Mapping) and any(key not in metadata for key in identity)
    if lacks_identity or any(key in found and key not in wanted for key in ("apiVersion", "kind", "metadata")):
        raise _misuse(_PARTIAL, context().path + path)


def check_extra_fields(extras: Sequence[ExtraField]) -> None:
    """For a negated comparison whose only differences are these fields, which suggests a partial dict."""
    base = context().path
    in_schema = [extra for extra in extras if not has_user_keys(base + extra.path)]
    for parent, path, key in in_schema:
        if is_set_from_creation(parent, base + path, key):
            raise _misuse(_PARTIAL, base + path)
    # The test may be waiting for just this field to be added.
    for _, path, key in in_schema[:1]:
        warn_user(
            f"This negation holds only because the wanted dict leaves out fields, such as "
            f"{format_path((*base, *path, key))}. If it was meant as a partial object, use match_object(...)."
        )


def refuse_on_selection(value: object, what: str) -> None:
    """Under a negation, refuse to ask of a selection what only a handle can be."""
    if isinstance(value, Selected) and context().may_be_negated:
        raise _misuse(f"a selection is a list, and never {what}. Use be_empty() or have_len(...)", ())


def raise_unless_mixed(items: Sequence[Any], refused: Mapping[int, NeverEqual]) -> None:
    """Raise for the refused items, unless the list has an item of another kind, for which the matcher may be meant."""
    if not refused:
        return
    refused_kinds = {_kind_of(items[index]) for index in refused}
    # None and errors stand in for a missing object, so they are no other kind.
    values = (item for item in items if not (item is None or isinstance(item, BaseException)))
    if all(_kind_of(value) in refused_kinds for value in values):
        raise next(iter(refused.values()))


def _kind_of(item: object) -> object:
    return "object" if is_object(plain(item)) else type(item)


def _misuse(reason: str, path: FieldPath) -> NeverEqual:
    place = f" at {format_path(path)}" if path else ""
    return NeverEqual(f"This negation could never fail{place}: {reason}.")


def _for_objects(wanted: object, found: object) -> str | None:
    if isinstance(wanted, str) and is_object(found):
        return "a name or other text never equals an object. Use have_name(...), have_phase(...) or have_field(...)"
    if is_watchable(wanted) and is_object(found):
        return "a handle never equals an object. Compare UIDs, or use have_name(handle.name)"
    if wanted is None:
        refuse_on_selection(found, "None")
    if isinstance(found, list) and (isinstance(found, Selected) or (found and is_object(plain(found[0])))):
        if isinstance(wanted, str | Mapping):
            return "one item never equals a list of objects. Use contain_element(...) with have_name or match_object"
        if isinstance(wanted, tuple | Set) or type(wanted) is int:
            return "only a list can equal a list of objects. Use consist_of(...) or have_len(...)"
    return None


def _for_any_value(wanted: Any, found: Any) -> str | None:
    if isinstance(wanted, re.Pattern) and isinstance(found, str | bytes):
        return "a pattern never equals text. Use match_regexp(...)"
    if isinstance(wanted, type) and type(found) is wanted:
        return "a class never equals its instance. Use be_instance_of(...)"
    if isinstance(wanted, BaseException) and type(found) is type(wanted) and found.args == wanted.args:
        return "an exception equals only itself. Use match_error(...)"
    if isinstance(wanted, list | tuple) and isinstance(found, KeysView | ValuesView):
        return "the keys() and values() of a dict never equal a list. Use consist_of(...)"
    if isroutine(found) and not (wanted is None or callable(wanted)):
        return f"{found.__name__} is a function that was not called. Use with_transform(...) to call it"
    return None


def _for_fields(wanted: object, found: object) -> str | None:
    if (kind := _JSON_TYPES.get(type(found))) is None:
        return None
    if isinstance(wanted, datetime):
        return "the API writes times as text, which never equals a datetime. Use be_temporally(...)"
    if isinstance(wanted, Enum) and not isinstance(wanted, str | int):
        return "a field never equals a member of an Enum. Use its .value"
    if isinstance(wanted, bytes):
        return "a field never equals bytes. Decode them"
    if isinstance(found, bool) and type(wanted) in (int, float):
        return "a number never equals a boolean. Use True or False"
    if type(wanted) not in _JSON_TYPES and not isinstance(wanted, tuple | Set):
        return None
    ours = _JSON_TYPES.get(type(wanted), f"a {type(wanted).__name__}")
    if isinstance(found, list):
        return f"{ours} never equals a list. Use a list, contain_element(...) or consist_of(...)"
    if isinstance(found, dict):
        return f"{ours} never equals a map. Use have_key(...), have_field(...) or match_object(...)"
    if isinstance(wanted, list | tuple | Set | dict):
        return f"{ours} never equals {kind}. For a choice of values, use be_element_of(...)"
    return None
