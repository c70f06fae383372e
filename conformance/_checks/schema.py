"""The fields of a manifest: those that it has, and those that its schema allows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from kubeproof._formats.objects import Obj
from kubeproof.conformance._checks.edit import Edit, Location

_NOT_EDITED = ("apiVersion", "kind", "metadata", "status")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_MOST_ABSENT_LEVELS = 4
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}


@dataclass(frozen=True)
class Field:
    location: Location
    schema: Obj
    value: Any
    """None if the manifest does not have it."""
    absent_levels: int = 0
    """How many steps at the end of its location the manifest lacks."""
    enclose: Callable[[Any], Any] = lambda value: value
    """Gives a value the parents that the manifest lacks."""

    @property
    def name(self) -> str:
        return next(step for step in reversed(self.location) if isinstance(step, str))

    @property
    def type(self) -> str:
        return _TYPES.get(type(self.value)) or type_of(self.schema)

    def set_to(self, value: Any, *, is_guess: bool = False) -> Edit:
        top = self.location[: len(self.location) - max(self.absent_levels - 1, 0)]
        return Edit.to(top, self.enclose(value), about=self.location, is_guess=is_guess)


def type_of(schema: Obj) -> str:
    return str(schema.get("type") or ("string" if schema.get("x-kubernetes-int-or-string") else "object"))


def values_schema(schema: Obj) -> Obj | None:
    """For a map, the schema of its values."""
    values = schema.get("additionalProperties")
    return values if isinstance(values, dict) else None


def fields_of(manifest: Obj, schema: Obj, required_part: Callable[[Obj], Obj]) -> Iterator[Field]:
    """Of each list, only the first item is entered. `required_part` gives the least value of an object's schema.

    A built-in kind has no schema here, and takes its instructions from labels and annotations too.
    """

    def below(location: Location, value: Any, schema: Obj) -> Iterator[Field]:
        if isinstance(value, list) and value and value[0] is not None:
            yield from present((*location, 0), value[0], schema.get("items", {}))
        elif isinstance(value, dict):
            properties = schema.get("properties", {})
            for key in dict.fromkeys([*value, *properties]):
                own = properties.get(key) or values_schema(schema) or {}
                if not location and key in _NOT_EDITED:
                    continue
                if value.get(key) is None:
                    yield from absent(Field((*location, key), own, None, absent_levels=1))
                else:
                    yield from present((*location, key), value[key], own)

    def present(location: Location, value: Any, schema: Obj) -> Iterator[Field]:
        yield Field(location, schema, value)
        yield from below(location, value, schema)

    def absent(field: Field) -> Iterator[Field]:
        yield field
        if field.absent_levels < _MOST_ABSENT_LEVELS:
            for key, own in field.schema.get("properties", {}).items():

                def enclose(value: Any, key: str = key) -> Any:
                    return field.enclose(required_part(field.schema) | {key: value})

                yield from absent(Field((*field.location, key), own, None, field.absent_levels + 1, enclose))

    yield from below((), manifest, schema)
    for part in () if schema else ("labels", "annotations"):
        for key, value in (manifest["metadata"].get(part) or {}).items():
            if key != _LAST_APPLIED and not key.startswith("kubeproof.test/"):
                yield Field(("metadata", part, key), {}, value)
