"""Facts from Kubernetes' schemas, by field name: which lists have keys, which strings are quantities, and so on."""

import re
from collections.abc import Mapping, Sequence

from kubeproof._formats.paths import FieldPath, Select, Step
from kubeproof._formats.quantity import parse_quantity

from .plain import is_object, plain

_KEYED_BY_NAME = """
    admissionChecks claims containerStatuses containers env ephemeralContainerStatuses ephemeralContainers flavors
    flavorsReservation flavorsUsage imagePullSecrets initContainerStatuses initContainers podSetAssignments
    podSetUpdates podSets reclaimablePods replicatedJobs replicatedJobsStatus resourceClaims resources
    schedulingGates versions volumes webhooks
"""
_LIST_KEYS: dict[object, tuple[str, ...]] = {
    **dict.fromkeys(_KEYED_BY_NAME.split(), ("name",)),
    "conditions": ("type",),
    "hostAliases": ("ip",),
    "ownerReferences": ("name", "uid"),
    "ports": ("name", "containerPort", "port"),
    "topologySpreadConstraints": ("topologyKey",),
    "volumeDevices": ("devicePath", "name"),
    "volumeMounts": ("mountPath", "name"),
}

_USER_KEYED_MAPS = {
    "annotations",
    "data",
    "labels",
    "matchLabels",
    "nodeLabels",
    "nodeSelector",
    "selector",
    "stringData",
}
_USER_KEYED_MAPS |= {"binaryData", "finalizers"}
_SET_FROM_CREATION = {"apiVersion", "image", "imagePullPolicy", "kind", "mountPath", "name", "protocol", "uid", "value"}
_QUANTITY_FIELDS = {"averageValue", "borrowingLimit", "divisor", "lendingLimit", "nominalQuota", "sizeLimit"}
_RESOURCE_LISTS = {"allocatable", "allocatedResources", "capacity", "hard", "limits", "overhead", "podFixed"}
_RESOURCE_LISTS |= {"default", "defaultRequest", "max", "min", "requests", "resourceUsage", "usage", "used"}
_RESOURCE_NAME = re.compile(
    r"cpu|memory|pods|(ephemeral-)?storage|hugepages-.+|(requests|limits|services)\..+|.+/.+"
    r"|configmaps|persistentvolumeclaims|replicationcontrollers|resourcequotas|secrets|services"
)


def list_keys(path: FieldPath, items: Sequence[object]) -> tuple[str, ...]:
    """The fields that can name an item of the list at `path`. None for a list whose order counts, or an empty one."""
    is_records = bool(items) and not any(isinstance(item, str | int | float | list) for item in items)
    return _LIST_KEYS.get(path[-1], ()) if path and is_records else ()


def step_to(item: object, keys: Sequence[str], index: int, *, like: Step | None = None) -> Step:
    """`[name=web]` for an item that has a key, and otherwise its index."""
    item = plain(item)
    for key in [like.key] if isinstance(like, Select) else keys:
        if isinstance(item, Mapping) and isinstance(item.get(key), str | int):
            return Select(key, str(item[key]))
    return index


def has_user_keys(path: FieldPath) -> bool:
    """Whether the user chooses the keys of the map at `path`, as with labels, and not a schema."""
    return bool(path) and path[-1] in _USER_KEYED_MAPS


def is_set_from_creation(parent: Mapping[str, object], path: FieldPath, key: str) -> bool:
    """Whether the map at `path` cannot have existed without this field."""
    name = next((step for step in reversed(path) if isinstance(step, str)), None)
    if name == "conditions" or (is_object(parent) and key == "spec"):
        return True
    is_item = any(field in parent for field in _LIST_KEYS.get(name, ()))
    return (is_item or name == "metadata") and key in _SET_FROM_CREATION


def without_overridden(path: FieldPath, items: Sequence[object]) -> Sequence[object]:
    """The items of the list at `path` that take effect. Of the `env` entries with one name, that is the last."""
    if path[-1:] != ("env",):
        return items
    return list({step_to(item, ("name",), index): item for index, item in enumerate(items)}.values())


def holds_quantity(path: FieldPath) -> bool:
    names = [step for step in path if isinstance(step, str)]
    if not names or _USER_KEYED_MAPS.intersection(names[:-1]):
        return False
    grandparent, parent, name = ["", "", *names][-3:]
    if name in _QUANTITY_FIELDS or (parent == "resources" and name in ("borrowed", "total")):
        return True
    return parent in _RESOURCE_LISTS and (grandparent == "resources" or _RESOURCE_NAME.fullmatch(name) is not None)


def same_quantity(one: object, other: object) -> bool:
    try:
        return parse_quantity(one) == parse_quantity(other)
    except ValueError:
        return False
