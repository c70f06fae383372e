"""TPU jobs, the Nodes and queue that they need, and their Slices. The tests stand in for the TPU hardware."""

from dataclasses import dataclass

from kubeproof.cluster import Handle, Kube, Nodes, Selection
from kubeproof.matchers import eventually, have_len
from kubeproof.suites._jobs import JobBuilder, job_set, pod_template, queued
from kubeproof.suites._objects import Obj, annotated, annotations_of, set_condition
from kubeproof.suites._queues import (
    HOSTNAME,
    admission_check,
    cluster_queue,
    local_queue,
    resource_flavor,
    resource_group,
    topology,
)
from kubeproof.suites._workloads import adopting, pod_set_for, workload, workload_of

SLICE_CONTROLLER = "accelerator.gke.io/slice"
SLICE_FINALIZER = "accelerator.gke.io/slice"
OWNER_NAMESPACE = "accelerator.gke.io/owner-workload-namespace"
OWNER_NAME = "accelerator.gke.io/owner-workload-name"
OWNER_POD_SET = "accelerator.gke.io/owner-podset-name"

TPU = "google.com/tpu"
TPU7X = {"cloud.google.com/gke-tpu-accelerator": "tpu7x"}
SHAPE = "cloud.google.com/gke-tpu-slice-topology"
BLOCK = "cloud.google.com/gce-topology-block"
PARTITION = "cloud.google.com/gke-tpu-partition-4x4x4-id"
HEALTH = "cloud.google.com/gke-tpu-partition-4x4x4-state"
PARTITION_CHIPS = 64

_API_VERSION = "accelerator.gke.io/v1beta1"


def bare_tpu_template(shape: str | None = "4x4x4", *, chips: int = PARTITION_CHIPS, selects: bool = True) -> Obj:
    """A template as users write it, before the webhook adds to it."""
    template = pod_template(resources={"limits": {TPU: str(chips)}}, nodeSelector=TPU7X if selects else None)
    return annotated(template, {SHAPE: shape} if shape else {})


def placement(pods_per_partition: int) -> dict[str, str]:
    return {
        "kueue.x-k8s.io/podset-required-topology": BLOCK,
        "kueue.x-k8s.io/podset-slice-required-topology": PARTITION,
        "kueue.x-k8s.io/podset-slice-size": str(pods_per_partition),
    }


def tpu_template(shape: str | None = "4x4x4", *, chips: int = PARTITION_CHIPS, selects: bool = True) -> Obj:
    """A template that states its placement, and so needs no webhook."""
    return annotated(bare_tpu_template(shape, chips=chips, selects=selects), placement(PARTITION_CHIPS // chips))


def tpu_job(name: str, build: JobBuilder = job_set, **spec: int) -> Obj:
    """A job of one Pod for each replica, which fills a partition."""
    return build(name, tpu_template(), parallelism=1, **spec)


def tpu_pod_set(kube: Kube, obj: Obj) -> Obj:
    request = {"required": BLOCK, "podSetSliceRequiredTopology": PARTITION, "podSetSliceSize": 1}
    return pod_set_for(kube, obj, topologyRequest=request)


def slices_of(kube: Kube, owner: Handle) -> Selection:
    def annotated_with_this_workload(obj: Obj) -> bool:
        found = annotations_of(obj)
        return (found.get(OWNER_NAMESPACE), found.get(OWNER_NAME)) == (owner.namespace, owner.name)

    return kube.all("Slice", api_version=_API_VERSION, where=annotated_with_this_workload)


@dataclass(frozen=True)
class TpuJob:
    """A queued job and its Workload."""

    kube: Kube
    job: Handle
    workload: Handle

    @property
    def slices(self) -> Selection:
        return slices_of(self.kube, self.workload)

    def await_slices(self, count: int = 1) -> list[Handle]:
        try:
            found = eventually(self.slices).should(have_len(count))
        except AssertionError as failure:
            # The Workload's conditions and checks usually say why no Slice was made.
            status = self.workload.get().get("status", {})
            for entry in status.get("conditions", []) + status.get("admissionChecks", []):
                failure.add_note(f"{self.workload}, {entry.get('type') or entry['name']}: {entry['message']}")
            raise
        return [self.kube.ref("Slice", each["metadata"]["name"], api_version=_API_VERSION) for each in found]


class TpuPool:
    """The queue `team`, with the slice controller's check, over partitions that are added as needed."""

    def __init__(self, kube: Kube, nodes: Nodes) -> None:
        self._kube, self._nodes = kube, nodes
        self._partitions = 0
        name = kube.create(topology(kube.namespace, BLOCK, PARTITION, HOSTNAME)).name
        kube.create(resource_flavor(name, topologyName=name, nodeLabels=nodes.selector, tolerations=[nodes.toleration]))
        self.check = kube.create(admission_check(name, SLICE_CONTROLLER)).name
        self.quota = resource_group(name, {TPU: 100 * PARTITION_CHIPS})
        self.queue = kube.create(cluster_queue(name, self.quota, checks=[self.check]))
        kube.create(local_queue("team", name))

    def new_namespace(self, suffix: str | None = None) -> Kube:
        client = self._kube.new_namespace(suffix)
        client.create(local_queue("team", self.queue.name))
        return client

    def add_partitions(self, count: int = 1, *, nodes_each: int = 1) -> list[str]:
        added = [f"{self._kube.namespace}-{self._partitions + number}" for number in range(count)]
        self._partitions += count
        # Interleave the partitions, so that a controller cannot pass by grouping Nodes in name order.
        for partition in added * nodes_each:
            labels = TPU7X | {BLOCK: "only", PARTITION: partition, HEALTH: "HEALTHY"}
            self._nodes.add(labels=labels, capacity={TPU: PARTITION_CHIPS // nodes_each})
        return added

    def submit(self, obj: Obj, *, partitions: int = 1, client: Kube | None = None) -> TpuJob:
        """Add this many partitions, and queue the job."""
        client = client or self._kube
        self.add_partitions(partitions)
        owner = client.create(queued(obj))
        return TpuJob(client, owner, workload_of(client, owner))

    def submit_prebuilt(self, name: str, *, client: Kube | None = None) -> TpuJob:
        """Queue a JobSet with a prebuilt Workload of exactly this name. Such a Workload is not recreated if deleted."""
        client = client or self._kube
        wanted = adopting(queued(tpu_job(f"job-{self._partitions}")), name)
        self.add_partitions()
        prebuilt = client.create(workload(name, tpu_pod_set(client, wanted)))
        return TpuJob(client, client.create(wanted), prebuilt)


def activate(*slices: Handle, reason: str = "ACTIVE") -> None:
    for each in slices:
        set_condition(each, "Ready", "True", reason)


def revision_of(obj: Obj) -> int:
    """The etcd revision. It orders writes to Slices and Workloads, which two separate watches cannot do."""
    return int(obj["metadata"]["resourceVersion"])
