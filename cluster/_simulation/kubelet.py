"""A stand-in for the kubelet: it reports Pods as running without running them, and finishes their deletion."""

import ipaddress
import itertools
import logging
from collections.abc import Callable
from typing import Literal, Self

from kubeproof._formats.objects import Obj, dig, is_true, timestamp, title_of
from kubeproof.cluster._client import REQUEST_ERRORS, Api, Listing, Query, Reflector, ignoring

PodPhase = Literal["Running", "Succeeded", "Failed"]

ENDED = ("Succeeded", "Failed")

# Reserved for documentation, so a controller that dials a Pod reaches nobody's machine.
_POD_ADDRESSES = ipaddress.ip_network("192.0.2.0/24")
_addresses = itertools.cycle(map(str, _POD_ADDRESSES.hosts()))
_log = logging.getLogger(__name__)


def set_phase(api: Api, pod: Obj, phase: PodPhase) -> None:
    """Report a phase, provided that the Pod is still as given; otherwise the reply is Conflict."""
    metadata = pod["metadata"]
    patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": _status(pod, phase)}
    pods = api.resource_of(pod)
    api.patch(pods, metadata["namespace"], metadata["name"], patch, subresource="status", style="strategic")


class Kubelet:
    """Serves the Pods on the Nodes that `owns` accepts. Only those that `fakes` accepts are ever reported running."""

    def __init__(self, api: Api, *, owns: Callable[[str], bool] = bool, fakes: Callable[[Obj], bool] = bool) -> None:
        self._api, self._owns, self._fakes = api, owns, fakes
        self._pods = api.resource("Pod", "v1")
        bound = Query(self._pods, fields="spec.nodeName!=")
        self._reflector = Reflector(api, bound, on_list=self._tend_all, on_event=self._on_event)

    def __enter__(self) -> Self:
        self._reflector.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._reflector.stop()

    def _tend_all(self, listing: Listing) -> None:
        for pod in listing.items:
            self._tend(pod)

    def _on_event(self, event_type: str, pod: Obj) -> None:
        if event_type != "DELETED":
            self._tend(pod)

    def _tend(self, pod: Obj) -> None:
        metadata, phase = pod["metadata"], dig(pod, "status", "phase")
        if not self._owns(pod["spec"]["nodeName"]):
            return
        try:
            # After a Conflict the newer version is on its way to us.
            with ignoring("NotFound", "Conflict"):
                if "deletionTimestamp" not in metadata:
                    if self._fakes(pod) and (phase == "Pending" or _was_just_ungated(pod)):
                        set_phase(self._api, pod, "Running")
                elif phase not in ENDED:
                    set_phase(self._api, pod, "Failed")
                elif metadata.get("deletionGracePeriodSeconds"):
                    self._api.delete(self._pods, metadata["namespace"], metadata["name"], uid=metadata["uid"], grace=0)
        except REQUEST_ERRORS as error:
            _log.warning("The simulated kubelet could not update %s: %s", title_of(pod), error)


def _status(pod: Obj, phase: PodPhase) -> Obj:
    started = dig(pod, "status", "startTime", default=timestamp())
    address = dig(pod, "status", "podIP") or next(_addresses)
    ready = phase == "Running"
    conditions = {"Initialized": True, "ContainersReady": ready, "Ready": ready and _gates_are_open(pod)}
    init_containers = pod["spec"].get("initContainers", [])
    return {
        "phase": phase,
        "startTime": started,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": [
            {"type": name, "status": str(holds), "lastTransitionTime": timestamp()}
            for name, holds in conditions.items()
        ],
        "containerStatuses": [_container_status(each, phase, started) for each in pod["spec"]["containers"]],
        "initContainerStatuses": [
            _container_status(each, phase if each.get("restartPolicy") == "Always" else "Succeeded", started)
            for each in init_containers
        ],
    }


def _was_just_ungated(pod: Obj) -> bool:
    gated = pod["spec"].get("readinessGates") and is_true(pod, "ContainersReady") and not is_true(pod, "Ready")
    return bool(gated) and _gates_are_open(pod)


def _gates_are_open(pod: Obj) -> bool:
    return all(is_true(pod, gate["conditionType"]) for gate in pod["spec"].get("readinessGates", []))


def _container_status(container: Obj, phase: PodPhase, started: str) -> Obj:
    running, failed = phase == "Running", phase == "Failed"
    end = {"exitCode": int(failed), "reason": "Error" if failed else "Completed", "finishedAt": timestamp()}
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "ready": running,
        "started": running,
        "restartCount": 0,
        "state": {"running": {"startedAt": started}} if running else {"terminated": {"startedAt": started, **end}},
    }
