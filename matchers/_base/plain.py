"""Other clients' objects as plain dicts, spelled as in YAML, without importing those clients."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from typing import Any

_MODEL_NAME = re.compile(r"(?:[A-Z][a-z]+)?V\d+(?:(?:alpha|beta)\d+)?(?P<kind>\w+)")


def plain(value: Any) -> Any:
    """A client's object as a dict. Any other value is returned as it is."""
    if type(value) in (dict, list, str):
        return value
    convert = _converter(value.__class__)
    return convert(value) if convert else value


def is_object(value: object) -> bool:
    """Whether this is one whole Kubernetes object, and not a part of one or a list."""
    return (
        isinstance(value, Mapping)
        and "kind" in value
        and isinstance(value.get("metadata"), Mapping)
        and not is_list(value)
    )


def is_from_kubernetes(value: Any) -> bool:
    """Whether this is an object or a client's model, also one without its kind, as the items of a list are."""
    kind: type = value.__class__
    if kind is not dict and not isinstance(value, Mapping):
        return _converter(kind) is not None
    metadata = value.get("metadata")
    if isinstance(metadata, Mapping) and ("kind" in value or "name" in metadata):
        return True
    return "kind" in value and "apiVersion" in value


def is_list(value: object) -> bool:
    """Whether this is a list as the API returns it, such as a PodList."""
    if not (isinstance(value, Mapping) and "items" in value and str(value.get("kind")).endswith("List")):
        return False
    # An object of a custom kind such as AllowList has a name, and a list has none.
    metadata = value.get("metadata")
    return not (isinstance(metadata, Mapping) and metadata.get("name"))


@cache
def _converter(kind: type) -> Callable[[Any], Any] | None:
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if hasattr(kind, "attribute_map") and hasattr(kind, "openapi_types"):
        return _from_typed
    if "kr8s" in packages and hasattr(kind, "raw"):
        return lambda obj: {"apiVersion": obj.version, "kind": obj.kind, **obj.raw.to_dict()}
    if "lightkube" in packages and hasattr(kind, "to_dict"):
        return _from_lightkube
    if packages & {"kubernetes", "kubernetes_asyncio", "box"} and hasattr(kind, "to_dict"):
        return lambda obj: obj.to_dict()
    return None


def _from_typed(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_typed(item) for item in value]
    if isinstance(value, dict):
        return {key: _from_typed(item) for key, item in value.items()}
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if not hasattr(value, "attribute_map"):
        return value
    fields = {name: getattr(value, attribute) for attribute, name in value.attribute_map.items()}
    # The items of a list come without their kind.
    if {"kind", "metadata"} <= fields.keys() and (model := _MODEL_NAME.fullmatch(type(value).__name__)):
        fields["kind"] = fields["kind"] or model["kind"]
    return {name: _from_typed(item) for name, item in fields.items() if item is not None}


def _from_lightkube(value: Any) -> Any:
    fields = dict(value.to_dict())
    if "metadata" in fields and hasattr(value, "kind"):
        fields.setdefault("kind", type(value).__name__)
    return fields
