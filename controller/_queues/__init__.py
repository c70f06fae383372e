"""QUEUE: a LocalQueue shows whether its ClusterQueue is active. The feature's other rules are in the CRDs.

This is the smallest feature, and the one to read first: what to watch, one decision, one write.
"""

from kubeproof._formats.objects import Obj, is_true
from kubeproof.controller._model.kinds import CLUSTER_QUEUE, LOCAL_QUEUE
from kubeproof.controller._model.meta import Key, name_of, with_active
from kubeproof.controller._model.queues import cluster_queue_name, is_stopped
from kubeproof.controller._runtime import Manager


def install(manager: Manager) -> None:
    local_queues, cluster_queues = manager.informer(LOCAL_QUEUE), manager.informer(CLUSTER_QUEUE)
    by_cluster_queue = local_queues.index(lambda queue: [cluster_queue_name(queue)])

    def reconcile(key: Key) -> None:
        if queue := local_queues.get(key):
            local_queues.update(queue, with_activity(queue, cluster_queues.named(cluster_queue_name(queue))))

    loop = manager.loop("local-queues", reconcile)
    loop.watch(local_queues)
    loop.watch(cluster_queues, lambda cluster_queue: by_cluster_queue.keys(name_of(cluster_queue)))


def with_activity(queue: Obj, cluster_queue: Obj | None) -> Obj:
    name = cluster_queue_name(queue)
    if is_stopped(queue):
        return with_active(queue, False, "Stopped", "The LocalQueue is stopped")
    if cluster_queue is None:
        return with_active(queue, False, "ClusterQueueDoesNotExist", f"ClusterQueue {name!r} does not exist")
    if not is_true(cluster_queue, "Active"):
        return with_active(queue, False, "ClusterQueueIsInactive", f"ClusterQueue {name!r} is inactive")
    return with_active(queue, True, "Ready", "Takes new Workloads")
