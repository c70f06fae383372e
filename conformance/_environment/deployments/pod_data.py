"""What a kubelet reads for a container: ConfigMaps, Secrets and the downward API."""

import base64
import json
import math
import re

from kubeproof._formats.objects import Obj, dig, title
from kubeproof._formats.quantity import parse_quantity
from kubeproof._formats.redaction import remember_secrets
from kubeproof.cluster._internal import Api, ignoring

_SUBSCRIPT = re.compile(r"(?P<path>[\w.]+)\['(?P<key>.+)'\]")


class MissingData(LookupError):
    """A container cannot start until this ConfigMap, Secret or key exists."""


class PodData:
    def __init__(self, api: Api, pod: Obj, container: Obj) -> None:
        self._api, self._pod, self._container = api, pod, container
        self._namespace = pod["metadata"]["namespace"]

    def entries(self, kind: str, name: str, *, optional: bool) -> dict[str, bytes]:
        """The contents of a ConfigMap or a Secret."""
        with ignoring("NotFound"):
            obj = remember_secrets(self._api.get(self._api.resource(kind, "v1"), self._namespace, name))
            encoded = dig(obj, "data" if kind == "Secret" else "binaryData", default={})
            plain = {} if kind == "Secret" else dig(obj, "data", default={})
            return {key: base64.b64decode(text or "") for key, text in encoded.items()} | {
                key: text.encode() for key, text in plain.items()
            }
        if optional:
            return {}
        raise MissingData(title(kind, self._namespace, name))

    def select(self, kind: str, name: str, keys: list[str], *, optional: bool) -> dict[str, bytes]:
        entries = self.entries(kind, name, optional=optional)
        for key in keys:
            if key not in entries and not optional:
                raise MissingData(f"the key {key} of {title(kind, self._namespace, name)}")
        return {key: entries[key] for key in keys if key in entries}

    def downward(self, source: Obj) -> str:
        """The value of a `fieldRef` or a `resourceFieldRef`."""
        if "fieldRef" in source:
            return self._field(source["fieldRef"]["fieldPath"])
        return self._resource(source["resourceFieldRef"])

    def _field(self, path: str) -> str:
        if subscript := _SUBSCRIPT.fullmatch(path):
            return str(dig(self._pod, *subscript["path"].split("."), subscript["key"], default=""))
        value = dig(self._pod, *path.split("."), default="")
        if isinstance(value, dict):
            return "\n".join(f"{key}={_quoted(text)}" for key, text in sorted(value.items()))
        return ",".join(each["ip"] for each in value) if isinstance(value, list) else str(value)

    def _resource(self, selector: Obj) -> str:
        containers = {each["name"]: each for each in self._pod["spec"]["containers"]}
        container = containers.get(selector.get("containerName"), self._container)
        bound, resource = selector["resource"].split(".", 1)
        quantity = dig(container, "resources", bound, resource)
        if quantity is None and bound == "limits" and (node_name := self._pod["spec"].get("nodeName")):
            node = self._api.get(self._api.resource("Node", "v1"), None, node_name)
            quantity = dig(node, "status", "allocatable", resource)
        return str(math.ceil(parse_quantity(quantity or 0) / (parse_quantity(selector.get("divisor", 1)) or 1)))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
