"""How Workloads, LocalQueues and ClusterQueues refer to one another."""

from kubeproof._formats.objects import Obj, dig
from kubeproof.controller._model.meta import Key, namespace_of


def local_queue_key(workload: Obj) -> Key:
    return Key(dig(workload, "spec", "queueName", default=""), namespace_of(workload))


def cluster_queue_name(local_queue: Obj) -> str:
    return str(dig(local_queue, "spec", "clusterQueue", default=""))


def is_stopped(queue: Obj) -> bool:
    return bool(dig(queue, "spec", "stopPolicy", default="None") != "None")
