"""Which class decides a priority."""

from kubeproof._formats.objects import Obj, dig
from kubeproof.controller._model.jobs import parts_of
from kubeproof.controller._model.kinds import KUEUE, PRIORITY_CLASS, WORKLOAD_PRIORITY_CLASS, Kind
from kubeproof.controller._model.meta import group_of, labels_of, merged, name_of
from kubeproof.controller._model.workloads import is_finished

CLASS_LABEL = f"{KUEUE}/priority-class"


def class_named_by(job: Obj) -> tuple[Kind, str]:
    """The kind and name of the class that a job asks for. The name is empty if it asks for none."""
    if name := labels_of(job).get(CLASS_LABEL):
        return WORKLOAD_PRIORITY_CLASS, name
    names = [dig(part.template, "spec", "priorityClassName") for part in parts_of(job)]
    return PRIORITY_CLASS, next(filter(None, names), "")


def priority_fields(name: str, classes: list[Obj]) -> Obj | None:
    """The fields of a Workload's spec that state its priority, or None while the named class is missing."""
    if name:
        return next((_fields(candidate) for candidate in classes if name_of(candidate) == name), None)
    defaults = [candidate for candidate in classes if candidate.get("globalDefault")]
    return _fields(min(defaults, key=_value)) if defaults else {"priority": 0}


def followed_class(workload: Obj) -> str:
    """The name of the WorkloadPriorityClass whose value a Workload keeps up with, if any."""
    reference = dig(workload, "spec", "priorityClassRef", default={})
    follows = reference.get("kind") == WORKLOAD_PRIORITY_CLASS.name and not is_finished(workload)
    return reference["name"] if follows else ""


def following(workload: Obj, priority_class: Obj) -> Obj:
    return merged(workload, {"spec": {"priority": _value(priority_class)}})


def _fields(priority_class: Obj) -> Obj:
    reference = {"group": group_of(priority_class), "kind": priority_class["kind"], "name": name_of(priority_class)}
    return {"priority": _value(priority_class), "priorityClassRef": reference}


def _value(priority_class: Obj) -> int:
    return int(priority_class.get("value", 0))
