"""Objects as the API spells them: plain dicts."""

from datetime import UTC, datetime
from typing import Any, TypeAlias

Obj: TypeAlias = dict[str, Any]

_BUILT_IN_FINALIZERS = ("kubernetes.io/", "batch.kubernetes.io/", "service.kubernetes.io/")


def dig(value: Any, *path: str, default: Any = None) -> Any:
    """Follow `path` through nested dicts; an absent or null step gives `default`."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
        if value is None:
            return default
    return value


def find_condition(obj: Obj, condition_type: str) -> Obj | None:
    conditions: list[Obj] = dig(obj, "status", "conditions", default=[])
    return next((condition for condition in conditions if condition.get("type") == condition_type), None)


def is_true(obj: Obj, condition_type: str) -> bool:
    return (find_condition(obj, condition_type) or {}).get("status") == "True"


def namespace_of(obj: Obj) -> str | None:
    return dig(obj, "metadata", "namespace") or None


def in_namespace(obj: Obj, namespace: str | None) -> Obj:
    """A copy that names this namespace, or with None no namespace."""
    metadata = {key: value for key, value in (obj.get("metadata") or {}).items() if key != "namespace"}
    return obj | {"metadata": metadata | ({"namespace": namespace} if namespace else {})}


def holding_finalizers(obj: Obj) -> list[str]:
    """Its finalizers, except those that Kubernetes removes by itself."""
    finalizers: list[str] = dig(obj, "metadata", "finalizers", default=[])
    return [finalizer for finalizer in finalizers if not finalizer.startswith(_BUILT_IN_FINALIZERS)]


def timestamp() -> str:
    """The present moment, as the API writes times."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def title(kind: str, namespace: str | None, name: str) -> str:
    """Name an object for people: `Workload team-a/train`."""
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"


def title_of(obj: Obj) -> str:
    metadata = obj.get("metadata") or {}
    name = metadata.get("name") or metadata.get("generateName") or "(unnamed)"
    return title(obj.get("kind", "Object"), metadata.get("namespace"), name)


def group_of(obj: Obj) -> str | None:
    """The API group of an object or a reference: "" for the core group, and None if it has no apiVersion."""
    api_version = obj.get("apiVersion")
    return str(api_version).rpartition("/")[0] if api_version else None


def is_kind(obj: Obj, kind: str, group: str = "") -> bool:
    """For an object or a reference. A custom kind may have a built-in one's name."""
    return (group_of(obj), obj.get("kind")) == (group, kind)
