"""The Pod that the API has for each local process. Its Deployment makes it, and it never really runs."""

import copy
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from kubeproof._formats.objects import Obj, dig, find_condition, title_of
from kubeproof.cluster import ClusterError, Nodes
from kubeproof.cluster._internal import (
    REQUEST_ERRORS,
    Api,
    ClusterAccess,
    Query,
    Scope,
    holds_within,
    ignoring,
    report_running,
)
from kubeproof.conformance._environment.deployments.workload import Workload

_STANDS_FOR = "kubeproof.test/local-process"
_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_NO_SCHEDULER = "kubeproof-none"
_DEADLINE = 60.0
# The Deployment may have been applied a moment before its ServiceAccount was in the admission plugin's cache.
_REFUSAL_PATIENCE = 5.0


class OwnPods:
    def __init__(self, access: ClusterAccess, api: Api, stack: ExitStack) -> None:
        self._access, self._api = access, api
        self._pods = api.resource("Pod", "v1")
        # After an upgrade, the older version's Pods may still be there.
        self._installation = secrets.token_hex(3)
        self._node = self._simulated_node(stack)

    def manifest_for(self, workload: Workload) -> Obj:
        """The Deployment, changed to have one Pod, which no kubelet will see."""
        manifest = copy.deepcopy(workload.manifest)
        manifest["spec"]["replicas"] = 1
        template = manifest["spec"]["template"]
        metadata = template["metadata"] = template.get("metadata") or {}
        metadata["annotations"] = (metadata.get("annotations") or {}) | {_STANDS_FOR: self._mark(workload)}
        # A claim would outlive the run, and on an existing cluster cost a real disk.
        for claim in manifest["spec"].pop("volumeClaimTemplates", None) or []:
            others = [it for it in template["spec"].get("volumes") or [] if it["name"] != claim["metadata"]["name"]]
            template["spec"]["volumes"] = [*others, {"name": claim["metadata"]["name"], "emptyDir": {}}]
        template["spec"].pop("nodeName", None)
        template["spec"] |= {"nodeName": self._node} if self._node else {"schedulerName": _NO_SCHEDULER}
        return manifest

    def await_pod(self, workload: Workload, *, other_than: str | None = None) -> Obj:
        """The workload's Pod, once it has an address. If a test has deleted it, that is its replacement."""
        pod: Obj = {}

        def has_pod() -> bool:
            pod.update(self._running_pod(workload, other_than) or {})
            return bool(pod)

        for _ in range(int(_DEADLINE / _REFUSAL_PATIENCE)):
            if holds_within(_REFUSAL_PATIENCE, has_pod):
                return pod
            if refusal := self._refusal(workload):
                raise ClusterError(f"{title_of(workload.manifest)} cannot create its Pod: {refusal}")
        raise ClusterError(f"{title_of(workload.manifest)} had no running Pod after {_DEADLINE:g}s.")

    @contextmanager
    def second_pod(self, workload: Workload) -> Iterator[Obj]:
        """Inside the block, the workload has two replicas. Gives the new Pod."""
        first = self.await_pod(workload)["metadata"]["name"]
        self._scale(workload, 2)
        try:
            pod = self.await_pod(workload, other_than=first)
            goes_first = {"metadata": {"annotations": {_DELETION_COST: "-1"}}}
            yield self._api.patch(self._pods, workload.namespace, pod["metadata"]["name"], goes_first)
        finally:
            with suppress(*REQUEST_ERRORS):  # the cluster may have crashed
                self._scale(workload, 1)
                holds_within(_DEADLINE, lambda: len(self._pods_of(workload)) < 2)

    def _scale(self, workload: Workload, replicas: int) -> None:
        address = self._api.resource_of(workload.manifest), workload.namespace, workload.manifest["metadata"]["name"]
        self._api.patch(*address, {"spec": {"replicas": replicas}}, subresource="scale")

    def _pods_of(self, workload: Workload) -> list[Obj]:
        return [
            pod
            for pod in self._api.list(Query(self._pods, workload.namespace)).items
            if dig(pod, "metadata", "annotations", _STANDS_FOR) == self._mark(workload)
            and "deletionTimestamp" not in pod["metadata"]
        ]

    def _running_pod(self, workload: Workload, other_than: str | None) -> Obj | None:
        for pod in self._pods_of(workload):
            if pod["metadata"]["name"] == other_than:
                continue
            if dig(pod, "status", "phase") == "Running" and dig(pod, "status", "podIP"):
                return pod
            if self._access.has_real_nodes:  # where no kubelet is simulated for the whole cluster
                with ignoring("Conflict", "NotFound"):
                    report_running(self._api, pod, pod_cidr=self._access.pod_cidr)
        return None

    def _refusal(self, workload: Workload) -> str | None:
        manifest = workload.manifest
        live = self._api.get(self._api.resource_of(manifest), workload.namespace, manifest["metadata"]["name"])
        if failure := find_condition(live, "ReplicaFailure"):
            return str(failure.get("message"))
        # A StatefulSet has no such condition.
        fields = f"involvedObject.uid={live['metadata']['uid']},reason=FailedCreate"
        events = self._api.list(Query(self._api.resource("Event", "v1"), workload.namespace, fields=fields)).items
        return events[-1].get("message") if events else None

    def _simulated_node(self, stack: ExitStack) -> str | None:
        """A Node would affect the whole of an existing cluster, so there the Pod stays unscheduled."""
        if not self._access.is_ours:
            return None
        if not self._access.has_real_nodes:
            nodes = self._api.list(Query(self._api.resource("Node", "v1"))).items
            return str(min(nodes, key=lambda node: node["metadata"]["creationTimestamp"])["metadata"]["name"])
        scope = Scope(self._access, self._api, "kubeproof-deployments")
        stack.callback(partial(scope.close, patience=0))
        return Nodes(scope).add().name

    def _mark(self, workload: Workload) -> str:
        return f"{self._access.run_id}-{self._installation}/{workload.settings.name}"
