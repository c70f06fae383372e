"""A Workload finishes when its job ends or goes, and is then free to be deleted."""

from kubeproof._formats.objects import Obj
from kubeproof.controller._model.jobs import JOB_KINDS, controlling_job, outcome_of
from kubeproof.controller._model.kinds import WORKLOAD
from kubeproof.controller._model.meta import Key, controller_of, is_deleting, labels_of, uid_of, without_finalizer
from kubeproof.controller._model.workloads import is_finished
from kubeproof.controller._runtime import Manager
from kubeproof.controller._workload.decisions import IN_USE, JOB_UID, finished


class FinishReconciler:
    def __init__(self, manager: Manager) -> None:
        self._workloads = manager.informer(WORKLOAD)
        self._jobs = {kind: manager.informer(kind) for kind in JOB_KINDS}
        by_job = self._workloads.index(lambda workload: [job.uid] if (job := controlling_job(workload)) else [])

        loop = manager.loop("endings", self._reconcile)
        loop.watch(self._workloads)
        for jobs in self._jobs.values():
            loop.watch(jobs, lambda job: by_job.keys(uid_of(job)))

    def _reconcile(self, key: Key) -> None:
        if workload := self._workloads.get(key):
            settled = is_finished(workload) or not has_had_job(workload)
            self._workloads.update(workload, released(workload if settled else ended(workload, self._job_of(workload))))

    def _job_of(self, workload: Obj) -> Obj | None:
        if (reference := controlling_job(workload)) is None:
            return None
        jobs = self._jobs[reference.kind]
        job = jobs.get(reference.key)
        # The cache may not know the job yet, or not know yet that its deletion is what deletes the Workload.
        if job is None or uid_of(job) != reference.uid or is_deleting(workload):
            job = jobs.fetch(reference.key)
        return job if job and uid_of(job) == reference.uid else None


def has_had_job(workload: Obj) -> bool:
    """A job that is deleted without cascading takes its owner reference with it, but leaves its label."""
    orphaned = JOB_UID in labels_of(workload) and controller_of(workload) is None
    return orphaned or controlling_job(workload) is not None


def ended(workload: Obj, job: Obj | None) -> Obj:
    if job and (outcome := outcome_of(job)):
        return finished(workload, outcome, f"The job has {outcome.lower()}")
    if job is None or is_deleting(job):
        return finished(workload, "OwnerNotFound", "The job has been deleted")
    return workload


def released(workload: Obj) -> Obj:
    return without_finalizer(workload, IN_USE) if is_finished(workload) or is_deleting(workload) else workload
