"""The transitions of a Workload's conditions.

    waiting -> reserved -> admitted
       ^          |           |
       |          v           v
    released <-------- evicted

Each arrow is one write, and what comes next can be told from the Workload alone, so a restart resumes anywhere.
"""

from kubeproof._formats.objects import Obj, dig, is_true
from kubeproof.controller._model.meta import finalizers_of, is_deleting, merged, reason_of, with_condition
from kubeproof.controller._model.workloads import (
    SLICE_FINALIZER,
    assignments_of,
    checks_of,
    holds_quota,
    is_active,
    is_finished,
    with_check,
)
from kubeproof.controller._quota.cluster_queues import check_names


def is_waiting(workload: Obj) -> bool:
    return (
        is_active(workload)
        and not (is_true(workload, "QuotaReserved") or is_finished(workload) or is_deleting(workload))
        and not _checks_in(workload, "Retry", "Rejected")
        # What was built for the last reservation goes before there is a new one, which could be mistaken for it.
        and SLICE_FINALIZER not in finalizers_of(workload)
    )


def rank(workload: Obj) -> tuple[int, str]:
    """Highest priority first, then oldest first."""
    return -dig(workload, "spec", "priority", default=0), workload["metadata"]["creationTimestamp"]


def kept_waiting(workload: Obj, reason: str, message: str) -> Obj:
    return with_condition(workload, "QuotaReserved", False, reason, message)


def reserved(workload: Obj, admission: Obj, queue: Obj) -> Obj:
    workload = merged(merged(workload, {"status": {"admission": None}}), {"status": {"admission": admission}})
    message = f"Quota is reserved in ClusterQueue {admission['clusterQueue']}"
    workload = with_condition(workload, "QuotaReserved", True, "QuotaReserved", message)
    if is_true(workload, "Evicted"):
        workload = with_condition(workload, "Evicted", False, "QuotaReserved", message)
    return _checked(workload, queue)


def with_checks(workload: Obj, queue: Obj) -> Obj:
    """List exactly the queue's checks that apply, keeping the state of those that are listed already."""
    flavors = {flavor for given in assignments_of(workload).values() for flavor in given.get("flavors", {}).values()}
    names, listed = check_names(queue, flavors), checks_of(workload)
    if listed.keys() == set(names):
        return workload
    workload = merged(workload, {"status": {"admissionChecks": [listed[name] for name in names if name in listed]}})
    for name in names:
        if name not in listed:
            workload = with_check(workload, name, "Pending", "")
    return workload


def advanced(workload: Obj, queue: Obj | None, *, job_stopped: bool) -> Obj:
    """The next step of a Workload that is not waiting. `queue` is the ClusterQueue that it holds quota in."""
    if is_finished(workload):
        return workload
    if is_active(workload) and _checks_in(workload, "Rejected"):
        return merged(workload, {"spec": {"active": False}})
    if cause := _cause_to_evict(workload):
        return _evicted(workload, *cause)
    if not holds_quota(workload):
        return _with_checks_reset(workload) if _checks_in(workload, "Retry", "Rejected") else workload
    if is_true(workload, "Evicted"):
        return _released(workload) if job_stopped else workload
    return workload if queue is None or is_true(workload, "Admitted") else _checked(workload, queue)


def _checked(workload: Obj, queue: Obj) -> Obj:
    workload = with_checks(workload, queue)
    if unready := _checks_in(workload, "Pending", "Retry", "Rejected"):
        message = f"Waiting for {', '.join(unready)}"
        return with_condition(workload, "Admitted", False, "UnsatisfiedAdmissionChecks", message)
    return with_condition(workload, "Admitted", True, "Admitted", "Quota is reserved and every check is ready")


def _cause_to_evict(workload: Obj) -> tuple[str, str] | None:
    """A reason, with its message, that the Workload does not show yet."""
    shown = reason_of(workload, "Evicted") if is_true(workload, "Evicted") else ""
    if not is_active(workload) and not shown.startswith("Deactivated"):
        if rejected := _checks_in(workload, "Rejected"):
            return "DeactivatedDueToAdmissionCheck", f"Rejected by {', '.join(rejected)}"
        return "Deactivated", "The Workload is deactivated"
    if holds_quota(workload) and not shown and (retrying := _checks_in(workload, "Retry")):
        return "AdmissionCheck", f"{', '.join(retrying)} asked for a retry"
    return None


def _evicted(workload: Obj, reason: str, message: str) -> Obj:
    workload = with_condition(workload, "Evicted", True, reason, message)
    return with_condition(workload, "Admitted", False, "Evicted", message)


def _released(workload: Obj) -> Obj:
    message = "The Workload was evicted"
    workload = kept_waiting(merged(workload, {"status": {"admission": None}}), "Pending", message)
    return _with_checks_reset(with_condition(workload, "Admitted", False, "NoReservation", message))


def _with_checks_reset(workload: Obj) -> Obj:
    for name, check in checks_of(workload).items():
        workload = with_check(workload, name, "Pending", f"Reset from {check['state']}")
    return workload


def _checks_in(workload: Obj, *states: str) -> list[str]:
    return [name for name, check in checks_of(workload).items() if check["state"] in states]
