"""What a job's Workload should be, and whether the job may run."""

import hashlib
import json
from collections.abc import Callable

from kubeproof._formats.objects import Obj, dig, is_true
from kubeproof.controller._model import jobs
from kubeproof.controller._model.kinds import KUEUE
from kubeproof.controller._model.meta import (
    Key,
    annotations_of,
    controller_of,
    group_of,
    is_deleting,
    labels_of,
    merged,
    name_of,
    namespace_of,
    reason_of,
    uid_of,
    with_condition,
)
from kubeproof.controller._model.pods import container_requests
from kubeproof.controller._model.selectors import is_integer
from kubeproof.controller._model.workloads import is_finished, pod_sets_of

JOB_UID = f"{KUEUE}/job-uid"
IN_USE = f"{KUEUE}/resource-in-use"
# The server prunes and defaults a Workload's templates, so they cannot be compared whole with the job's.
POD_SETS_HASH = "kubeproof.test/pod-sets-hash"

_MAX_PREFIX, _DIGEST_LENGTH, _HASH_LENGTH = 247, 5, 16


def workload_key(job: Obj) -> Key:
    return Key(prebuilt_name(job) or generated_name(job), namespace_of(job))


def prebuilt_name(job: Obj) -> str | None:
    return labels_of(job).get(jobs.PREBUILT_NAME)


def generated_name(job: Obj) -> str:
    identity = "\n".join([job["kind"], group_of(job), name_of(job), uid_of(job)])
    digest = hashlib.sha1(identity.encode(), usedforsecurity=False).hexdigest()[:_DIGEST_LENGTH]
    # No name may have a dash after a dot, which is where the cut could leave it.
    prefix = f"{job['kind'].lower()}-{name_of(job)}"[:_MAX_PREFIX].rstrip(".")
    return f"{prefix}-{digest}"


def new_workload(job: Obj, priority: Obj) -> Obj:
    metadata: Obj = {"namespace": namespace_of(job), "name": generated_name(job), "finalizers": [IN_USE]}
    metadata["annotations"] = {POD_SETS_HASH: _hash_of(pod_sets_for(job))}
    spec = {"queueName": labels_of(job)[jobs.QUEUE_NAME], "podSets": pod_sets_for(job), **priority}
    return adopted({"metadata": metadata, "spec": spec}, job)


def adopted(workload: Obj, job: Obj) -> Obj:
    others = [
        owner for owner in dig(workload, "metadata", "ownerReferences", default=[]) if owner["uid"] != uid_of(job)
    ]
    owner = {"apiVersion": job["apiVersion"], "kind": job["kind"], "name": name_of(job), "uid": uid_of(job)}
    metadata = {"labels": {JOB_UID: uid_of(job)}, "ownerReferences": [*others, owner | {"controller": True}]}
    return merged(workload, {"metadata": metadata})


def belongs_to_another(workload: Obj, job: Obj) -> bool:
    owner = controller_of(workload)
    return owner is not None and owner["uid"] != uid_of(job)


def in_queue_of(job: Obj, workload: Obj) -> Obj:
    """A job may move to another queue for as long as it waits."""
    if is_true(workload, "QuotaReserved"):
        return workload
    return merged(workload, {"spec": {"queueName": labels_of(job)[jobs.QUEUE_NAME]}})


def finished(workload: Obj, reason: str, message: str) -> Obj:
    """The first reason is kept."""
    return workload if is_finished(workload) else with_condition(workload, "Finished", True, reason, message)


def pod_sets_for(job: Obj) -> list[Obj]:
    return [_pod_set(part) for part in jobs.parts_of(job)]


def is_in_sync(workload: Obj, job: Obj) -> bool:
    """A prebuilt Workload need only ask for the same. One that was made from the job follows any edit of it."""
    wanted = pod_sets_for(job)

    def agree_in(aspect: Callable[[Obj], object]) -> bool:
        return list(map(aspect, pod_sets_of(workload))) == list(map(aspect, wanted))

    if prebuilt_name(job):
        return agree_in(_essence)
    is_unedited = annotations_of(workload).get(POD_SETS_HASH) in (None, _hash_of(wanted))
    return is_unedited and agree_in(_essence) and agree_in(_placement)


def may_run(job: Obj, workload: Obj | None) -> bool:
    if workload is None or is_deleting(workload) or belongs_to_another(workload, job):
        return False
    if is_finished(workload):
        # Nothing starts on a finished Workload. What already runs on it is left to end by itself.
        in_sync = reason_of(workload, "Finished") != "OutOfSync"
        return in_sync and is_true(workload, "Admitted") and not jobs.is_suspended(job)
    return is_true(workload, "Admitted") and not is_true(workload, "Evicted")


def with_suspend(job: Obj, suspend: bool) -> Obj:
    return job if jobs.is_suspended(job) == suspend else merged(job, {"spec": {"suspend": suspend}})


def _pod_set(part: jobs.Part) -> Obj:
    # A Workload's schema knows no other metadata of a template.
    metadata = {"labels": labels_of(part.template) or None, "annotations": annotations_of(part.template) or None}
    pod_set = {
        "name": part.name,
        "count": part.pods_each * (1 if part.replicas is None else part.replicas),
        "template": {"metadata": metadata, "spec": part.template.get("spec")},
        "topologyRequest": _topology_request(part) or None,
    }
    return merged({}, pod_set)


def _topology_request(part: jobs.Part) -> Obj:
    annotations = annotations_of(part.template)
    request = {"required": annotations.get(jobs.REQUIRED_TOPOLOGY), "subGroupCount": part.replicas}
    if (level := annotations.get(jobs.SLICE_TOPOLOGY)) and (size := annotations.get(jobs.SLICE_SIZE)):
        if not (is_integer(size) and int(size) > 0):
            raise ValueError(f"{jobs.SLICE_SIZE} must be a positive whole number, not {size!r}.")
        request |= {"podSetSliceRequiredTopology": level, "podSetSliceSize": int(size)}
    return merged({}, request)


def _hash_of(pod_sets: list[Obj]) -> str:
    return hashlib.sha256(json.dumps(pod_sets, sort_keys=True).encode()).hexdigest()[:_HASH_LENGTH]


def _essence(pod_set: Obj) -> object:
    """What two pod sets must share. The server fills in a Job's defaults but not a Workload's, so not everything."""
    spec = dig(pod_set, "template", "spec", default={})
    containers = [*(spec.get("initContainers") or []), *(spec.get("containers") or [])]
    return pod_set["count"], [
        (
            [container.get(field) or None for field in ("name", "image", "command", "args")],
            container_requests(container),
        )
        for container in containers
    ]


def _placement(pod_set: Obj) -> object:
    """The name is part of it, since Slices are named after the pod set."""
    template = pod_set["template"]
    return pod_set["name"], dig(template, "spec", "nodeSelector") or {}, annotations_of(template)
