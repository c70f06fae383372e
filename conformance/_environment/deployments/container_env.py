"""A container's environment variables, and `$(VAR)` references to them."""

import re
from collections.abc import Mapping

from kubeproof._formats.objects import Obj
from kubeproof.conformance._environment.deployments.pod_data import PodData

_REFERENCE = re.compile(r"\$\$|\$\((?P<name>[^)]*)\)")
_OBJECT_REFERENCES = {"configMapRef": "ConfigMap", "secretRef": "Secret"}
_KEY_REFERENCES = {"configMapKeyRef": "ConfigMap", "secretKeyRef": "Secret"}


def expand_references(text: str, variables: Mapping[str, str]) -> str:
    """As in Kubernetes, `$$` is a dollar sign, and a reference to an unknown variable stays as it is."""
    return _REFERENCE.sub(lambda found: "$" if found[0] == "$$" else variables.get(found["name"], found[0]), text)


def container_env(
    container: Obj, data: PodData, *, defaults: Mapping[str, str], overrides: Mapping[str, str]
) -> dict[str, str]:
    """An override also shows in the variables that refer to it, and spares reading the Secret that it replaces."""
    variables = dict(defaults)
    for source in container.get("envFrom", []):
        for field, kind in _OBJECT_REFERENCES.items():
            if reference := source.get(field):
                entries = data.entries(kind, reference["name"], optional=reference.get("optional", False))
                variables |= {source.get("prefix", "") + key: _text(value) for key, value in entries.items()}
    variables |= overrides
    for variable in container.get("env", []):
        if variable["name"] not in overrides and (value := _value_of(variable, data, variables)) is not None:
            variables[variable["name"]] = value
    return variables


def _value_of(variable: Obj, data: PodData, earlier: Mapping[str, str]) -> str | None:
    if not (source := variable.get("valueFrom")):
        return expand_references(variable.get("value", ""), earlier)
    for field, kind in _KEY_REFERENCES.items():
        if reference := source.get(field):
            found = data.select(kind, reference["name"], [reference["key"]], optional=reference.get("optional", False))
            return _text(found[reference["key"]]) if found else None
    return data.downward(source)


def _text(value: bytes) -> str:
    return value.decode(errors="surrogateescape")
