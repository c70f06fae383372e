"""Hands out quota: one ClusterQueue at a time, to its waiting Workloads in order."""

from kubeproof._formats.objects import Obj, dig
from kubeproof.controller._model.kinds import LOCAL_QUEUE, NAMESPACE, NODE, POD, WORKLOAD
from kubeproof.controller._model.meta import Key, key_of, name_of, namespace_of
from kubeproof.controller._model.pods import for_placement, node_usage
from kubeproof.controller._model.queues import cluster_queue_name, local_queue_key
from kubeproof.controller._model.workloads import holds_quota
from kubeproof.controller._quota.admission import blocks_the_queue, try_to_reserve
from kubeproof.controller._quota.fitting import Capacity
from kubeproof.controller._quota.lifecycle import is_waiting, kept_waiting, rank
from kubeproof.controller._quota.placement import Layout, Shape, lay_out
from kubeproof.controller._quota.reconciler import record_events
from kubeproof.controller._quota.reservations import Reservations
from kubeproof.controller._quota.resolver import QueueResolver
from kubeproof.controller._quota.usage import Usage, add, reserving_queue, usage_of
from kubeproof.controller._runtime import Manager


class Scheduler:
    def __init__(self, manager: Manager, resolver: QueueResolver) -> None:
        self._manager, self._resolver = manager, resolver
        workloads, pods = manager.informer(WORKLOAD), manager.informer(POD)
        self._local_queues, self._namespaces = manager.informer(LOCAL_QUEUE), manager.informer(NAMESPACE)
        self._nodes = manager.informer(NODE)
        self._reservations = Reservations(workloads)
        self._running = pods.totals(node_usage)
        self._feeding = self._local_queues.index(lambda queue: [cluster_queue_name(queue)])
        self._waiting = workloads.index(lambda workload: [local_queue_key(workload)] if is_waiting(workload) else [])
        self._layouts: dict[Shape, Layout] = {}
        self._node_changes = self._changes_laid_out = 0

        # One worker, because ClusterQueues share Nodes.
        self._loop = manager.loop("scheduler", self._reconcile, workers=1)
        resolver.wake(self._loop)
        self._loop.watch(workloads, self._awaited_by)
        self._loop.watch(self._local_queues, _fed_by)
        self._loop.watch(self._namespaces, self._fed_from)
        self._nodes.listen(self._on_node)
        workloads.listen(self._on_workload)
        pods.listen(self._on_pod)

    def _reconcile(self, key: Key) -> None:
        # Read once, and before the waiting: what comes free during a pass must not go to whoever happens to be next.
        used = self._reservations.snapshot()
        resolved = self._resolver.resolve(key.name)
        capacity = Capacity(resolved, used, self._running.snapshot(), self._layout) if resolved else None
        failures: list[Exception] = []
        blocked = False
        for workload, local_queue, namespace in self._candidates(key.name):
            add(used, self._reservations.unconfirmed_usage(workload), times=-1)
            try:
                wanted = try_to_reserve(workload, local_queue, namespace, capacity, blocked=blocked)
                blocked = blocked or blocks_the_queue(wanted, capacity)
                self._write(workload, wanted, used)
            except Exception as failure:  # one Workload's failure must not block the others
                failures.append(failure)
            add(used, self._reservations.unconfirmed_usage(workload))
        if failures:
            raise failures[0]

    def _write(self, workload: Obj, wanted: Obj, used: Usage) -> None:
        if wanted == workload and self._reservations.unconfirmed_usage(workload):
            # Only a new version proves that the earlier attempt will never commit.
            wanted = kept_waiting(workload, "Pending", "An attempt to reserve quota is withdrawn")
        written = self._reservations.write(workload, wanted)
        add(used, usage_of(written))
        record_events(self._manager, workload, written)

    def _candidates(self, cluster_queue: str) -> list[tuple[Obj, Obj, Obj]]:
        candidates = [
            (workload, local_queue, namespace)
            for local_queue in self._feeding.objects(cluster_queue)
            if (namespace := self._namespaces.named(namespace_of(local_queue)))
            for workload in self._waiting.objects(key_of(local_queue))
        ]
        return sorted(candidates, key=lambda candidate: rank(candidate[0]))

    def _layout(self, shape: Shape) -> Layout:
        if self._changes_laid_out != (changes := self._node_changes):
            self._layouts, self._changes_laid_out = {}, changes
        if shape not in self._layouts:
            self._layouts[shape] = lay_out(map(for_placement, self._nodes.all()), shape)
        return self._layouts[shape]

    def _awaited_by(self, workload: Obj) -> list[Key]:
        local_queue = self._local_queues.get(local_queue_key(workload))
        return _fed_by(local_queue) if local_queue and is_waiting(workload) else []

    def _fed_from(self, namespace: Obj) -> list[Key]:
        local_queues = self._local_queues.in_namespace.objects(name_of(namespace))
        return [key for local_queue in local_queues for key in _fed_by(local_queue)]

    def _on_workload(self, before: Obj | None, after: Obj | None) -> None:
        if before and holds_quota(before) and not (after and holds_quota(after) and _same_admission(before, after)):
            self._loop.add([Key(reserving_queue(before)), *self._resolver.queues_with_topology()])

    def _on_node(self, before: Obj | None, after: Obj | None) -> None:
        # Not every change: a layout costs a look at all Nodes, and in a large cluster one of them always changes.
        if not (before and after and for_placement(before) == for_placement(after)):
            self._node_changes += 1
            self._loop.add(self._resolver.queues_with_topology())

    def _on_pod(self, before: Obj | None, after: Obj | None) -> None:
        if before and node_usage(before) and not (after and node_usage(after)):
            self._loop.add(self._resolver.queues_with_topology())


def _fed_by(local_queue: Obj) -> list[Key]:
    return [Key(cluster_queue_name(local_queue))]


def _same_admission(one: Obj, other: Obj) -> bool:
    return bool(dig(one, "status", "admission") == dig(other, "status", "admission"))
