"""The kinds that the controller works with."""

from typing import NamedTuple

KUEUE = "kueue.x-k8s.io"


class Kind(NamedTuple):
    name: str
    api_version: str
    #: Every tenant of a cluster sees the same objects of this kind, whatever its selector.
    shared: bool = False


NAMESPACE = Kind("Namespace", "v1")
NODE = Kind("Node", "v1", shared=True)
POD = Kind("Pod", "v1")
JOB = Kind("Job", "batch/v1")
PRIORITY_CLASS = Kind("PriorityClass", "scheduling.k8s.io/v1", shared=True)

JOB_SET = Kind("JobSet", "jobset.x-k8s.io/v1alpha2")
SLICE = Kind("Slice", "accelerator.gke.io/v1beta1")

ADMISSION_CHECK = Kind("AdmissionCheck", f"{KUEUE}/v1beta2")
CLUSTER_QUEUE = Kind("ClusterQueue", f"{KUEUE}/v1beta2")
LOCAL_QUEUE = Kind("LocalQueue", f"{KUEUE}/v1beta2")
RESOURCE_FLAVOR = Kind("ResourceFlavor", f"{KUEUE}/v1beta2")
TOPOLOGY = Kind("Topology", f"{KUEUE}/v1beta2")
WORKLOAD = Kind("Workload", f"{KUEUE}/v1beta2")
WORKLOAD_PRIORITY_CLASS = Kind("WorkloadPriorityClass", f"{KUEUE}/v1beta2")
