"""Helpers that create and find Workloads, and stand in for the controllers of their admission checks."""

from typing import Any

from kubeproof.cluster import Handle, Kube, Selection
from kubeproof.matchers import Matcher, eventually, have_condition, have_field, have_len
from kubeproof.suites._jobs import first_template_of, job, pod_template, queued
from kubeproof.suites._objects import Obj, labelled, manifest, now, uid_of, without_none
from kubeproof.suites._queues import KUEUE
from kubeproof.suites._timing import RETRIED

IN_USE = "kueue.x-k8s.io/resource-in-use"
JOB_UID = "kueue.x-k8s.io/job-uid"


def pod_set(name: str = "main", template: Obj | None = None, *, count: int = 1, **fields: Any) -> Obj:
    return {"name": name, "count": count, "template": template or pod_template(), **without_none(**fields)}


def workload(name: str, *pod_sets: Obj, queue: str = "team", **spec: Any) -> Obj:
    """A Workload that has no job. By default it asks for one CPU."""
    # Kueue sets no condition on a Workload identical to one that did not fit, so each gets its own pod set name.
    spec = without_none(queueName=queue, podSets=list(pod_sets) or [pod_set(name)], **spec)
    return manifest(KUEUE, "Workload", name, spec=spec)


def pod_set_for(kube: Kube, obj: Obj, **fields: Any) -> Obj:
    """A pod set that matches a job with one template, including what the server and webhooks will add to it."""
    return pod_set(template=first_template_of(kube.dry_run(obj)), **fields)


def adopting(obj: Obj, workload_name: str) -> Obj:
    return labelled(obj, {"kueue.x-k8s.io/prebuilt-workload-name": workload_name})


def workloads(kube: Kube) -> Selection:
    return kube.all("Workload", api_version=KUEUE)


def workloads_of(kube: Kube, owner: Handle) -> Selection:
    uid = uid_of(owner.get())

    def is_owned(obj: Obj) -> bool:
        return any(reference["uid"] == uid for reference in obj["metadata"].get("ownerReferences", []))

    return kube.all("Workload", api_version=KUEUE, where=is_owned)


def workload_of(kube: Kube, owner: Handle, *, timeout: float | None = None) -> Handle:
    """Wait for the job's Workload."""
    [found] = eventually(workloads_of(kube, owner), timeout=timeout).should(have_len(1))
    return kube.ref("Workload", found["metadata"]["name"], api_version=KUEUE)


def submit(kube: Kube, obj: Obj, queue: str = "team") -> Handle:
    """Queue a job, and return its Workload."""
    # The controller's cache may not yet have a class that the job names. It then retries with back-off.
    return workload_of(kube, kube.create(queued(obj, queue)), timeout=RETRIED)


def submit_sentinel(kube: Kube, obj: Obj | None = None) -> Handle:
    """Queue one more job and return its Workload. By then the controller has seen the earlier jobs of that kind."""
    return submit(kube, obj or job("sentinel"), "nowhere")


def set_check(handle: Handle, check: str, state: str) -> None:
    entry = {"name": check, "state": state, "message": "", "lastTransitionTime": now()}
    others = [other for other in handle.get()["status"].get("admissionChecks", []) if other["name"] != check]
    handle.patch_status({"admissionChecks": [*others, entry]})


def deactivate(handle: Handle) -> None:
    handle.patch({"spec": {"active": False}})


def have_check(check: str, state: str) -> Matcher:
    return have_field(f"status.admissionChecks[name={check}].state", state)


def hold_quota() -> Matcher:
    return have_condition("QuotaReserved", reason="QuotaReserved")


def wait_for_quota() -> Matcher:
    return have_condition("QuotaReserved", "False", reason="Pending")


def be_admitted() -> Matcher:
    return have_condition("Admitted", reason="Admitted")


def be_suspended() -> Matcher:
    return have_field("spec.suspend", True)


def be_running() -> Matcher:
    return have_field("spec.suspend", False)
