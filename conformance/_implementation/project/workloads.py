"""What a Deployment or StatefulSet says about the controller that it runs."""

import re

from kubeproof._formats.objects import Obj, dig
from kubeproof.conformance._implementation.project.custom_kinds import mappings

_CONTROLLER_WORDS = re.compile("operator|controller|manager")
_SIDECAR_WORDS = re.compile("proxy|sidecar|exporter|reloader")
_WATCH_VARIABLE = re.compile(r"\w*WATCH\w*NAMESPACES?|\w*NAMESPACES?_TO_WATCH")
_WATCH_OPTION = re.compile(r"(?:^| )--(?:watch-)?namespaces?[= ](\S+)")


def is_workload(obj: Obj) -> bool:
    is_supported = obj["apiVersion"] == "apps/v1" and obj["kind"] in ("Deployment", "StatefulSet")
    return is_supported and bool(dig(obj, "metadata", "name") and containers(obj))


def containers(workload: Obj) -> list[Obj]:
    return mappings(dig(workload, "spec", "template", "spec", "containers"))


def controller_likeness(workload: Obj, objects: list[Obj]) -> int:
    """A controller has a ServiceAccount that is bound to a role, and often says what it is in its name."""
    account = dig(workload, "spec", "template", "spec", "serviceAccountName", default="default")
    subjects = (subject for obj in objects for subject in mappings(obj.get("subjects")))
    is_bound = any(subject.get("name") == account for subject in subjects)
    return 2 * is_bound + bool(_CONTROLLER_WORDS.search(workload["metadata"]["name"]))


def main_container(workload: Obj) -> Obj:
    default = dig(workload, "spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/default-container")

    def rank(container: Obj) -> tuple[bool, bool, bool]:
        name = str(container.get("name"))
        return name != default, bool(_SIDECAR_WORDS.search(name)), not _CONTROLLER_WORDS.search(name)

    return min(containers(workload), key=rank)


def words(container: Obj, key: str) -> list[str]:
    """The container's `command` or `args`."""
    return [str(word) for word in container[key]] if isinstance(container.get(key), list) else []


def watched_namespace(workload: Obj) -> str | None:
    """The namespace that the controller is told to keep to, if there is one."""
    container, own = main_container(workload), dig(workload, "metadata", "namespace", default="default")
    variables = {
        str(variable.get("name")): own
        if dig(variable, "valueFrom", "fieldRef", "fieldPath") == "metadata.namespace"
        else str(variable.get("value") or "")
        for variable in mappings(container.get("env"))
    }
    told = [value for name, value in variables.items() if _WATCH_VARIABLE.fullmatch(name)]
    for value in _WATCH_OPTION.findall(" ".join(words(container, "command") + words(container, "args"))):
        told.append(re.sub(r"\$\((\w+)\)", lambda reference: variables.get(reference[1], ""), value))
    return next((value.split(",")[0] for value in told if re.fullmatch("[a-z0-9][-a-z0-9,]*", value)), None)
