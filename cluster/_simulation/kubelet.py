"""A simulated kubelet: it reports the status of Pods without running them, and finishes their deletion."""

import ipaddress
import json
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Self

from kubeproof._formats.objects import Obj, dig, is_kind, is_true
from kubeproof.cluster._client import Api, Query, ignoring, name_selector
from kubeproof.cluster._simulation import pod_status
from kubeproof.cluster._simulation.addresses import AddressPool, default_ranges
from kubeproof.cluster._simulation.containers import SimulatedContainer
from kubeproof.cluster._simulation.events import record_warning, report_containers
from kubeproof.cluster._simulation.faults import Faults, PodFault, PodTarget
from kubeproof.cluster._simulation.node_objects import host_ip
from kubeproof.cluster._simulation.reconciler import Reconciler

# Long enough for a controller to see the Pod run, and within the second for which the Job controller batches events.
_JOB_SECONDS = 0.5
_ADDRESS_RETRY = 1.0


def write_status(api: Api, pod: Obj, status: Obj) -> Obj:
    """Replace the status, provided that the Pod is still as given; otherwise the reply is Conflict."""
    metadata = {key: value for key, value in pod["metadata"].items() if key != "managedFields"}
    path = api.resource("Pod", "v1").path(metadata["namespace"], metadata["name"], "status")
    # Without strict validation, so that an older API server drops the fields that it does not know.
    options = {"fieldManager": "kubelet", "fieldValidation": "Ignore"}
    _, reply = api.transport.send("PUT", path, query=options, body=pod | {"metadata": metadata, "status": status})
    written: Obj = json.loads(reply)
    return written


def report_running(api: Api, pod: Obj, *, pod_cidr: str | None) -> None:
    """Report one Pod as running, once, where no simulated kubelet serves it. It need not be bound."""
    address = AddressPool(_pod_network(pod_cidr), random_start=True).allocate(pod["metadata"]["uid"])
    addresses = _address_fields(pod, _node_address(api, pod["spec"].get("nodeName")), str(address))
    write_status(api, pod, pod_status.advanced(pod, [], datetime.now(UTC)) | addresses)


class Kubelet:
    """Serves the Pods on the Nodes that `owns` accepts. Only those that `fakes` accepts are ever reported running.

    It writes a status only when it has a reason to, so one that a test has written by hand stays.
    """

    def __init__(self, api: Api, *, owns: Callable[[str], bool] = bool, fakes: Callable[[Obj], bool] = bool) -> None:
        self._api, self._owns, self._fakes = api, owns, fakes
        self._pods = api.resource("Pod", "v1")
        self._lock = threading.Lock()
        # Beside real Nodes, each test has a kubelet of its own.
        self._shares_addresses = owns is not bool
        self._addresses = AddressPool(default_ranges().pods, random_start=self._shares_addresses)
        self._completes_jobs = False
        self._faults: dict[str, Faults] = {}
        # By UID: the Pods whose status may still show a fault, and when each Job's Pod is to succeed.
        self._faulted: set[str] = set()
        self._completion_times: dict[str, float] = {}
        bound = Query(self._pods, fields="spec.nodeName!=")
        self._reconciler = Reconciler(api, bound, self._reconcile, on_delete=self._forget)

    def __enter__(self) -> Self:
        self._reconciler.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._reconciler.__exit__()

    def configure(self, *, completes_jobs: bool, pod_cidr: str | None) -> None:
        network = _pod_network(pod_cidr)
        with self._lock:
            self._completes_jobs = completes_jobs
            if network != self._addresses.network:
                self._addresses = AddressPool(network, random_start=self._shares_addresses)
                for pod in self._reconciler.objects():
                    self._reserve_address(pod)
        self._reconciler.requeue_all()

    def set_faults(self, faults: Faults) -> None:
        """Replace the faults of one owner. No status is written without them once this returns."""
        with self._lock:
            self._faults[faults.owner] = faults
            if not (faults.pods or faults.nodes):
                del self._faults[faults.owner]
        self._reconciler.requeue_all()

    def _reconcile(self, pod: Obj) -> float | None:
        with self._lock:
            self._reserve_address(pod)
            if not self._owns(pod["spec"]["nodeName"]):
                return None
            now = datetime.now(UTC)
            if any(node.affects(pod) for faults in self._faults.values() for node in faults.nodes):
                self._mark_not_ready(pod, now)
            elif "deletionTimestamp" in pod["metadata"]:
                self._finish_deletion(pod, now)
            elif self._fakes(pod) and not pod_status.has_ended(pod):
                return self._run(pod, now)
            return None

    def _mark_not_ready(self, pod: Obj, now: datetime) -> None:
        self._faulted.add(pod["metadata"]["uid"])
        if is_true(pod, "Ready"):
            write_status(self._api, pod, pod_status.with_node_not_ready(pod, now))
            record_warning(self._api, pod, "NodeNotReady", "Node is not ready", component="node-controller")

    def _finish_deletion(self, pod: Obj, now: datetime) -> None:
        metadata = pod["metadata"]
        if not pod_status.has_ended(pod):
            write_status(self._api, pod, pod_status.killed(pod, now))
        elif metadata.get("deletionGracePeriodSeconds"):
            self._api.delete(self._pods, metadata["namespace"], metadata["name"], uid=metadata["uid"], grace=0)

    def _run(self, pod: Obj, now: datetime) -> float | None:
        """Write at most one change. Its event brings the Pod back for the next."""
        uid, faults = pod["metadata"]["uid"], self._faults_of(pod)
        if faults:
            self._faulted.add(uid)
            self._completion_times.pop(uid, None)
        if uid in self._faulted or _status_is_behind(pod):
            if (addresses := self._addresses_of(pod)) is None:
                message = f"No address is free in {self._addresses.network}. Give a larger --kube-pod-cidr."
                record_warning(self._api, pod, "FailedCreatePodSandBox", message)
                return _ADDRESS_RETRY
            written = write_status(self._api, pod, pod_status.advanced(pod, faults, now) | addresses)
            if written["metadata"]["resourceVersion"] != pod["metadata"]["resourceVersion"]:
                if faults:
                    report_containers(self._api, written)
                return None
        if faults:
            backoffs = (each.backoff_end for each in SimulatedContainer.all_of(pod))
            return min(((end - now).total_seconds() for end in backoffs if end), default=None)
        self._faulted.discard(uid)
        if _ready_disagrees_with_gates(pod):
            write_status(self._api, pod, pod_status.with_readiness_gates(pod, now))
        elif self._completes_jobs and _is_meant_to_end(pod):
            due = self._completion_times.setdefault(uid, time.monotonic() + _JOB_SECONDS)
            if (remaining := due - time.monotonic()) > 0:
                return remaining
            write_status(self._api, pod, pod_status.completed(pod, now))
        return None

    def _addresses_of(self, pod: Obj) -> Obj | None:
        """The address fields of its status, or None if it needs an address and none is free."""
        status = pod["status"]
        node_address = status.get("hostIP") or _node_address(self._api, pod["spec"]["nodeName"])
        address = status.get("podIP") or (
            node_address if pod["spec"].get("hostNetwork") else self._addresses.allocate(pod["metadata"]["uid"])
        )
        return _address_fields(pod, node_address, address) if address else None

    def _reserve_address(self, pod: Obj) -> None:
        if address := dig(pod, "status", "podIP"):
            self._addresses.reserve(pod["metadata"]["uid"], address)

    def _faults_of(self, pod: Obj) -> list[PodFault]:
        faults = (fault for each in self._faults.values() for fault in each.pods)
        return [fault for fault in faults if fault.containers(pod) and self._is_target(pod, fault.target)]

    def _is_target(self, pod: Obj, target: PodTarget) -> bool:
        metadata = pod["metadata"]
        if target.namespace not in (None, metadata["namespace"]) or target.uid not in (None, metadata["uid"]):
            return False
        # The API server evaluates the selector, so it means just what it means in `kube.all`.
        query = Query(self._pods, target.namespace, labels=target.selector, fields=name_selector(metadata["name"]))
        return not target.selector or bool(self._api.list(query).items)

    def _forget(self, uid: str) -> None:
        with self._lock:
            self._addresses.release(uid)
            self._faulted.discard(uid)
            self._completion_times.pop(uid, None)


def _pod_network(pod_cidr: str | None) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    return ipaddress.ip_network(pod_cidr) if pod_cidr else default_ranges().pods


def _node_address(api: Api, name: str | None) -> str:
    with ignoring("NotFound"):
        return host_ip(api.get(api.resource("Node", "v1"), None, name) if name else {})
    return host_ip({})


def _address_fields(pod: Obj, node_address: str, address: str) -> Obj:
    """The fields of its status that hold addresses. Those that it has already stay."""
    fields = {"hostIP": node_address, "hostIPs": [{"ip": node_address}], "podIP": address, "podIPs": [{"ip": address}]}
    return {name: pod["status"].get(name) or value for name, value in fields.items()}


def _status_is_behind(pod: Obj) -> bool:
    """Whether the Pod has yet to start, its spec has changed, or its restart policy has yet to be applied."""
    generation = pod["metadata"].get("generation")
    if pod["status"]["phase"] == "Pending" or pod["status"].get("observedGeneration", generation) != generation:
        return True
    return any(
        each.has_simulated_exit and not (each.is_init and each.is_finished) for each in SimulatedContainer.all_of(pod)
    )


def _ready_disagrees_with_gates(pod: Obj) -> bool:
    is_gated = bool(pod["spec"].get("readinessGates")) and is_true(pod, "ContainersReady")
    return is_gated and is_true(pod, "Ready") != pod_status.gates_are_open(pod)


def _is_meant_to_end(pod: Obj) -> bool:
    """Some operators give their servers the restart policy Never. A readiness probe tells those from tasks."""
    is_of_a_job = any(is_kind(owner, "Job", "batch") for owner in pod["metadata"].get("ownerReferences", []))
    is_server = any("readinessProbe" in container for container in pod["spec"]["containers"])
    return pod["spec"]["restartPolicy"] != "Always" and (is_of_a_job or not is_server)
