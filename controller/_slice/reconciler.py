"""Creates a Workload's Slices, reports on them, and deletes them."""

import time

from kubeproof._formats.objects import Obj, is_true
from kubeproof.cluster._client import ApiError
from kubeproof.controller._model.jobs import JOB_KINDS, controlling_job
from kubeproof.controller._model.kinds import ADMISSION_CHECK, JOB, JOB_SET, NODE, POD, SLICE, WORKLOAD, Kind
from kubeproof.controller._model.meta import (
    Key,
    finalizers_of,
    is_deleting,
    key_of,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
    with_finalizer,
    without_finalizer,
)
from kubeproof.controller._model.pods import has_ended, hostname_of
from kubeproof.controller._model.workloads import SLICE_FINALIZER, assigned_hosts, assignments_of, checks_of, with_check
from kubeproof.controller._runtime import Manager
from kubeproof.controller._slice import plan, readiness

_JOB_NAME_LABELS = {JOB: "batch.kubernetes.io/job-name", JOB_SET: "jobset.sigs.k8s.io/jobset-name"}


class SliceReconciler:
    def __init__(self, manager: Manager, activation_timeout: float) -> None:
        self._events, self._activation_timeout = manager.events, activation_timeout
        self._workloads, self._slices = manager.informer(WORKLOAD), manager.informer(SLICE)
        self._checks = manager.informer(ADMISSION_CHECK)
        self._jobs = {kind: manager.informer(kind) for kind in JOB_KINDS}
        nodes, pods = manager.informer(NODE), manager.informer(POD)
        self._slices_of = self._slices.index(plan.owner_of)
        self._nodes_at = nodes.index(lambda node: [hostname_of(node)])
        self._live_pods_of = pods.index(_jobs_kept_busy_by)
        by_check, by_host = self._workloads.index(checks_of), self._workloads.index(_hosts_of)
        by_job = self._workloads.index(
            lambda workload: [(job.kind, job.key)] if (job := controlling_job(workload)) else []
        )

        loop = manager.loop("slices", self._reconcile, workers=4)
        loop.watch(self._workloads)
        loop.watch(self._slices, plan.owner_of)
        loop.watch(self._checks, lambda check: by_check.keys(name_of(check)))
        loop.watch(nodes, lambda node: by_host.keys(hostname_of(node)))
        loop.watch(pods, lambda pod: [key for job in _jobs_kept_busy_by(pod) for key in by_job.keys(job)])
        for jobs in self._jobs.values():
            loop.watch(jobs, lambda job: [key for kind in JOB_KINDS for key in by_job.keys((kind, key_of(job)))])

    def _reconcile(self, key: Key) -> float | None:
        slices = {name_of(slice_): slice_ for slice_ in self._slices_of.objects(key)}
        workload = self._workloads.get(key)
        if workload is None:
            # Somebody has taken the finalizer off by force, or the cache is behind.
            if slices and self._workloads.fetch(key) is None:
                self._delete(*slices.values())
            return None
        check = self._check_of(workload)
        if check and plan.is_entitled(workload, check) and (wanted := plan.wanted_slices(workload, self._node_at)):
            return self._provide(workload, check, wanted, slices)
        self._take_down(workload, slices)
        return None

    def _provide(self, workload: Obj, check: Obj, wanted: list[Obj], slices: dict[str, Obj]) -> float | None:
        # Before the first Slice, so that no crash can leave an orphaned Slice.
        workload = self._workloads.update(workload, with_finalizer(workload, SLICE_FINALIZER))
        if leftovers := plan.leftovers(slices, wanted):
            self._delete(*leftovers)
            return None
        if check["state"] == "Pending":
            for slice_ in wanted:
                if name_of(slice_) not in slices and plan.is_buildable(slice_):
                    slices[name_of(slice_)] = self._create(slice_, workload, check)
        workload = self._workloads.update(workload, readiness.reported(workload, check, wanted, slices))
        if (check_state := checks_of(workload)[check["name"]])["state"] == "Retry":
            self._events.warning(workload, readiness.FAILURE, check_state["message"])
            return None
        return self._replace_late(workload, list(slices.values()))

    def _create(self, wanted: Obj, workload: Obj, check: Obj) -> Obj:
        try:
            return self._slices.create(wanted)
        except ApiError as error:
            if error.reason == "AlreadyExists" and (ours := self._fetch_own(name_of(wanted), workload)):
                return ours
            if error.reason in ("AlreadyExists", "Forbidden", "Invalid"):
                message = f"Cannot create a Slice: {error.message}"
                self._workloads.update(workload, with_check(workload, check["name"], "Pending", message))
            raise

    def _replace_late(self, workload: Obj, slices: list[Obj]) -> float | None:
        """Delete the Slices whose time is up, to be made anew. Returns the seconds until the next one's is."""
        waits = []
        for slice_ in slices:
            if (deadline := readiness.deadline_of(slice_, self._activation_timeout)) is None:
                continue
            if (wait := deadline - time.time()) > 0:
                waits.append(wait)
            else:
                self._delete(slice_)
                self._events.warning(workload, "SliceActivationTimeout", f"Replacing Slice {name_of(slice_)}")
        return min(waits, default=None)

    def _take_down(self, workload: Obj, slices: dict[str, Obj]) -> None:
        if slices:
            if is_true(workload, readiness.FAILURE) or not self._is_in_use(workload):
                self._delete(*slices.values())
        elif SLICE_FINALIZER in finalizers_of(workload):
            # The reply to a creation may have been lost. A Slice that turns up here reaches the cache, and wakes us.
            unseen = [name for name in plan.possible_names(workload) if self._fetch_own(name, workload)]
            if not unseen:
                self._workloads.update(workload, without_finalizer(workload, SLICE_FINALIZER))

    def _fetch_own(self, name: str, workload: Obj) -> Obj | None:
        slice_ = self._slices.fetch(Key(name))
        return slice_ if slice_ and key_of(workload) in plan.owner_of(slice_) else None

    def _is_in_use(self, workload: Obj) -> bool:
        reference = controlling_job(workload)
        if reference is None or not self._live_pods_of.keys((reference.kind, reference.key)):
            return False
        jobs = self._jobs[reference.kind]
        job = jobs.get(reference.key) or jobs.fetch(reference.key)
        return job is not None and uid_of(job) == reference.uid

    def _delete(self, *slices: Obj) -> None:
        for slice_ in slices:
            if not is_deleting(slice_):
                self._slices.delete(slice_)

    def _check_of(self, workload: Obj) -> Obj | None:
        checks = checks_of(workload)
        return next((checks[name] for name in checks if readiness.is_slice_check(self._checks.named(name))), None)

    def _node_at(self, hostname: str) -> Obj | None:
        return next(iter(self._nodes_at.objects(hostname)), None)


def _jobs_kept_busy_by(pod: Obj) -> list[tuple[Kind, Key]]:
    labels = {} if has_ended(pod) else labels_of(pod)
    return [
        (kind, Key(labels[label], namespace_of(pod))) for kind, label in _JOB_NAME_LABELS.items() if label in labels
    ]


def _hosts_of(workload: Obj) -> list[str]:
    return [host for assignment in assignments_of(workload).values() for host in assigned_hosts(assignment)]
