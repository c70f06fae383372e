"""From a job to its Workload, and from the Workload's admission back to the job."""

from typing import Protocol

from kubeproof._formats.objects import Obj
from kubeproof.cluster._client import ApiError
from kubeproof.controller._model.jobs import asks_for_queue, controlling_job, outcome_of
from kubeproof.controller._model.kinds import JOB_SET, WORKLOAD, Kind
from kubeproof.controller._model.meta import Key, is_deleting, key_of, name_of, uid_of, version_of
from kubeproof.controller._model.workloads import is_finished
from kubeproof.controller._runtime import Informer, Loop, Manager
from kubeproof.controller._workload import decisions


class Priorities(Protocol):
    def resolve(self, job: Obj) -> Obj | None:
        """The priority fields of the job's Workload, or None if the job has to wait for its class."""

    def wake(self, loop: Loop, jobs: Informer) -> None:
        """Have the loop look at a job again when its class appears."""


class JobReconciler:
    def __init__(self, manager: Manager, kind: Kind, priorities: Priorities | None) -> None:
        self._events, self._priorities = manager.events, priorities
        self._jobs, self._job_sets = manager.informer(kind), manager.informer(JOB_SET)
        self._workloads = manager.informer(WORKLOAD)
        by_workload = self._jobs.index(lambda job: [decisions.workload_key(job)] if asks_for_queue(job) else [])
        by_parent = self._jobs.index(lambda job: [parent.uid] if (parent := controlling_job(job)) else [])

        loop = manager.loop(self._jobs.resource.plural, self._reconcile)
        loop.watch(self._jobs)
        loop.watch(self._workloads, lambda workload: by_workload.keys(key_of(workload)))
        loop.watch(self._job_sets, lambda job_set: by_parent.keys(uid_of(job_set)))
        if priorities:
            priorities.wake(loop, self._jobs)
        manager.webhooks.on_create(kind, self._suspend_at_birth)

    def _suspend_at_birth(self, job: Obj) -> Obj:
        return decisions.with_suspend(job, True) if self._is_queued(job) else job

    def _is_queued(self, job: Obj) -> bool:
        """The child Jobs of a queued JobSet are covered by their parent's Workload."""
        if (reference := controlling_job(job)) and reference.kind == JOB_SET:
            parent = self._job_sets.get(reference.key)
            if parent is None or asks_for_queue(parent):
                return False
        return asks_for_queue(job)

    def _reconcile(self, key: Key) -> None:
        job = self._jobs.get(key)
        if job is None or is_deleting(job) or outcome_of(job) or not self._is_queued(job):
            return
        workload = self._workloads.get(decisions.workload_key(job))
        try:
            if workload is None:
                self._create_workload(self._run_or_suspend(job, None))
            else:
                self._run_or_suspend(job, self._align(workload, job))
        except ValueError as error:
            self._events.warning(self._run_or_suspend(job, None), "InvalidJob", str(error))

    def _create_workload(self, job: Obj) -> None:
        if decisions.prebuilt_name(job):
            return
        # The Workload may be missing because the job has been deleted, and the cache has not seen that yet.
        current = self._jobs.fetch(key_of(job))
        if current is None or version_of(current) != version_of(job):
            return
        priority = self._priorities.resolve(job) if self._priorities else {}
        if priority is None:
            return
        try:
            workload = self._workloads.create(decisions.new_workload(job, priority))
        except ApiError as error:
            if error.reason in ("Invalid", "Forbidden"):
                self._events.warning(job, "FailedCreate", error.message)
            raise
        self._events.normal(job, "CreatedWorkload", f"Created Workload {name_of(workload)}")

    def _align(self, workload: Obj, job: Obj) -> Obj | None:
        """Bring the Workload in line with the job. One that cannot be changed to match is finished or replaced."""
        if is_deleting(workload) or is_finished(workload) or decisions.belongs_to_another(workload, job):
            return workload
        if decisions.prebuilt_name(job):
            workload = self._workloads.update(workload, decisions.adopted(workload, job))
            if decisions.is_in_sync(workload, job):
                return workload
            return self._workloads.update(
                workload, decisions.finished(workload, "OutOfSync", "It differs from its job")
            )
        if decisions.is_in_sync(workload, job):
            return self._workloads.update(workload, decisions.in_queue_of(job, workload))
        self._workloads.delete(workload)  # its successor will queue for what the job asks now
        return None

    def _run_or_suspend(self, job: Obj, workload: Obj | None) -> Obj:
        runs = decisions.may_run(job, workload)
        wanted = decisions.with_suspend(job, not runs)
        if wanted == job:
            return job
        job = self._jobs.update(job, wanted)
        if runs:
            self._events.normal(job, "Started", "Its Workload is admitted")
        else:
            self._events.normal(job, "Stopped", "It has no admitted Workload")
        return job
