"""Deciding whether a waiting Workload gets quota."""

from kubeproof._formats.objects import Obj, dig
from kubeproof.controller._model.meta import labels_of, reason_of
from kubeproof.controller._model.queues import cluster_queue_name, is_stopped
from kubeproof.controller._model.selectors import selects
from kubeproof.controller._quota.cluster_queues import why_inactive
from kubeproof.controller._quota.fitting import Capacity, NoFit, fit
from kubeproof.controller._quota.lifecycle import kept_waiting, reserved, with_checks


def try_to_reserve(workload: Obj, local_queue: Obj, namespace: Obj, capacity: Capacity | None, *, blocked: bool) -> Obj:
    """The waiting Workload with its reservation, or with the reason why it has none."""
    name = cluster_queue_name(local_queue)
    if capacity is None:
        return kept_waiting(workload, "Inadmissible", f"ClusterQueue {name!r} does not exist")
    queue = capacity.resolved.queue
    if why_inactive(capacity.resolved):
        return kept_waiting(workload, "Inadmissible", f"ClusterQueue {name!r} is inactive")
    if is_stopped(local_queue):
        return kept_waiting(workload, "Inadmissible", "The LocalQueue is stopped")
    if not selects(dig(queue, "spec", "namespaceSelector"), labels_of(namespace)):
        return kept_waiting(workload, "Inadmissible", f"ClusterQueue {name!r} does not select this namespace")
    try:
        if blocked:
            raise NoFit("A Workload ahead of it does not fit")
        return reserved(workload, fit(workload, capacity), queue)
    except NoFit as reason:
        return kept_waiting(with_checks(workload, queue), "Pending", str(reason))
    except ValueError as error:
        return kept_waiting(workload, "Inadmissible", str(error))


def blocks_the_queue(judged: Obj, capacity: Capacity | None) -> bool:
    strict = capacity is not None and dig(capacity.resolved.queue, "spec", "queueingStrategy") == "StrictFIFO"
    return strict and reason_of(judged, "QuotaReserved") == "Pending"
