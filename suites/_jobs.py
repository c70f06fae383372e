"""Builders for Pods, Jobs and JobSets. No Pod runs: the tests stand in for the kubelet and JobSet's controller."""

from typing import Any, Protocol

import pytest

from kubeproof.cluster import Handle, Kube
from kubeproof.matchers import eventually, have_len
from kubeproof.suites._objects import Obj, labelled, manifest, set_condition, without_none

JOBSET = "jobset.x-k8s.io/v1alpha2"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
POD_LABELS = {"Job": "batch.kubernetes.io/job-name", "JobSet": "jobset.sigs.k8s.io/jobset-name"}

# No scheduler has this name, so these Pods are never bound to a Node, and deleting them is immediate.
NO_SCHEDULER = "kubeproof-nobody"


def pod_template(*, resources: Obj | None = None, **spec: Any) -> Obj:
    """A template that asks for one CPU, unless given other resources."""
    container = {
        "name": "main",
        "image": "pause",
        "imagePullPolicy": "Never",
        "resources": {"requests": {"cpu": "1"}} if resources is None else resources,
    }
    defaults = {"containers": [container], "restartPolicy": "Never", "schedulerName": NO_SCHEDULER}
    return {"metadata": {}, "spec": defaults | without_none(**spec)}


def pod(name: str, template: Obj | None = None) -> Obj:
    template = template or pod_template()
    return manifest("v1", "Pod", name, spec=template["spec"]) | {"metadata": template["metadata"] | {"name": name}}


def job(name: str, template: Obj | None = None, **spec: Any) -> Obj:
    return manifest("batch/v1", "Job", name, spec=_job_spec(template, **spec))


def job_set(name: str, template: Obj | None = None, **spec: Any) -> Obj:
    """A JobSet of one replicated job, `main`."""
    return job_set_of(name, replicated_job("main", template, **spec))


def job_set_of(name: str, *replicated_jobs: Obj) -> Obj:
    return manifest(JOBSET, "JobSet", name, spec={"replicatedJobs": list(replicated_jobs)})


def replicated_job(name: str, template: Obj | None = None, *, replicas: int = 1, **spec: Any) -> Obj:
    return {"name": name, "replicas": replicas, "template": {"spec": _job_spec(template, **spec)}}


def _job_spec(template: Obj | None, **spec: Any) -> Obj:
    return {"template": template or pod_template(), "backoffLimit": 0, **without_none(**spec)}


def long_named_job(name: str, template: Obj | None = None) -> Obj:
    """A Job with a manual selector. Without one, its name must fit in a label value (63 characters)."""
    labels = {"app": "long-named"}
    return job(
        name, labelled(template or pod_template(), labels), manualSelector=True, selector={"matchLabels": labels}
    )


class JobBuilder(Protocol):
    def __call__(self, name: str, template: Obj | None = None, **spec: Any) -> Obj: ...


for_each_job_kind = pytest.mark.parametrize("build", [job, job_set], ids=["Job", "JobSet"])


def queued(obj: Obj, queue: str = "team") -> Obj:
    """The job with a queue label. It is created suspended, so that the test does not depend on a webhook."""
    return labelled(obj, {QUEUE_LABEL: queue}) | {"spec": obj["spec"] | {"suspend": True}}


def first_template_of(obj: Obj) -> Obj:
    spec = obj["spec"]["replicatedJobs"][0]["template"]["spec"] if obj["kind"] == "JobSet" else obj["spec"]
    template: Obj = spec["template"]
    return template


def only_pod_of(kube: Kube, owner: Handle) -> Handle:
    """Wait for the Pod that a Job or ReplicaSet makes."""

    def is_owned(obj: Obj) -> bool:
        return any(reference["name"] == owner.name for reference in obj["metadata"].get("ownerReferences", []))

    [found] = eventually(kube.all("Pod", where=is_owned)).should(have_len(1))
    return kube.ref("Pod", found["metadata"]["name"])


def end(kube: Kube, running: Handle, outcome: str = "Succeeded") -> None:
    """Make a job of one Pod end as `Succeeded` or `Failed`."""
    if running.kind == "Job":
        only_pod_of(kube, running).patch_status({"phase": outcome})
    elif outcome == "Succeeded":
        set_condition(running, "Completed", "True", "AllJobsCompleted")
    else:
        set_condition(running, "Failed", "True", "FailedJobs")
