"""Binds the Pods that name this scheduler."""

import threading
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import partial
from typing import NoReturn

from kubeproof._formats.objects import Obj
from kubeproof.cluster._client import REQUEST_ERRORS, ApiError, UnknownKind
from kubeproof.controller._model.kinds import NODE, POD
from kubeproof.controller._model.meta import (
    Key,
    is_deleting,
    key_of,
    name_of,
    namespace_of,
    uid_of,
    with_annotations,
    with_condition,
)
from kubeproof.controller._model.pods import OnNode, accepts, footprint, node_usage, room_on
from kubeproof.controller._owner.chain import Forbidden, Unresolved, resolved_job, root_of
from kubeproof.controller._runtime import Manager, Retry

SCHEDULER_NAME = "slurm-bridge-scheduler"
RESOLVED_JOB = "kubeproof.test/resolved-job"


class PodScheduler:
    def __init__(self, manager: Manager) -> None:
        self._api, self._events = manager.api, manager.events
        self._pods, self._nodes = manager.informer(POD), manager.informer(NODE)
        self._running = self._pods.totals(node_usage)
        self._choosing = threading.Lock()
        waiting = self._pods.index(lambda pod: [is_ours_to_bind(pod)])

        # Owners can be of any kind, and what may be read can change. Neither can be watched, so retries are quick.
        loop = manager.loop("pods", self._reconcile, workers=4, max_backoff=1.0)
        loop.watch(self._pods, lambda pod: [key_of(pod)] if is_ours_to_bind(pod) else [])
        loop.watch(self._nodes, lambda _: waiting.keys(True))

    def _reconcile(self, key: Key) -> None:
        pod = self._pods.get(key)
        if pod is None or not is_ours_to_bind(pod):
            return
        try:
            job = resolved_job(root_of(pod, partial(self._read_owner, namespace_of(pod))))
        except Unresolved as error:
            self._leave_pending(pod, "SchedulerError", str(error))
        pod = self._pods.update(pod, with_annotations(pod, {RESOLVED_JOB: job}))
        with self._choosing:
            if node := first_fit(pod, self._nodes.all(), self._running.snapshot()):
                self._bind(pod, node)
                return
        self._leave_pending(pod, "Unschedulable", "No Ready Node suits the Pod and has room for it")

    def _read_owner(self, namespace: str, reference: Obj) -> Obj:
        try:
            resource = self._api.resource(reference["kind"], reference["apiVersion"])
            return self._api.get(resource, namespace, reference["name"])
        except (*REQUEST_ERRORS, UnknownKind, ValueError) as error:
            failure = Forbidden if isinstance(error, ApiError) and error.status == 403 else Unresolved
            raise failure(f"Cannot read {reference['kind']} {reference['name']}: {error}") from error

    def _bind(self, pod: Obj, node: str) -> None:
        key = key_of(pod)
        binding = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": key.name, "uid": uid_of(pod)},
            "target": {"kind": "Node", "name": node},
        }
        try:
            self._api.post(self._pods.resource, key.namespace, key.name, "binding", binding)
        finally:
            self._pods.fetch(key)  # the next choice must count this Pod, even if the reply was lost
        self._events.normal(pod, "Scheduled", f"Bound to Node {node}")

    def _leave_pending(self, pod: Obj, reason: str, message: str) -> NoReturn:
        if (explained := with_condition(pod, "PodScheduled", False, reason, message)) != pod:
            self._events.warning(self._pods.update(pod, explained), "FailedScheduling", message)
        raise Retry


def is_ours_to_bind(pod: Obj) -> bool:
    spec = pod["spec"]
    held_back = spec.get("nodeName") or spec.get("schedulingGates") or is_deleting(pod)
    return spec.get("schedulerName") == SCHEDULER_NAME and not held_back


def first_fit(pod: Obj, nodes: Iterable[Obj], running: Mapping[OnNode, Fraction]) -> str | None:
    each = footprint(pod["spec"])

    def has_room(node: Obj) -> bool:
        return room_on(node, each, lambda resource: running.get(OnNode(name_of(node), resource), Fraction(0))) > 0

    return next((name_of(node) for node in nodes if accepts(node, pod["spec"]) and has_room(node)), None)
