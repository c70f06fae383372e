"""What the state of its Slices means for a Workload's check."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from kubeproof._formats.objects import Obj, dig, find_condition, is_true
from kubeproof.controller._model.meta import annotations_of, is_deleting, name_of, reason_of, with_condition
from kubeproof.controller._model.workloads import with_check
from kubeproof.controller._slice import tpu
from kubeproof.controller._slice.plan import OWNER_POD_SET, is_buildable

CONTROLLER_NAME = "accelerator.gke.io/slice"
FAILURE = "TPUSliceFailure"

_READY = ("ACTIVE", "ACTIVE_DEGRADED")
_STATES = ("MISSING", "CREATED", "ACTIVATING", *_READY, "FAILED", "DELETED")


def is_slice_check(admission_check: Obj | None) -> bool:
    return bool(dig(admission_check, "spec", "controllerName") == CONTROLLER_NAME)


def state_of(slice_: Obj | None) -> str:
    if slice_ is None:
        return "MISSING"
    if is_deleting(slice_):
        return "DELETED"
    if find_condition(slice_, "Ready") is None:
        return "CREATED"
    reason = reason_of(slice_, "Ready")
    if is_true(slice_, "Ready"):
        return reason if reason in _READY else "ACTIVATING"
    return "FAILED" if reason in ("FAILED", "SliceCreationFailed") else "ACTIVATING"


def reported(workload: Obj, check: Obj, wanted: list[Obj], slices: Mapping[str, Obj]) -> Obj:
    states = Counter(state_of(slices.get(name_of(slice_))) for slice_ in wanted)
    message = "Slices are in states: " + ", ".join(f"{states[state]} {state}" for state in _STATES if states[state])
    lost = check["state"] == "Ready" and (states["MISSING"] or states["DELETED"])
    if states["FAILED"] or lost:
        workload = with_condition(
            workload, FAILURE, True, "RuntimeFailure" if states["FAILED"] else "Deletion", message
        )
        return with_check(workload, check["name"], "Retry", message)
    if any(state not in _READY for state in states):
        if states["MISSING"] and not all(map(is_buildable, wanted)):
            message += ". The assigned Nodes do not make up the partitions that the topology needs"
        return with_check(workload, check["name"], "Pending", message)
    if is_true(workload, FAILURE):
        workload = with_condition(workload, FAILURE, False, "Recovered", message)
    return with_check(workload, check["name"], "Ready", message, podSetUpdates=_pod_set_updates(wanted))


def deadline_of(slice_: Obj, activation_timeout: float) -> float | None:
    """When to give up on a Slice that is not ready yet, in seconds since the epoch."""
    if state_of(slice_) not in ("CREATED", "ACTIVATING"):
        return None
    # The timestamp is rounded down to the second, so add one to give a Slice its full timeout.
    return datetime.fromisoformat(slice_["metadata"]["creationTimestamp"]).timestamp() + 1 + activation_timeout


def _pod_set_updates(slices: list[Obj]) -> list[Obj]:
    topologies = {annotations_of(slice_)[OWNER_POD_SET]: slice_["spec"]["topology"] for slice_ in slices}
    return [{"name": name, "nodeSelector": {tpu.TOPOLOGY_LABEL: topology}} for name, topology in topologies.items()]
