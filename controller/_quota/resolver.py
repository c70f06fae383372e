"""Looks up the objects that each ClusterQueue names, and maintains its `Active` condition."""

from kubeproof.controller._model.kinds import ADMISSION_CHECK, CLUSTER_QUEUE, RESOURCE_FLAVOR, TOPOLOGY
from kubeproof.controller._model.meta import Key, name_of
from kubeproof.controller._quota.cluster_queues import (
    ResolvedQueue,
    check_names,
    flavor_names,
    topology_name,
    with_activity,
)
from kubeproof.controller._runtime import Loop, Manager


class QueueResolver:
    def __init__(self, manager: Manager) -> None:
        self.queues = manager.informer(CLUSTER_QUEUE)
        self._flavors = manager.informer(RESOURCE_FLAVOR)
        self._topologies = manager.informer(TOPOLOGY)
        self._checks = manager.informer(ADMISSION_CHECK)
        self._by_flavor = self.queues.index(flavor_names)
        self._by_check = self.queues.index(check_names)
        self._flavors_by_topology = self._flavors.index(lambda flavor: filter(None, [topology_name(flavor)]))
        self.wake(manager.loop("cluster-queues", self._reconcile))

    def resolve(self, name: str) -> ResolvedQueue | None:
        if (queue := self.queues.named(name)) is None:
            return None
        flavors = {name: self._flavors.named(name) for name in flavor_names(queue)}
        topologies = {name: self._topologies.named(name) for name in map(topology_name, flavors.values()) if name}
        return ResolvedQueue(
            queue, flavors, topologies, {name: self._checks.named(name) for name in check_names(queue)}
        )

    def wake(self, loop: Loop) -> None:
        """Have a loop look at a ClusterQueue whenever it, or an object that it names, may have changed."""
        loop.watch(self.queues)
        loop.watch(self._flavors, lambda flavor: self._by_flavor.keys(name_of(flavor)))
        loop.watch(self._checks, lambda check: self._by_check.keys(name_of(check)))
        loop.watch(self._topologies, lambda topology: self._using(name_of(topology)))

    def queues_with_topology(self) -> list[Key]:
        return [key for topology in self._topologies.all() for key in self._using(name_of(topology))]

    def _using(self, topology: str) -> list[Key]:
        return [key for flavor in self._flavors_by_topology.keys(topology) for key in self._by_flavor.keys(flavor.name)]

    def _reconcile(self, key: Key) -> None:
        if resolved := self.resolve(key.name):
            self.queues.update(resolved.queue, with_activity(resolved))
