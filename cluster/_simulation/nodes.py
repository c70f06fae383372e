"""The simulated Nodes of one test."""

from collections.abc import Mapping
from typing import Any

from kubeproof._formats.objects import Obj, dig, find_condition, title_of
from kubeproof.cluster._cleanup.scope import Scope
from kubeproof.cluster._client import ignoring
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._kube.handles import Handle
from kubeproof.cluster._polling import holds_within
from kubeproof.cluster._simulation.beside_real_nodes import BesideRealNodes
from kubeproof.cluster._simulation.kubelet import ENDED, PodPhase, set_phase
from kubeproof.cluster._simulation.node_objects import ready_node

__tracebackhide__ = True

_OWNER_KEY = "kubeproof.test/simulated"
_DEADLINE = 30.0


class Nodes:
    """Adds Nodes that run nothing, and ends the Pods on them.

    `selector` is the label that each of these Nodes has. Beside real Nodes they are tainted, as `toleration` says.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope, self._api = scope, scope.admin
        self._names: set[str] = set()
        self.selector = {_OWNER_KEY: scope.prefix}
        self._taint = {"key": _OWNER_KEY, "value": scope.prefix, "effect": "NoSchedule"}
        self.toleration = self._taint | {"operator": "Equal"}
        self._keeper = BesideRealNodes(scope, self._names, self.toleration) if scope.access.has_real_nodes else None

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
            beside_real_nodes=bool(self._keeper),
        )
        if self._keeper:
            node["spec"] = {"taints": [self._taint]}
        created = self._scope.create(self._api, node)
        self._names.add(name)
        if self._keeper:
            self._keeper.adopt(created)
        return Handle(self._api, self._api.resource_of(node), None, name, written=True)

    def succeed(self, pod: Handle | Mapping[str, Any]) -> None:
        """Wait until the Pod is bound, then end its containers with status 0."""
        self._end(pod, "Succeeded")

    def fail(self, pod: Handle | Mapping[str, Any]) -> None:
        """Wait until the Pod is bound, then end its containers with status 1."""
        self._end(pod, "Failed")

    def _end(self, given: Handle | Mapping[str, Any], phase: PodPhase) -> None:
        obj = given.get() if isinstance(given, Handle) else dict(given)
        if obj.get("kind", "Pod") != "Pod":
            raise TypeError(f"Only a Pod can succeed or fail, and this is {title_of(obj)}.")
        pod = Handle(self._api, self._api.resource("Pod", "v1"), obj["metadata"]["namespace"], obj["metadata"]["name"])
        if not holds_within(_DEADLINE, lambda: self._try_to_end(pod.get(), phase)):
            why = dig(find_condition(pod.get(), "PodScheduled"), "message", default="no scheduler has taken it up")
            raise ClusterError(f"{pod} was not bound to a Node within {_DEADLINE:g}s: {why}")

    def _try_to_end(self, pod: Obj, phase: PodPhase) -> bool:
        node = pod["spec"].get("nodeName")
        if not node:
            return False
        if self._keeper and node not in self._names:
            raise ClusterError(
                f"{title_of(pod)} really runs, on {node}, so its end cannot be faked. "
                "Add a Node, and give the Pod `nodeSelector: kube_nodes.selector`."
            )
        if pod["status"]["phase"] in ENDED and pod["status"]["phase"] != phase:
            raise ClusterError(f"{title_of(pod)} has already {pod['status']['phase'].lower()}.")
        with ignoring("Conflict"):
            set_phase(self._api, pod, phase)
            return True
        return False
