"""Values for a field. Several are offered where the API may refuse some."""

import re
from contextlib import suppress
from random import Random
from typing import Any

from rstr.xeger import Xeger

from kubeproof._formats.objects import Obj
from kubeproof.conformance._checks.schema import type_of, values_schema

WORD = "kubeproof"

# For the fields that operators pass on to Kubernetes, values with which a Pod still runs on a simulated Node.
_BY_NAME: dict[str, Any] = {
    "nodeSelector": {"kubernetes.io/os": "linux"},
    "requests": {"cpu": "10m"},
    "limits": {"cpu": "8"},
    "tolerations": [{"key": WORD, "operator": "Exists"}],
    "storageClassName": "standard",
    "serviceAccountName": "default",
    "imagePullPolicy": "Always",
    "pullPolicy": "Always",
    "schedulerName": "default-scheduler",
}
_BY_FORMAT = {"date-time": "2030-01-01T00:00:00Z", "date": "2030-01-01", "duration": "1h", "byte": "a3ViZXByb29m"}
_AMOUNT = re.compile(r"(\d+)([KMGTP]i?|[kmsh]|ms)")
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
_IDENTIFYING = ("name", "key", "value")


class Values:
    def __init__(self, seed: int) -> None:
        self._seed = seed

    def instead_of(self, value: Any, schema: Obj) -> list[Any]:
        """Values near a scalar, best first."""
        if "enum" in schema:
            return [it for it in schema["enum"] if it not in (value, None)]
        if value is None:
            return []
        if isinstance(value, bool):
            return [not value]
        if isinstance(value, int | float):
            return [value + 1, value - 1]
        if amount := _AMOUNT.fullmatch(value):
            return [f"{2 * int(amount[1]) or 1}{amount[2]}"]
        if value.lower() in ("true", "false"):
            return [str(value.lower() == "false").lower()]
        counted = _LAST_NUMBER.sub(lambda number: str(int(number[0][-18:]) + 1), value)
        return [it for it in (counted, f"{value}x", *self._texts(schema)) if it != value]

    def new(self, name: str, schema: Obj) -> list[Any]:
        """Values for a field that the sample lacks, best first."""
        kind, default = type_of(schema), schema.get("default")
        if "enum" in schema or isinstance(default, str | int | float):
            return self.instead_of(default, schema)
        if isinstance(known := _BY_NAME.get(name), {"string": str, "array": list}.get(kind, dict)):
            return [known]
        if kind == "array":
            return [[item] for item in self.new(name, schema.get("items", {}))]
        if (values := values_schema(schema)) is not None:
            return [{WORD: value} for value in self.new("", values)]
        if kind == "object":
            optional = {key: own for key, own in schema.get("properties", {}).items() if key in _IDENTIFYING}
            texts = {key: self.new(key, own) for key, own in optional.items() if type_of(own) == "string"}
            filled = {key: each[0] for key, each in texts.items() if each}
            return [filled | self.least(schema), self.least(schema)]
        if kind == "boolean":
            return [True]
        if kind == "string":
            return self._texts(schema)
        wanted = 8123 if name.lower().endswith("port") else 2
        return [max(min(wanted, schema.get("maximum", wanted)), schema.get("minimum", 0))]

    def least(self, schema: Obj) -> Obj:
        """An object with only what its schema requires."""
        properties = schema.get("properties", {})
        required = {key: properties.get(key, {}) for key in schema.get("required", [])}
        return {key: [*self.new(key, own), None][0] for key, own in required.items() if "default" not in own}

    def sibling_of(self, item: Any, schema: Obj) -> list[Any]:
        """Further items for a list or a map that has this one. They differ in what tells items apart."""
        if isinstance(item, list):
            return [item]
        if not isinstance(item, dict):
            return self.instead_of(item, schema)
        scalars = [key for key, value in item.items() if isinstance(value, str | int) and not isinstance(value, bool)]
        keys = [key for key in scalars if key in ("name", "key") or key.lower().endswith("port")] or scalars[:1]
        properties = schema.get("properties", {})
        return [item | {key: [*self.instead_of(item[key], properties.get(key, {})), item[key]][0] for key in keys}]

    def _texts(self, schema: Obj) -> list[str]:
        if text := _BY_FORMAT.get(schema.get("format", "")):
            return [text]
        word = WORD.ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]
        if not (pattern := schema.get("pattern")):
            return [word]
        with suppress(re.error, LookupError, ValueError):  # Python lacks parts of Go's syntax, and Xeger has only ASCII
            generator = Xeger(Random(f"{self._seed} {pattern}"))
            texts = [word, "1", "1h", "1.0.0", *sorted((generator.xeger(pattern) for _ in range(5)), key=len)]
            return [text for text in texts if re.search(pattern, text)] or [word]
        return [word]
