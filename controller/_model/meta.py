"""What every object has: metadata and conditions."""

from typing import NamedTuple

from kubeproof._formats.objects import Obj, dig, find_condition


class Key(NamedTuple):
    """An object's address within its kind."""

    name: str
    namespace: str = ""

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


def key_of(obj: Obj) -> Key:
    return Key(name_of(obj), namespace_of(obj))


def name_of(obj: Obj) -> str:
    return str(dig(obj, "metadata", "name", default=""))


def namespace_of(obj: Obj) -> str:
    return str(dig(obj, "metadata", "namespace", default=""))


def uid_of(obj: Obj) -> str:
    return str(obj["metadata"]["uid"])


def version_of(obj: Obj) -> int:
    """Within one kind, a later write has a greater version."""
    return int(obj["metadata"]["resourceVersion"])


def group_of(obj_or_reference: Obj) -> str:
    return str(obj_or_reference["apiVersion"]).rpartition("/")[0]


def labels_of(obj: Obj) -> dict[str, str]:
    return dict(dig(obj, "metadata", "labels", default={}))


def annotations_of(obj: Obj) -> dict[str, str]:
    return dict(dig(obj, "metadata", "annotations", default={}))


def finalizers_of(obj: Obj) -> list[str]:
    return list(dig(obj, "metadata", "finalizers", default=[]))


def controller_of(obj: Obj) -> Obj | None:
    """The one owner reference that has `controller: true`."""
    references: list[Obj] = dig(obj, "metadata", "ownerReferences", default=[])
    return next((reference for reference in references if reference.get("controller")), None)


def is_deleting(obj: Obj) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def reason_of(obj: Obj, condition_type: str) -> str:
    return str(dig(find_condition(obj, condition_type), "reason", default=""))


def merged(obj: Obj, patch: Obj) -> Obj:
    """Apply a JSON merge patch: dicts merge, None removes, and anything else replaces."""
    result = dict(obj)
    for field, value in patch.items():
        if value is None:
            result.pop(field, None)
        elif isinstance(value, dict):
            result[field] = merged(obj[field] if isinstance(obj.get(field), dict) else {}, value)
        else:
            result[field] = value
    return result


def with_annotations(obj: Obj, annotations: dict[str, str]) -> Obj:
    return merged(obj, {"metadata": {"annotations": annotations}})


def with_finalizer(obj: Obj, finalizer: str) -> Obj:
    if finalizer in finalizers_of(obj):
        return obj
    return merged(obj, {"metadata": {"finalizers": [*finalizers_of(obj), finalizer]}})


def without_finalizer(obj: Obj, finalizer: str) -> Obj:
    if finalizer not in finalizers_of(obj):
        return obj
    return merged(obj, {"metadata": {"finalizers": [other for other in finalizers_of(obj) if other != finalizer]}})


def with_condition(obj: Obj, condition_type: str, holds: bool, reason: str, message: str, **extra: object) -> Obj:
    """Set a condition. A new transition's time is None, and is filled in when the object is written."""
    old = find_condition(obj, condition_type) or {}
    since = old.get("lastTransitionTime") if old.get("status") == str(holds) else None
    new = {"type": condition_type, "status": str(holds), "reason": reason, "message": message, **extra}
    return with_status_entry(obj, "conditions", old | new | {"lastTransitionTime": since}, identity="type")


def with_active(obj: Obj, holds: bool, reason: str, message: str) -> Obj:
    """Set the `Active` condition, for the object's current generation."""
    return with_condition(obj, "Active", holds, reason, message, observedGeneration=obj["metadata"]["generation"])


def with_status_entry(obj: Obj, field: str, entry: Obj, *, identity: str) -> Obj:
    """Put an entry into a list of the status, replacing the entry of the same name."""
    entries = {old[identity]: old for old in dig(obj, "status", field, default=[])} | {entry[identity]: entry}
    return merged(obj, {"status": {field: list(entries.values())}})
