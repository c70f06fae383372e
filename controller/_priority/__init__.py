"""PRIO: the priority that a job's Workload is made with, and how it follows its WorkloadPriorityClass."""

from kubeproof._formats.objects import Obj
from kubeproof.controller._model.kinds import PRIORITY_CLASS, WORKLOAD, WORKLOAD_PRIORITY_CLASS
from kubeproof.controller._model.meta import Key, name_of
from kubeproof.controller._priority.resolution import class_named_by, followed_class, following, priority_fields
from kubeproof.controller._runtime import Informer, Loop, Manager


def install(manager: Manager) -> "Priorities":
    workloads, classes = manager.informer(WORKLOAD), manager.informer(WORKLOAD_PRIORITY_CLASS)
    by_class = workloads.index(lambda workload: filter(None, [followed_class(workload)]))

    def reconcile(key: Key) -> None:
        if (workload := workloads.get(key)) and (priority_class := classes.named(followed_class(workload))):
            workloads.update(workload, following(workload, priority_class))

    loop = manager.loop("priorities", reconcile)
    loop.watch(workloads)
    loop.watch(classes, lambda priority_class: by_class.keys(name_of(priority_class)))
    return Priorities(manager)


class Priorities:
    def __init__(self, manager: Manager) -> None:
        self._events = manager.events
        self._classes = {kind: manager.informer(kind) for kind in (PRIORITY_CLASS, WORKLOAD_PRIORITY_CLASS)}

    def resolve(self, job: Obj) -> Obj | None:
        kind, name = class_named_by(job)
        # A priority is set only once, so ask the server: the cache may not have seen a new default yet.
        fields = priority_fields(name, self._classes[kind].fetch_all())
        if fields is None:
            self._events.warning(job, "PriorityClassNotFound", f"{kind.name} {name!r} does not exist")
        return fields

    def wake(self, loop: Loop, jobs: Informer) -> None:
        by_class = jobs.index(lambda job: [class_named_by(job)[1]])
        for classes in self._classes.values():
            loop.watch(classes, lambda priority_class: by_class.keys(name_of(priority_class)))
