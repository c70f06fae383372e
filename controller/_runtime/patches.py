"""The difference between two states of an object, in the two notations that the API server takes."""

from collections.abc import Iterator

from kubeproof._formats.objects import Obj


def merge_patch(before: Obj, after: Obj) -> Obj:
    """RFC 7386, for writes."""
    patch: Obj = dict.fromkeys(before.keys() - after.keys())
    for field, new in after.items():
        if (old := before.get(field)) != new:
            patch[field] = merge_patch(old, new) if isinstance(old, dict) and isinstance(new, dict) else new
    return patch


def json_patch(before: Obj, after: Obj, path: str = "") -> Iterator[Obj]:
    """RFC 6902, for webhooks' answers."""
    for field in before | after:
        pointer = f"{path}/{field.replace('~', '~0').replace('/', '~1')}"
        old, new = before.get(field), after.get(field)
        if field not in after:
            yield {"op": "remove", "path": pointer}
        elif isinstance(old, dict) and isinstance(new, dict):
            yield from json_patch(old, new, pointer)
        elif old != new:
            yield {"op": "add", "path": pointer, "value": new}
