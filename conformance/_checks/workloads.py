"""The Pods and PersistentVolumeClaims that Kubernetes makes of an instance's children."""

import re
from collections.abc import Iterable

from kubeproof._formats.objects import Obj, dig, is_true
from kubeproof.conformance._checks.keys import CLAIM, POD, STATEFUL_SET, GroupKind, Key
from kubeproof.conformance._checks.objects import Objects

_DAEMON_SET = GroupKind("apps", "DaemonSet")
_JOB, _EVENT = GroupKind("batch", "Job"), GroupKind("", "Event")
_WORKLOADS = (GroupKind("apps", "Deployment"), STATEFUL_SET, _DAEMON_SET)
_CONTAINER_FIELDS = ("name", "image", "command", "args", "env", "resources")


def is_workload(key: Key) -> bool:
    return key.kind in _WORKLOADS


def is_rolled_out(workload: Obj) -> bool:
    """Where the strategy leaves old Pods to the controller, they need only be Ready."""
    spec, status = workload["spec"], workload.get("status", {})
    if GroupKind.of(workload) == _DAEMON_SET:
        wanted, names = status.get("desiredNumberScheduled"), ["numberReady", "updatedNumberScheduled"]
    else:
        wanted, names = spec["replicas"], ["replicas", "readyReplicas", "updatedReplicas"]
    strategy = spec.get("updateStrategy", {})
    if spec.get("paused") or strategy.get("type") == "OnDelete" or dig(strategy, "rollingUpdate", "partition"):
        names.pop()
    is_observed = status.get("observedGeneration") == workload["metadata"]["generation"]
    return is_observed and all(status.get(name, 0) == wanted for name in names)


def pods_of(workloads: list[Obj], objects: Objects) -> list[tuple[Obj, Obj]]:
    """Each Pod with its workload. They are matched by label, since a workload may have adopted them."""
    pods = {it: objects.list(POD, "v1", it) for it in {each["metadata"]["namespace"] for each in workloads}}
    return [
        (pod, workload)
        for workload in workloads
        for pod in pods[workload["metadata"]["namespace"]]
        if _is_selected(pod, workload) and not _is_deleted(pod)
    ]


def claims_of(children: Iterable[Key], objects: Objects) -> list[Obj]:
    """They are matched by name, since they outlive their StatefulSet."""
    sets = [key for key in children if key.kind == STATEFUL_SET]
    return [
        claim
        for namespace in {key.namespace for key in sets}
        for claim in objects.list(CLAIM, "v1", namespace)
        if not _is_deleted(claim)
        and any(re.fullmatch(rf".+-{re.escape(key.name)}-\d+", claim["metadata"]["name"]) for key in sets)
    ]


def outdated_unready_pods(workloads: list[Obj], objects: Objects) -> list[Obj]:
    """A StatefulSet's rolling update waits for these for ever, and Kubernetes' manual says to delete them."""
    return [
        pod
        for pod, workload in pods_of(workloads, objects)
        if GroupKind.of(workload) == STATEFUL_SET
        and workload["metadata"]["uid"] in (it["uid"] for it in dig(pod, "metadata", "ownerReferences", default=[]))
        and dig(workload, "spec", "updateStrategy", "type") == "RollingUpdate"
        and dig(workload, "status", "observedGeneration") == workload["metadata"]["generation"]
        and dig(pod, "metadata", "labels", "controller-revision-hash") != dig(workload, "status", "updateRevision")
        and not is_true(pod, "Ready")
    ]


def jobs_held_up_by_webhooks(children: Iterable[Key], objects: Objects) -> list[Key]:
    """The Jobs whose Pods could not be created at first, because a webhook did not answer."""
    return [
        job
        for job in children
        if job.kind == _JOB
        and any(
            event["involvedObject"].get("name") == job.name and "failed calling webhook" in event.get("message", "")
            for event in objects.list(_EVENT, "v1", job.namespace)
        )
    ]


def reduced_pod(pod: Obj, workload: Obj) -> Obj:
    """Only what its workload decides. A StatefulSet alone gives its Pods names that last."""
    key = Key.of(workload)
    name = pod["metadata"]["name"] if key.kind == STATEFUL_SET else f"{key.name}-*"
    containers = [{name: each.get(name) for name in _CONTAINER_FIELDS} for each in pod["spec"]["containers"]]
    return _reduced(pod, name, {"containers": containers})


def reduced_claim(claim: Obj) -> Obj:
    spec = {name: claim["spec"].get(name) for name in ("resources", "storageClassName", "accessModes")}
    return _reduced(claim, claim["metadata"]["name"], spec)


def _reduced(obj: Obj, name: str, spec: Obj) -> Obj:
    metadata = {"name": name, "namespace": obj["metadata"]["namespace"]}
    return {"apiVersion": "v1", "kind": obj["kind"], "metadata": metadata, "spec": spec}


def _is_selected(pod: Obj, workload: Obj) -> bool:
    labels = dig(workload, "spec", "selector", "matchLabels") or dig(workload, "spec", "template", "metadata", "labels")
    has_labels = (labels or {}).items() <= dig(pod, "metadata", "labels", default={}).items()
    return bool(has_labels and pod["metadata"]["name"].startswith(workload["metadata"]["name"][:50]))


def _is_deleted(obj: Obj) -> bool:
    return "deletionTimestamp" in obj["metadata"]
