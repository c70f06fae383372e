"""One view of Jobs and JobSets."""

from collections.abc import Callable
from typing import NamedTuple

from kubeproof._formats.objects import Obj, dig, is_true
from kubeproof.controller._model.kinds import JOB, JOB_SET, KUEUE, Kind
from kubeproof.controller._model.meta import Key, controller_of, group_of, labels_of, merged, namespace_of

JOB_KINDS = (JOB, JOB_SET)

QUEUE_NAME = f"{KUEUE}/queue-name"
PREBUILT_NAME = f"{KUEUE}/prebuilt-workload-name"
REQUIRED_TOPOLOGY = f"{KUEUE}/podset-required-topology"
SLICE_TOPOLOGY = f"{KUEUE}/podset-slice-required-topology"
SLICE_SIZE = f"{KUEUE}/podset-slice-size"


class Part(NamedTuple):
    """A Job, or one replicated job of a JobSet."""

    name: str
    template: Obj
    pods_each: int
    replicas: int | None


class JobRef(NamedTuple):
    kind: Kind
    key: Key
    uid: str


def parts_of(job: Obj) -> list[Part]:
    if job["kind"] == JOB.name:
        return [_part("main", job["spec"], None)]
    return [
        _part(entry["name"], dig(entry, "template", "spec", default={}), entry.get("replicas", 1))
        for entry in dig(job, "spec", "replicatedJobs", default=[])
    ]


def with_templates(job: Obj, change: Callable[[Part], Obj]) -> Obj:
    """Give each part the pod template that `change` returns for it."""
    changes = [{"spec": {"template": change(part)}} for part in parts_of(job)]
    if job["kind"] == JOB.name:
        return merged(job, changes[0])
    entries = zip(dig(job, "spec", "replicatedJobs", default=[]), changes, strict=True)
    return merged(job, {"spec": {"replicatedJobs": [merged(entry, {"template": new}) for entry, new in entries]}})


def controlling_job(obj: Obj) -> JobRef | None:
    if reference := controller_of(obj):
        for kind in JOB_KINDS:
            if reference["kind"] == kind.name and kind.api_version.startswith(f"{group_of(reference)}/"):
                return JobRef(kind, Key(reference["name"], namespace_of(obj)), reference["uid"])
    return None


def asks_for_queue(job: Obj) -> bool:
    labels = labels_of(job)
    return bool(labels.get(QUEUE_NAME) or labels.get(PREBUILT_NAME))


def is_suspended(job: Obj) -> bool:
    return bool(dig(job, "spec", "suspend"))


def has_stopped(job: Obj) -> bool:
    statuses = [dig(job, "status", default={}), *dig(job, "status", "replicatedJobsStatus", default=[])]
    return is_suspended(job) and not any(status.get("active") for status in statuses)


def outcome_of(job: Obj) -> str | None:
    """`Succeeded` or `Failed`, once the job has ended."""
    if is_true(job, "Complete" if job["kind"] == JOB.name else "Completed"):
        return "Succeeded"
    return "Failed" if is_true(job, "Failed") else None


def _part(name: str, job_spec: Obj, replicas: int | None) -> Part:
    parallelism = dig(job_spec, "parallelism", default=1)
    pods = min(parallelism, dig(job_spec, "completions", default=parallelism))
    return Part(name, dig(job_spec, "template", default={}), pods, replicas)
