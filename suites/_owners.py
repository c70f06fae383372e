"""Chains of owners above a Pod that the bridge scheduler is to place."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from kubeproof.cluster import Handle, Kube, Nodes
from kubeproof.matchers import (
    Matcher,
    consistently,
    eventually,
    have_annotation,
    have_condition,
    have_existing_field,
    have_field,
    not_,
    satisfy_all,
)
from kubeproof.suites._jobs import job, pod, pod_template
from kubeproof.suites._objects import (
    Obj,
    annotated,
    annotations_of,
    deletion_blocked,
    identity_of,
    labelled,
    manifest,
    owned,
)
from kubeproof.suites._timing import BRIEFLY

PREFIX = "slurmjob.slinky.slurm.net/"
FORMER_PREFIX = "slinky.slurm.net/"
RESOLVED = "kubeproof.test/resolved-job"


def template_for_bridge(nodes: Nodes, **spec: Any) -> Obj:
    """A template for the bridge scheduler, whose Pods fit only the test's simulated Nodes."""
    placed = {"schedulerName": "slurm-bridge-scheduler", "nodeSelector": nodes.selector}
    return pod_template(resources={}, tolerations=[nodes.toleration], **placed | spec)


def with_settings(obj: Obj, prefix: str = PREFIX, **settings: str) -> Obj:
    return annotated(obj, {prefix + key: value for key, value in settings.items()})


def replica_set(name: str, template: Obj | None = None) -> Obj:
    """A ReplicaSet of one Pod. Without a template it has no Pod, and serves as a readable owner."""
    return manifest("apps/v1", "ReplicaSet", name, spec=_replicated(name, template))


def deployment(name: str, template: Obj, **spec: Any) -> Obj:
    return manifest("apps/v1", "Deployment", name, spec=_replicated(name, template) | spec)


def _replicated(name: str, template: Obj | None) -> Obj:
    labels = {"app": name}
    restarting = labelled(template or pod_template(), labels)
    restarting["spec"] = restarting["spec"] | {"restartPolicy": "Always"}
    return {"replicas": 1 if template else 0, "selector": {"matchLabels": labels}, "template": restarting}


def cron_job(name: str) -> Obj:
    spec = {"schedule": "@yearly", "suspend": True, "jobTemplate": {"spec": job(name)["spec"]}}
    return manifest("batch/v1", "CronJob", name, spec=spec)


def add_chain(kube: Kube, *top_down: Obj) -> list[Handle]:
    """Create objects, each controlled by the one before it."""
    chain = [kube.create(top_down[0])]
    for obj in top_down[1:]:
        chain.append(kube.create(owned(obj, by=chain[-1])))
    return chain


def add_deployment_by_hand(kube: Kube, template: Obj) -> tuple[Handle, Handle]:
    """Create a Deployment and its ReplicaSet. The `account` setting of each is its kind.

    The Deployment is paused and has another template, so Kubernetes copies no annotation from it.
    """
    above = with_settings(deployment("web", pod_template(), paused=True), account="Deployment")
    below = with_settings(labelled(replica_set("web", template), {"app": "web"}), account="ReplicaSet")
    top, bottom = add_chain(kube, above, below)
    return top, bottom


@contextmanager
def replica_set_owned_by(kube: Kube, reference: Obj) -> Iterator[Handle]:
    """Create a ReplicaSet with this owner reference, which need not point at anything.

    The garbage collector would delete an object whose owner is missing, but skips one that is being deleted.
    """
    link = kube.create(replica_set("link"))
    with deletion_blocked(link):
        link.delete()
        link.patch({"metadata": {"ownerReferences": [reference]}})
        yield link


def be_scheduled() -> Matcher:
    return have_existing_field("spec.nodeName")


def show_scheduler_error() -> Matcher:
    return satisfy_all(not_(be_scheduled()), have_condition("PodScheduled", "False", reason="SchedulerError"))


def expect_unscheduled(kube: Kube, template: Obj, *stuck: Handle) -> None:
    """Assert that these Pods stay unscheduled, even after a newer Pod has been scheduled."""
    eventually(kube.create(pod("sentinel", template))).should(be_scheduled())
    for each in stuck:
        consistently(each, duration=BRIEFLY).should_not(be_scheduled())


def resolved(member: Handle) -> Obj:
    """Wait until the Pod is scheduled, and return the root and settings that the scheduler recorded on it."""
    scheduled = eventually(member).should(satisfy_all(be_scheduled(), have_annotation(RESOLVED)))
    return dict(json.loads(annotations_of(scheduled)[RESOLVED]))


def have_root(root: Handle) -> Matcher:
    return have_field("root", identity_of(root))


def have_settings(**settings: str) -> Matcher:
    return have_field("settings", settings)


def third_party(kube: Kube, kind: str, api_version: str) -> Obj:
    """Install a minimal CRD for a third party's kind, and return a manifest of that kind."""
    group, version = api_version.split("/")
    plural = f"{kind.lower()}s"
    if kube.all("APIService", where=lambda found: found["spec"].get("group") == group).get():
        pytest.skip(f"the cluster has a {kind} of its own")
    served = {"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": group, "names": {"kind": kind, "plural": plural}, "scope": "Namespaced", "versions": [served]}
    kube.create(manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec))
    return manifest(api_version, kind, "third-party")
