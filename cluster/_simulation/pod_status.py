"""A Pod's next status, as a kubelet would report it. These are pure functions of the Pod and the time."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from kubeproof._formats.objects import Obj, dig, find_condition
from kubeproof.cluster._simulation.containers import SimulatedContainer, format_time
from kubeproof.cluster._simulation.faults import PodFault

PodPhase = Literal["Pending", "Running", "Succeeded", "Failed"]

# The reason and message of a condition that is False; None for one that is True.
_Cause = tuple[str | None, str | None] | None

_KUBELET_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
_END_REASONS = {"Succeeded": "PodCompleted", "Failed": "PodFailed"}


def has_ended(pod: Obj) -> bool:
    return dig(pod, "status", "phase") in _END_REASONS


def advanced(pod: Obj, faults: Sequence[PodFault], now: datetime) -> Obj:
    """Each container makes its next change. Without faults, a new Pod is Running and Ready after one call."""
    containers = SimulatedContainer.all_of(pod)
    # Once the Pod has started, a sidecar that restarts no longer holds back the others.
    has_started = any(each.has_run for each in containers if not each.is_init)
    may_run = True
    for container in containers:
        container.advance([it for it in faults if container.spec in it.containers(pod)], now, may_run=may_run)
        if container.is_init and not _lets_next_start(container, has_started):
            may_run = False
    phase = _phase(containers, is_initialized=may_run)
    if phase in _END_REASONS:
        for container in containers:
            container.stop(0, now)  # only sidecars still run
    return _status(pod, containers, phase, now)


def with_exit(pod: Obj, names: Sequence[str], exit_code: int, now: datetime) -> Obj:
    """These containers have just exited. `advanced` then applies the restart policy."""
    containers = SimulatedContainer.all_of(pod)
    for container in containers:
        if container.name in names and container.is_running:
            container.terminate(exit_code, now)
    return _status(pod, containers, pod["status"]["phase"], now)


def completed(pod: Obj, now: datetime) -> Obj:
    """The regular containers that still run have exited with 0."""
    names = [container["name"] for container in pod["spec"]["containers"]]
    return advanced(pod | {"status": with_exit(pod, names, 0, now)}, [], now)


def ended(pod: Obj, phase: Literal["Succeeded", "Failed"], now: datetime) -> Obj:
    """Every container has exited, with 0 or 1, whatever the restart policy."""
    containers, exit_code = SimulatedContainer.all_of(pod), int(phase == "Failed")
    for container in containers:
        if not container.is_finished:
            container.terminate(0 if container.runs_to_completion else exit_code, now)
    return _status(pod, containers, phase, now)


def killed(pod: Obj, now: datetime) -> Obj:
    """The Pod has been deleted, and its containers exit with 1."""
    containers = SimulatedContainer.all_of(pod)
    is_initializing = not all(_lets_next_start(each, False) for each in containers if each.is_init)
    for container in containers:
        container.stop(1, now)
        if not container.has_run and is_initializing and not container.is_init:
            container.state = {"waiting": {"reason": "PodInitializing"}}
        elif not container.has_run:
            container.mark_lost()
    status = _status(pod, containers, "Failed", now)
    if dig(pod, "status", "phase") != "Pending":
        return status
    # The kubelet fails a Pod that never started without working out its readiness again.
    unready = _about("Ready", "unready", [each.name for each in containers if not each.runs_to_completion])
    return _with_conditions(pod | {"status": status}, {"Ready": unready, "ContainersReady": unready}, now)


def with_readiness_gates(pod: Obj, now: datetime) -> Obj:
    """Only `Ready` changes, to follow the gates."""
    return _with_conditions(pod, {"Ready": _closed_gates(pod)}, now)


def with_node_not_ready(pod: Obj, now: datetime) -> Obj:
    """What the node lifecycle controller writes. Nobody is left to update the containers' statuses."""
    return _with_conditions(pod, {"Ready": (None, None)}, now)


def gates_are_open(pod: Obj) -> bool:
    return _closed_gates(pod) is None


def _lets_next_start(init: SimulatedContainer, has_started: bool) -> bool:
    return init.is_running or has_started if init.is_sidecar else init.exit_code == 0


def _phase(containers: list[SimulatedContainer], *, is_initialized: bool) -> PodPhase:
    regular = [each for each in containers if not each.is_init]
    if any(each.is_finished and each.exit_code for each in containers if each.is_init):
        return "Failed"
    if not is_initialized or not all(each.has_run for each in regular):
        return "Pending"
    if all(each.is_finished for each in regular):
        return "Failed" if any(each.exit_code for each in regular) else "Succeeded"
    return "Running"


def _status(pod: Obj, containers: list[SimulatedContainer], phase: PodPhase, now: datetime) -> Obj:
    init = [each for each in containers if each.is_init]
    regular = [each for each in containers if not each.is_init]
    has_started = any(each.is_running or each.has_simulated_exit or each.last_state for each in regular)
    incomplete = [each.name for each in init if not _lets_next_start(each, has_started)]
    unready = [each.name for each in containers if not (each.runs_to_completion or each.is_ready)]
    containers_ready = (_END_REASONS[phase], None) if phase in _END_REASONS else _about("Ready", "unready", unready)
    causes: dict[str, _Cause] = {
        "PodReadyToStartContainers": (None, None) if phase in _END_REASONS else None,
        "Initialized": _about("Initialized", "incomplete", incomplete),
        "Ready": containers_ready or _closed_gates(pod),
        "ContainersReady": containers_ready,
        "PodScheduled": None,
    }
    status = _with_conditions(pod, causes, now)
    if phase == "Succeeded":
        next(each for each in status["conditions"] if each["type"] == "Initialized")["reason"] = "PodCompleted"
    return status | {
        "observedGeneration": pod["metadata"].get("generation"),
        "phase": phase,
        "startTime": status.get("startTime") or format_time(now),
        "initContainerStatuses": [each.status() for each in init],
        "containerStatuses": [each.status() for each in sorted(regular, key=lambda each: each.name)],
    }


def _about(state: str, adjective: str, names: list[str]) -> _Cause:
    return (f"ContainersNot{state}", f"containers with {adjective} status: [{' '.join(names)}]") if names else None


def _closed_gates(pod: Obj) -> _Cause:
    messages = []
    for gate in (each["conditionType"] for each in pod["spec"].get("readinessGates", [])):
        if (condition := find_condition(pod, gate)) is None:
            messages.append(f'corresponding condition of pod readiness gate "{gate}" does not exist.')
        elif condition.get("status") != "True":
            messages.append(f'the status of pod readiness gate "{gate}" is not "True", but {condition.get("status")}')
    return ("ReadinessGatesNotReady", ", ".join(messages)) if messages else None


def _with_conditions(pod: Obj, causes: dict[str, _Cause], now: datetime) -> Obj:
    """Like the kubelet, keep others' conditions first, and a transition time for as long as the status holds."""
    conditions = {each["type"]: each for each in dig(pod, "status", "conditions", default=[])}
    for condition_type, cause in causes.items():
        old = conditions.get(condition_type, {})
        status = "False" if cause else "True"
        reason, message = cause or (None, None)
        conditions[condition_type] = {
            "type": condition_type,
            "observedGeneration": pod["metadata"].get("generation"),
            "status": status,
            "lastTransitionTime": old.get("lastTransitionTime") if old.get("status") == status else format_time(now),
            "reason": reason,
            "message": message,
        }
    order = {name: position for position, name in enumerate(_KUBELET_CONDITIONS)}
    return {**pod["status"], "conditions": sorted(conditions.values(), key=lambda each: order.get(each["type"], -1))}
