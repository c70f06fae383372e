"""Noticing a CRD whose versions need a conversion webhook that it does not name."""

from collections.abc import Iterator
from typing import Any

from kubeproof._formats.objects import Obj, dig


def lacks_conversion(crd: Obj) -> bool:
    """Without a webhook the API server changes only `apiVersion`, and drops the fields that the other version lacks."""
    if dig(crd, "spec", "conversion", "strategy") == "Webhook":
        return False
    used = [each for each in dig(crd, "spec", "versions", default=[]) if dig(each, "served") or dig(each, "storage")]
    return len({frozenset(_fields(dig(each, "schema", "openAPIV3Schema"), "")) for each in used}) > 1


def _fields(schema: Any, path: str) -> Iterator[tuple[str, str]]:
    """Each field's path and type. Descriptions, defaults and rules may differ without any need for conversion."""
    if isinstance(schema, dict):
        yield path, str(schema.get("type"))
        for name, field in dig(schema, "properties", default={}).items():
            if path or name not in ("apiVersion", "kind", "metadata"):
                yield from _fields(field, f"{path}.{name}")
        for key in ("items", "additionalProperties"):
            yield from _fields(schema.get(key), f"{path}[]")
