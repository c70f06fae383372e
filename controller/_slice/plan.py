"""Which Slices a Workload should have."""

from collections.abc import Callable, Iterator, Mapping

from kubeproof._formats.names import with_digest
from kubeproof._formats.objects import Obj, dig, is_true
from kubeproof.controller._model.jobs import controlling_job
from kubeproof.controller._model.meta import Key, annotations_of, is_deleting, key_of, labels_of, name_of
from kubeproof.controller._model.workloads import assigned_hosts, assignments_of, holds_quota, is_active, pod_sets_of
from kubeproof.controller._slice import tpu

MAX_SLICE_NAME = 49

OWNER_NAMESPACE = "accelerator.gke.io/owner-workload-namespace"
OWNER_NAME = "accelerator.gke.io/owner-workload-name"
OWNER_POD_SET = "accelerator.gke.io/owner-podset-name"


def slice_name(workload: Key, pod_set: str, index: int) -> str:
    """Name a Slice so that no two Workloads in the cluster can share it."""
    # The readable part alone is ambiguous: "a-b" + "c" and "a" + "b-c" join alike.
    parts = (workload.namespace, workload.name, pod_set, str(index))
    return with_digest("-".join(parts), of=parts, limit=MAX_SLICE_NAME)


def owner_of(slice_: Obj) -> list[Key]:
    annotations = annotations_of(slice_)
    name, namespace = annotations.get(OWNER_NAME), annotations.get(OWNER_NAMESPACE)
    return [Key(name, namespace)] if name and namespace else []


def is_entitled(workload: Obj, check: Obj) -> bool:
    """Whether the Workload may have Slices now."""
    return (
        holds_quota(workload)
        and is_active(workload)
        and controlling_job(workload) is not None
        and not (is_deleting(workload) or is_true(workload, "Evicted"))
        and check["state"] in ("Pending", "Ready")
    )


def possible_names(workload: Obj) -> list[str]:
    """The names that its Slices have had, known even when its admission is gone."""
    return [
        slice_name(key_of(workload), pod_set["name"], index)
        for pod_set, _ in _asking(workload)
        for index in range(_replicas(pod_set))
    ]


def wanted_slices(workload: Obj, node_at: Callable[[str], Obj | None]) -> list[Obj]:
    """One for each replica of each eligible pod set. Where the Nodes do not add up, `partitionIds` is empty."""
    slices = []
    for pod_set, topology in _asking(workload):
        nodes = [node_at(hostname) for hostname in assigned_hosts(assignments_of(workload).get(pod_set["name"], {}))]
        partitions = list(dict.fromkeys(labels_of(node or {}).get(tpu.PARTITION_LABEL) for node in nodes))
        if all(nodes) and not any(partitions):
            continue
        each = tpu.partitions_in(topology)
        if not all(partitions) or len(partitions) != each * _replicas(pod_set):
            partitions = []
        for index in range(_replicas(pod_set)):
            spec = {"type": tpu.ACCELERATOR, "topology": topology, "partitionIds": partitions[index * each :][:each]}
            slices.append({"metadata": _metadata(key_of(workload), pod_set["name"], index), "spec": spec})
    return slices


def is_buildable(wanted: Obj) -> bool:
    return bool(wanted["spec"]["partitionIds"])


def leftovers(slices: Mapping[str, Obj], wanted: list[Obj]) -> list[Obj]:
    """The Slices that were made for another admission, or for an earlier Workload of the same name."""
    by_name = {name_of(slice_): slice_ for slice_ in wanted}
    return [
        slice_
        for name, slice_ in slices.items()
        if name not in by_name or (is_buildable(by_name[name]) and by_name[name]["spec"] != slice_["spec"])
    ]


def _asking(workload: Obj) -> Iterator[tuple[Obj, str]]:
    for pod_set in pod_sets_of(workload):
        topology = tpu.wanted_topology(pod_set["template"])
        if topology and tpu.partitions_in(topology) and "topologyRequest" in pod_set:
            yield pod_set, topology


def _replicas(pod_set: Obj) -> int:
    # A replica has at least one Pod.
    return int(min(dig(pod_set, "topologyRequest", "subGroupCount", default=1), pod_set["count"]))


def _metadata(workload: Key, pod_set: str, index: int) -> Obj:
    annotations = {OWNER_NAMESPACE: workload.namespace, OWNER_NAME: workload.name, OWNER_POD_SET: pod_set}
    return {"name": slice_name(workload, pod_set, index), "annotations": annotations}
