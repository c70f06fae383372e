"""The edits that are tried on a manifest, from its schema and from the samples, the most promising first."""

import re
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any, TypeAlias

from kubeproof._formats.objects import Obj
from kubeproof._formats.redaction import holds_credential, redact_text
from kubeproof.conformance._checks.edit import Change, Edit, Location
from kubeproof.conformance._checks.keys import SECRET, GroupKind
from kubeproof.conformance._checks.schema import Field, fields_of, type_of, values_schema
from kubeproof.conformance._checks.values import WORD, Values

# Edits to the same end. The first that the API accepts is used.
Alternatives: TypeAlias = list[Edit]

MOST_EDITS_AT_ONCE = 8

# With these an edited object rightly differs from a fresh one: they halt the controller, or matter only at creation.
_NOT_DECLARATIVE = re.compile(
    r"pause|suspend|stop|manage(d|ment)|freeze|frozen|dry.?run|hibernat|reconcil|initial|bootstrap|restore|canary",
    re.IGNORECASE,
)
_IMAGE = re.compile(r"(image|version|tag)$", re.IGNORECASE)
_SIZE = re.compile(r"(storage|size|capacity|replicas)$", re.IGNORECASE)
_HARMLESS_MAPS = re.compile(r"label|annotation", re.IGNORECASE)
# Any other number may be one of objects to create, and so its maximum is tried only if that is small.
_NOT_A_COUNT = re.compile(r"port|timeout|seconds|priority|weight|percent|ttl|period|interval", re.IGNORECASE)
_LARGEST_COUNT, _LONGEST_TEXT = 32, 4096
_EMPTY: dict[str, Any] = {"string": "", "array": [], "object": {}, "integer": 0, "number": 0, "boolean": False}
_NOT_VALID = "Not valid!"


class EditSources:
    def __init__(self, manifest: Obj, schema: Obj, *, others: Sequence[Obj] = (), seed: int = 0) -> None:
        """`others` are further samples of the kind."""
        self._values, self._is_secret = Values(seed), GroupKind.of(manifest) == SECRET
        fields = list(fields_of(manifest, schema, self._values.least))
        Random(seed).shuffle(fields)
        fields.sort(key=lambda field: (field.absent_levels, len(field.location)))
        self._present = [field for field in fields if not field.absent_levels and field.location != ("type",)]
        self._absent = [field for field in fields if field.absent_levels]
        self._elsewhere = {
            field.location: field.value for obj in others for field in fields_of(obj, schema, self._values.least)
        }
        self._credentials = [it for obj in (manifest, *others) for it in _credentials_in(obj, ())]
        self.field_count = len(fields)

    def ordinary(self) -> Iterator[Alternatives]:
        """Edits that a user might make."""
        present = [field for field in self._present if _is_declarative(field)]
        absent = [field for field in self._absent if _is_declarative(field)]
        yield from self.changed_values()
        for field in sorted(filter(_has_default, absent), key=lambda field: not _is_size(field)):
            yield [field.set_to(it, is_guess=_is_text(field)) for it in self._values.new(field.name, field.schema)]
        for field in (*present, *absent):
            value = self._elsewhere.get(field.location)
            is_whole = field.absent_levels == 1 or not isinstance(value, dict)
            if value not in (None, field.value) and is_whole and not self._is_credential(field):
                yield [field.set_to(value, is_guess=True)]
        for field in present:
            yield from self._changed_members(field)
        yield from self._removals(field for field in present if field.location != ("spec",))
        for field in sorted(absent, key=lambda field: not _is_harmless_map(field)):
            if "properties" not in field.schema:
                values = self._values.new(field.name, field.schema)
                yield [field.set_to(it, is_guess=WORD in str(it) and not _is_harmless_map(field)) for it in values]

    def changed_values(self) -> Iterator[Alternatives]:
        for field in filter(_is_declarative, self._present):
            yield from self._changed_values(field)

    def boundary(self) -> Iterator[Alternatives]:
        """Edits to what the schema only just allows."""
        yield from self._removals(self._present)
        for field in self._present:
            yield from ([field.set_to(value)] for value in _extremes(field) if value != field.value)
        for field in self._absent:
            if field.type == "array":
                items = field.schema.get("items", {})
                is_object = type_of(items) == "object"
                yield [field.set_to([self._values.least(items) if is_object else _EMPTY[type_of(items)]])]
            if field.type == "object":
                yield [field.set_to(self._values.least(field.schema))]
            else:
                yield from ([field.set_to(it)] for it in _extremes(field) if it != field.schema.get("default"))

    def unservable(self) -> Iterator[Alternatives]:
        """Edits that the API may accept, but that a controller may be unable to carry out."""
        fields = [*self._present, *(it for it in self._absent if it.absent_levels <= 2)]
        for field in fields:
            if field.type == "string" and _IMAGE.search(field.name):
                image = None if self._is_credential(field) else field.value
                texts = self._values.instead_of(image or f"{WORD}:1", field.schema)
                yield [field.set_to(text, is_guess=True) for text in texts]
        for field in fields:
            if not _is_declarative(field) or "enum" in field.schema:
                continue
            if field.type == "string":
                yield [field.set_to(_NOT_VALID, is_guess=True), field.set_to("1000000", is_guess=True)]
                yield [field.set_to(f"{WORD}-missing", is_guess=True)]
            elif field.type == "integer":
                yield [field.set_to(-1)]
            elif field.type == "array" and field.value and isinstance(field.value[0], str):
                yield [Edit.to((*field.location, len(field.value)), _NOT_VALID, is_guess=True)]
            elif _is_harmless_map(field) and field.absent_levels <= 1:
                yield [field.set_to({WORD: _NOT_VALID}, is_guess=True)]
            if field.value and field.type in ("string", "integer"):
                yield [field.set_to(_EMPTY[field.type])]
        yield from self._removals(filter(_is_declarative, self._present))

    def _changed_values(self, field: Field) -> Iterator[Alternatives]:
        if field.type in ("object", "array"):
            return
        if self._is_credential(field):
            texts = self._values.new("", {"type": "string", "format": self._format(field)})
            # Any text will do for a password, but not for a URL that holds one.
            yield [field.set_to(it, is_guess=not self._is_secret and _is_redacted(field.value)) for it in texts]
            return
        values = self._values.instead_of(field.value, field.schema)
        edits = [field.set_to(it, is_guess=isinstance(it, str) and "enum" not in field.schema) for it in values]
        if "enum" in field.schema:
            yield from ([edit] for edit in edits[:3])
        elif field.type == "integer" and field.value > 0:
            yield from ([edit] for edit in edits)
        else:
            yield edits

    def _changed_members(self, field: Field) -> Iterator[Alternatives]:
        location, value = field.location, field.value
        if self._is_credential(field):
            return
        if isinstance(value, list):
            items = field.schema.get("items", {})
            added = self._values.sibling_of(value[-1], items) if value else self._values.new(field.name, items)
            yield [Edit.to((*location, len(value)), item, is_guess=True) for item in added]
            if len(value) > 1:
                yield [Edit((*location, len(value) - 1), None)]
        elif isinstance(value, dict) and location != ("spec",):
            values, has_only_text = values_schema(field.schema), all(isinstance(it, str) for it in value.values())
            if values is not None or ("properties" not in field.schema and has_only_text):
                added = list(value.values())[:1] or self._values.new("", values or {"type": "string"})
                is_guess = not _HARMLESS_MAPS.search(field.name)
                yield [Edit.to((*location, WORD), item, is_guess=is_guess) for item in added]

    @staticmethod
    def _removals(fields: Iterable[Field]) -> Iterator[Alternatives]:
        return ([Edit(field.location, None)] for field in fields)

    def _is_credential(self, field: Field) -> bool:
        """An edit is printed, so it must not be made of a value that is, or holds, a credential."""
        is_data = self._is_secret and field.location[0] != "metadata"
        return is_data or any(field.location[: len(it)] == it[: len(field.location)] for it in self._credentials)

    def _format(self, field: Field) -> str:
        return "byte" if self._is_secret and field.location[0] == "data" else ""


def packed(edits: Sequence[Edit], budget: int) -> list[Change]:
    """At most `budget` changes. If that is too few for one edit each, the later edits share changes.

    Guesses are kept apart from the others, since one that the controller cannot serve hides the rest of its change.
    """
    alone = len(edits) if len(edits) <= budget else budget // 2
    size = min(MOST_EDITS_AT_ONCE, 1 + (len(edits) - alone) // max(budget - alone, 1))
    groups: list[list[Edit]] = []
    for edit in edits[alone:]:
        fitting = (
            group
            for group in groups
            if len(group) < size and group[0].is_guess == edit.is_guess and not any(map(edit.conflicts_with, group))
        )
        if group := next(fitting, None):
            group.append(edit)
        else:
            groups.append([edit])
    return [*((edit,) for edit in edits[:alone]), *map(tuple, groups)][:budget]


def _extremes(field: Field) -> Iterator[Any]:
    schema = field.schema
    if "enum" in schema:
        yield from filter(None, schema["enum"])
    elif field.type == "boolean":
        yield not (schema.get("default") if field.value is None else field.value)
    elif field.type in ("integer", "number"):
        lowest, highest = schema.get("minimum"), schema.get("maximum")
        yield from dict.fromkeys([0, -1 if lowest is None else lowest + bool(schema.get("exclusiveMinimum"))])
        if highest is not None and (highest <= _LARGEST_COUNT or _NOT_A_COUNT.search(field.name)):
            yield highest - bool(schema.get("exclusiveMaximum"))
    else:
        yield _EMPTY[field.type]
        if field.type == "string":
            lengths = (schema.get("minLength", 0), schema.get("maxLength", 0))
            yield from ("x" * length for length in lengths if 0 < length <= _LONGEST_TEXT)


def _credentials_in(value: Any, location: Location) -> Iterator[Location]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            if _is_redacted(item) or (isinstance(value, dict) and holds_credential(value, step)):
                yield (*location, step)
            yield from _credentials_in(item, (*location, step))


def _is_redacted(value: Any) -> bool:
    return isinstance(value, str) and redact_text(value) != value


def _is_declarative(field: Field) -> bool:
    return field.location[0] == "metadata" or not any(_NOT_DECLARATIVE.search(str(step)) for step in field.location)


def _has_default(field: Field) -> bool:
    """The API server fills such a field in, so it is as much a part of the sample as those that are written."""
    return field.absent_levels <= 2 and isinstance(field.schema.get("default"), str | int | float)


def _is_size(field: Field) -> bool:
    return bool(_SIZE.search(field.name))


def _is_text(field: Field) -> bool:
    return field.type == "string" and "enum" not in field.schema and not _is_size(field)


def _is_harmless_map(field: Field) -> bool:
    is_map = values_schema(field.schema) is not None or (isinstance(field.value, dict) and not field.schema)
    return is_map and bool(_HARMLESS_MAPS.search(field.name)) and "match" not in field.name.lower()
