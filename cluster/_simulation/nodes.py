"""The simulated Nodes of one test, and what it makes go wrong on them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal

from kubeproof._formats.objects import Obj, dig, find_condition, title_of
from kubeproof.cluster._cleanup.scope import Scope
from kubeproof.cluster._client import ignoring
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._kube.handles import Handle, Selection
from kubeproof.cluster._polling import holds_within
from kubeproof.cluster._simulation import messages, node_lifecycle, pod_status
from kubeproof.cluster._simulation.beside_real_nodes import BesideRealNodes
from kubeproof.cluster._simulation.containers import SimulatedContainer
from kubeproof.cluster._simulation.faults import Faults, NodeFault, PodFault, PodTarget
from kubeproof.cluster._simulation.kubelet import write_status
from kubeproof.cluster._simulation.node_objects import ready_node

__tracebackhide__ = True

_OWNER_KEY = "kubeproof.test/simulated"
_DEADLINE = 30.0
_HIGHEST_EXIT_CODE = 255

_Object = Handle | Mapping[str, Any]
_Target = _Object | Selection


class Nodes:
    """Adds Nodes that run nothing, and decides what happens to the Pods on simulated Nodes.

    `selector` is the label that each of these Nodes has. Beside real Nodes they are tainted, as `toleration` says.

    A fault's target is one Pod, or a selection such as `kube.all("Pod", labels={"app": "db"})`, which includes the Pods
    that are created later. It lasts until `recover`, or the end of the test.
    """

    def __init__(self, scope: Scope, *, shares_cluster: bool = False) -> None:
        self._scope, self._api, self._shares_cluster = scope, scope.admin, shares_cluster
        self._names: set[str] = set()
        self._faults = Faults(scope.prefix)
        self.selector = {_OWNER_KEY: scope.prefix}
        self._taint = {"key": _OWNER_KEY, "value": scope.prefix, "effect": "NoSchedule"}
        self.toleration = self._taint | {"operator": "Equal"}
        has_real_nodes = scope.access.has_real_nodes
        self._beside_real = BesideRealNodes(scope, self._names, self.toleration) if has_real_nodes else None

    def add(
        self,
        labels: Mapping[str, str] | None = None,
        *,
        name: str | None = None,
        capacity: Mapping[str, str | int] | None = None,
    ) -> Handle:
        """Add a Ready Node. `capacity` overrides a very large one, and may add resources such as `nvidia.com/gpu`."""
        name = name or f"{self._scope.prefix}-{len(self._names)}"
        node = ready_node(
            name,
            {**(labels or {}), **self.selector},
            capacity or {},
            version=self._scope.access.version,
            beside_real_nodes=bool(self._beside_real),
        )
        if self._beside_real:
            node["spec"] = {"taints": [self._taint]}
        created = self._scope.create(self._api, node)
        self._names.add(name)
        if self._beside_real:
            self._beside_real.adopt(created)
        return self._node(name)

    def succeed(self, pod: Handle | Mapping[str, Any]) -> None:
        """Wait until the Pod is bound, then end it with exit code 0, whatever its restart policy."""
        self._end(pod, "Succeeded")

    def fail(self, pod: Handle | Mapping[str, Any]) -> None:
        """Wait until the Pod is bound, then end it with exit code 1, whatever its restart policy."""
        self._end(pod, "Failed")

    def exit(self, pod: _Object, code: int, *, container: str | None = None) -> None:
        """Wait until the Pod runs, then have its containers, or one, exit once. The restart policy does the rest."""
        _check_exit_code(code, lowest=0)

        def status(live: Obj) -> Obj | None:
            _refuse_ended(live)
            candidates = [each for each in SimulatedContainer.all_of(live) if not each.runs_to_completion]
            chosen = [each for each in candidates if (each.name == container if container else not each.is_init)]
            if not chosen:
                names = ", ".join(each.name for each in candidates)
                raise ValueError(f"{title_of(live)} runs no container named {container!r}, only: {names}.")
            running = [each.name for each in chosen if each.is_running]
            return pod_status.with_exit(live, running, code, datetime.now(UTC)) if running else None

        self._write_status(pod, status)

    def not_ready(self, target: _Target, *, container: str | None = None) -> None:
        """Have Pods fail their readiness probes; or, given a Node, have its kubelet stop."""
        if not isinstance(target, Selection) and _kind_of(target) == "Node":
            if container:
                raise TypeError("container= is for Pods, and this is a Node.")
            self._stop_node(_name_of(target))
        else:
            self._add_fault(target, lambda pods: PodFault("NotReady", pods, container))

    def crash_loop(self, pods: _Target, *, container: str | None = None, exit_code: int = 1) -> None:
        """Have containers exit each time they start. Under the restart policy Never, the Pod fails."""
        _check_exit_code(exit_code, lowest=1)
        self._add_fault(pods, lambda target: PodFault("CrashLoop", target, container, exit_code=exit_code))

    def fail_init(self, pods: _Target, *, container: str | None = None, exit_code: int = 1) -> None:
        """Have the first init container, or the named one, exit each time it starts."""
        _check_exit_code(exit_code, lowest=1)
        self._add_fault(pods, lambda target: PodFault("InitFailure", target, container, exit_code=exit_code))

    def fail_image_pull(self, pods: _Target, *, image: str | None = None) -> None:
        """Have containers wait in ImagePullBackOff: all regular ones, or any that has this image."""
        self._add_fault(pods, lambda target: PodFault("ImagePullFailure", target, image=image))

    def recover(self, target: _Target | None = None) -> None:
        """End the faults that were given this Pod, selection or Node; or, without one, all of this test's."""
        faults = self._faults
        if target is None:
            remaining = Faults(faults.owner)
        elif not isinstance(target, Selection) and _kind_of(target) == "Node":
            remaining = replace(faults, nodes=tuple(each for each in faults.nodes if each.name != _name_of(target)))
        else:
            pods, _ = self._resolve(target)
            remaining = replace(faults, pods=tuple(each for each in faults.pods if each.target != pods))
        if remaining == faults and target is not None:
            described = target if isinstance(target, Handle | Selection) else title_of(dict(target))
            raise ValueError(f"No fault was given for {described}. Pass what the fault was given, or nothing for all.")
        for node in faults.nodes:
            if node not in remaining.nodes:
                node_lifecycle.mark_ready(self._node(node.name))
        self._set_faults(remaining)

    def _add_fault(self, given: _Target, make: Callable[[PodTarget], PodFault]) -> None:
        target, pods = self._resolve(given)
        fault = make(target)
        for pod in pods:
            self._refuse_real(pod)
            if target.uid:
                _refuse_ended(pod)
        # Pods with that image may be yet to come, as in a rollout.
        is_for_later = fault.image and not target.uid
        if pods and not is_for_later and not any(map(fault.containers, pods)):
            kind = "init container" if fault.kind == "InitFailure" else "container"
            which = f" named {fault.container!r}" if fault.container else ""
            which += f" with the image {fault.image!r}" if fault.image else ""
            raise ValueError(f"{title_of(pods[0])} has no {kind}{which}.")
        self._set_faults(replace(self._faults, pods=(*self._faults.pods, fault)))

    def _resolve(self, given: _Target) -> tuple[PodTarget, list[Obj]]:
        """The target as the kubelet knows it, and the Pods that it has now."""
        if not isinstance(given, Selection):
            pod = self._pod(given).get()
            return PodTarget(pod["metadata"]["namespace"], uid=pod["metadata"]["uid"]), [pod]
        query = given._query
        if query.resource.kind != "Pod":
            raise TypeError(f"A selection for a fault must be of Pods, and this is of {given}.")
        if given._where or not query.namespace:
            raise ValueError("A selection for a fault must be in one namespace, and by labels: where= cannot be used.")
        return PodTarget(query.namespace, selector=query.labels), given.get()

    def _stop_node(self, name: str) -> None:
        node = self._node(name)
        node.get()
        if name not in self._names and self._beside_real:
            raise ClusterError(f"{node} was not added by this test, so it is left alone. Use kube_nodes.add().")
        if name not in self._names and self._shares_cluster:
            raise ClusterError(
                f"Other tests are using {node}. Use one from kube_nodes.add(), or mark this test kube_exclusive."
            )
        fault = NodeFault(name, list(self._scope.namespaces) if self._shares_cluster else None)
        self._set_faults(replace(self._faults, nodes=(*self._faults.nodes, fault)))
        node_lifecycle.mark_unreachable(node)

    def _set_faults(self, faults: Faults) -> None:
        if faults != self._faults:
            self._faults = faults
            if self._beside_real:
                self._beside_real.set_faults(faults)
            else:
                messages.send(self._api, "faults", faults.to_json())

    def _end(self, pod: _Object, phase: Literal["Succeeded", "Failed"]) -> None:
        def status(live: Obj) -> Obj | None:
            if live["status"]["phase"] == phase:
                return dict(live["status"])
            _refuse_ended(live)
            is_served = not self._beside_real or self._beside_real.serves(live)
            awaits_kubelet = is_served and live["status"]["phase"] == "Pending" and "startTime" not in live["status"]
            return None if awaits_kubelet else pod_status.ended(live, phase, datetime.now(UTC))

        self._write_status(pod, status)

    def _write_status(self, given: _Object, status_of: Callable[[Obj], Obj | None]) -> None:
        """Wait until the Pod is bound and `status_of` gives a status for it, then write that."""
        pod = self._pod(given)

        def try_to_write() -> bool:
            live = pod.get()
            self._refuse_real(live)
            if live["spec"].get("nodeName") and (status := status_of(live)):
                with ignoring("Conflict"):
                    return bool(write_status(self._api, live, status))
            return False

        if not holds_within(_DEADLINE, try_to_write):
            live = pod.get()
            if live["spec"].get("nodeName"):
                raise ClusterError(f"{pod} was not running within {_DEADLINE:g}s. Does it or its Node have a fault?")
            why = dig(find_condition(live, "PodScheduled"), "message", default="no scheduler has taken it up")
            raise ClusterError(f"{pod} was not bound to a Node within {_DEADLINE:g}s: {why}")

    def _refuse_real(self, pod: Obj) -> None:
        node = pod["spec"].get("nodeName")
        if self._beside_real and node and node not in self._names:
            raise ClusterError(
                f"{title_of(pod)} really runs, on {node}, so its status cannot be faked. "
                "Add a Node, and give the Pod `nodeSelector: kube_nodes.selector`."
            )

    def _pod(self, given: _Object) -> Handle:
        if (kind := _kind_of(given)) != "Pod":
            raise TypeError(f"This takes a Pod, not a {kind}.")
        namespace = given.namespace if isinstance(given, Handle) else given["metadata"]["namespace"]
        return Handle(self._api, self._api.resource("Pod", "v1"), namespace, _name_of(given))

    def _node(self, name: str) -> Handle:
        return Handle(self._api, self._api.resource("Node", "v1"), None, name)


def _kind_of(given: object) -> str:
    if isinstance(given, Handle):
        return given.kind
    if isinstance(given, Mapping) and "metadata" in given:
        return str(given.get("kind", "Pod"))
    raise TypeError(
        f"Expected one object or its handle, not a {type(given).__name__}. "
        'For a fault on the Pods that have some labels, give kube.all("Pod", labels=...).'
    )


def _name_of(given: _Object) -> str:
    return given.name if isinstance(given, Handle) else str(given["metadata"]["name"])


def _refuse_ended(pod: Obj) -> None:
    if pod_status.has_ended(pod):
        raise ClusterError(f"{title_of(pod)} has already {pod['status']['phase'].lower()}.")


def _check_exit_code(code: object, *, lowest: int) -> None:
    if type(code) is not int or not lowest <= code <= _HIGHEST_EXIT_CODE:
        raise ValueError(f"The exit code must be a whole number from {lowest} to {_HIGHEST_EXIT_CODE}, not {code!r}.")
