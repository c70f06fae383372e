"""Takes each Workload through all that needs no new quota: checks, admission, eviction and release."""

from kubeproof._formats.objects import Obj, find_condition, is_true
from kubeproof.controller._model.jobs import JOB_KINDS, controlling_job, has_stopped
from kubeproof.controller._model.kinds import LOCAL_QUEUE, WORKLOAD
from kubeproof.controller._model.meta import Key, key_of, name_of, uid_of
from kubeproof.controller._model.queues import local_queue_key
from kubeproof.controller._model.workloads import holds_quota
from kubeproof.controller._quota.lifecycle import advanced, is_waiting, kept_waiting
from kubeproof.controller._quota.resolver import QueueResolver
from kubeproof.controller._quota.usage import reserving_queue
from kubeproof.controller._runtime import Manager


class AdmissionReconciler:
    def __init__(self, manager: Manager, resolver: QueueResolver) -> None:
        self._manager, self._queues = manager, resolver.queues
        self._workloads, self._local_queues = manager.informer(WORKLOAD), manager.informer(LOCAL_QUEUE)
        self._jobs = {kind: manager.informer(kind) for kind in JOB_KINDS}
        index = self._workloads.index
        waiting_in = index(lambda workload: [local_queue_key(workload)] if is_waiting(workload) else [])
        reserved_in = index(lambda workload: [reserving_queue(workload)] if holds_quota(workload) else [])
        by_job = index(lambda workload: [job.uid] if (job := controlling_job(workload)) else [])

        loop = manager.loop("workloads", self._reconcile)
        loop.watch(self._workloads)
        loop.watch(self._local_queues, lambda queue: waiting_in.keys(key_of(queue)))
        loop.watch(self._queues, lambda queue: reserved_in.keys(name_of(queue)))
        for jobs in self._jobs.values():
            loop.watch(jobs, lambda job: by_job.keys(uid_of(job)))

    def _reconcile(self, key: Key) -> None:
        if workload := self._workloads.get(key):
            record_events(self._manager, workload, self._workloads.update(workload, self._next(workload)))

    def _next(self, workload: Obj) -> Obj:
        if not is_waiting(workload):
            queue = self._queues.named(reserving_queue(workload))
            return advanced(workload, queue, job_stopped=self._has_stopped(workload))
        if self._local_queues.get(local_queue := local_queue_key(workload)):
            return workload  # the scheduler handles it
        return kept_waiting(workload, "Inadmissible", f"LocalQueue {local_queue.name!r} does not exist")

    def _has_stopped(self, workload: Obj) -> bool:
        reference = controlling_job(workload)
        job = reference and self._jobs[reference.kind].get(reference.key)
        return not job or has_stopped(job)


def record_events(manager: Manager, before: Obj, after: Obj) -> None:
    """Record an Event for each transition that a write made."""
    for milestone in ("QuotaReserved", "Admitted", "Evicted"):
        if is_true(after, milestone) and not is_true(before, milestone):
            manager.events.normal(after, milestone, (find_condition(after, milestone) or {})["message"])
