"""What simulated Nodes need on a cluster that also has real ones."""

import threading
from contextlib import ExitStack, suppress
from datetime import UTC, datetime

from kubeproof._formats.objects import Obj, dig, find_condition
from kubeproof.cluster._cleanup.scope import Scope
from kubeproof.cluster._client import REQUEST_ERRORS, Listing, Query, Reflector, ignoring
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._polling import holds_within
from kubeproof.cluster._simulation.faults import Faults
from kubeproof.cluster._simulation.kubelet import Kubelet

_HEARTBEAT = 10.0
_LEASE_SECONDS = 40
_UNTAINT_DEADLINE = 30.0
_NOT_READY = "node.kubernetes.io/not-ready"


class BesideRealNodes:
    """Renews the Nodes' Leases, runs their kubelet, and gives their toleration to this test's Pods alone."""

    def __init__(self, scope: Scope, names: set[str], toleration: Obj) -> None:
        self._scope, self._api, self._names, self._toleration = scope, scope.admin, names, toleration
        self._nodes: list[Obj] = []
        self._pods = self._api.resource("Pod", "v1")
        self._stopped = threading.Event()
        self._not_ready: set[str] = set()
        self._renewer = threading.Thread(target=self._renew_leases, name="node leases", daemon=True)
        self._running = ExitStack()
        self._kubelet = Kubelet(self._api, owns=names.__contains__, fakes=self.serves)
        self._kubelet.configure(completes_jobs="jobs" in scope.access.simulations, pod_cidr=scope.access.pod_cidr)
        self._running.enter_context(self._kubelet)
        unbound = Query(self._pods, fields="spec.nodeName=")
        self._reflector = Reflector(
            self._api, unbound, on_list=self._admit_all, on_event=lambda _, pod: self._admit(pod)
        )
        self._renewer.start()
        self._reflector.start()
        scope.on_close(self._stop)

    def adopt(self, node: Obj) -> None:
        self._nodes.append(node)
        self._renew(node)
        if not holds_within(_UNTAINT_DEADLINE, lambda: self._takes_pods(node)):
            raise ClusterError(f"The Node {node['metadata']['name']} kept the taint {_NOT_READY}.")

    def serves(self, pod: Obj) -> bool:
        return pod["metadata"]["namespace"] in self._scope.namespaces

    def set_faults(self, faults: Faults) -> None:
        stopped = {node.name for node in faults.nodes}
        recovered, self._not_ready = self._not_ready - stopped, stopped
        for node in self._nodes:
            if node["metadata"]["name"] in recovered:
                self._renew(node)
        self._kubelet.set_faults(faults)

    def _takes_pods(self, node: Obj) -> bool:
        live = self._api.get(self._api.resource_of(node), None, node["metadata"]["name"])
        return all(taint["key"] != _NOT_READY for taint in dig(live, "spec", "taints", default=[]))

    def _admit_all(self, listing: Listing) -> None:
        for pod in listing.items:
            self._admit(pod)

    def _admit(self, pod: Obj) -> None:
        """Only a Pod that no real Node would take gets the toleration."""
        tolerations, metadata = pod["spec"].get("tolerations", []), pod["metadata"]
        is_refused = dig(find_condition(pod, "PodScheduled"), "reason") == "Unschedulable"
        if is_refused and self.serves(pod) and self._toleration not in tolerations:
            patch = {"spec": {"tolerations": [*tolerations, self._toleration]}}
            with suppress(*REQUEST_ERRORS):
                self._api.patch(self._pods, metadata["namespace"], metadata["name"], patch)

    def _renew_leases(self) -> None:
        while not self._stopped.wait(_HEARTBEAT):
            for node in self._nodes:
                if node["metadata"]["name"] not in self._not_ready:
                    with suppress(*REQUEST_ERRORS):
                        self._renew(node)

    def _renew(self, node: Obj) -> None:
        name = node["metadata"]["name"]
        metadata = {
            "name": name,
            "namespace": "kube-node-lease",
            "labels": self._scope.access.run_labels,
            "ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"]}],
        }
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": name, "leaseDurationSeconds": _LEASE_SECONDS, "renewTime": now}
        self._api.apply({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec})

    def _stop(self) -> None:
        self._stopped.set()
        self._reflector.stop()
        self._running.close()
        self._renewer.join()
        # With their Nodes gone, nothing would finish deleting these Pods for a minute.
        for pod in self._api.list(Query(self._pods)).items if self._names else []:
            metadata = pod["metadata"]
            if pod["spec"].get("nodeName") in self._names and self.serves(pod):
                with ignoring("NotFound", "Conflict"):
                    self._api.delete(self._pods, metadata["namespace"], metadata["name"], uid=metadata["uid"], grace=0)
