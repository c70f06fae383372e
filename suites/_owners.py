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
from kubeproof.suites._objects import Obj, annotated, annotations_of, held, identity_of, labelled, manifest, owned
from kubeproof.suites._timing import BRIEFLY

PREFIX = "slurmjob.slinky.slurm.net/"
FORMER_PREFIX = "slinky.slurm.net/"
RESOLVED = "kubeproof.test/resolved-job"


def bridged_template(nodes: Nodes, **spec: Any) -> Obj:
    """A template for the bridge scheduler, whose Pods fit only the test's simulated Nodes."""
    placed = {"schedulerName": "slurm-bridge-scheduler", "nodeSelector": nodes.selector}
    return pod_template(resources={}, tolerations=[nodes.toleration], **placed | spec)


def with_settings(obj: Obj, prefix: str = PREFIX, **settings: str) -> Obj:
    return annotated(obj, {prefix + key: value for key, value in settings.items()})


def replica_set(name: str, template: Obj | None = None) -> Obj:
    """A ReplicaSet of one Pod. With no template it has none, and is just a link that the scheduler may read."""
    return manifest("apps/v1", "ReplicaSet", name, spec=_replicated(name, template))


def deployment(name: str, template: Obj, **spec: Any) -> Obj:
    return manifest("apps/v1", "Deployment", name, spec=_replicated(name, template) | spec)


def _replicated(name: str, template: Obj | None) -> Obj:
    labels = {"app": name}
    lasting = labelled(template or pod_template(), labels)
    lasting["spec"] = lasting["spec"] | {"restartPolicy": "Always"}
    return {"replicas": 1 if template else 0, "selector": {"matchLabels": labels}, "template": lasting}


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
    """Give a Deployment and its ReplicaSet, each with its own kind as `account`.

    The Deployment is paused and has another template, so Kubernetes copies no annotation from it.
    """
    above = with_settings(deployment("web", pod_template(), paused=True), account="Deployment")
    below = with_settings(labelled(replica_set("web", template), {"app": "web"}), account="ReplicaSet")
    top, bottom = add_chain(kube, above, below)
    return top, bottom


@contextmanager
def link_to(kube: Kube, reference: Obj) -> Iterator[Handle]:
    """A ReplicaSet whose owner is any reference at all.

    The garbage collector would delete an object whose owner is missing, but passes over one that is on its way out.
    """
    link = kube.create(replica_set("link"))
    with held(link):
        link.delete()
        link.patch({"metadata": {"ownerReferences": [reference]}})
        yield link


def be_scheduled() -> Matcher:
    return have_existing_field("spec.nodeName")


def show_scheduler_error() -> Matcher:
    return satisfy_all(not_(be_scheduled()), have_condition("PodScheduled", "False", reason="SchedulerError"))


def expect_unscheduled(kube: Kube, template: Obj, *stuck: Handle) -> None:
    """Hold that these Pods get no Node, once a later one has."""
    eventually(kube.create(pod("sentinel", template))).should(be_scheduled())
    for each in stuck:
        consistently(each, duration=BRIEFLY).should_not(be_scheduled())


def resolved(member: Handle) -> Obj:
    """What the scheduler made of a Pod's owners, once it has placed the Pod."""
    scheduled = eventually(member).should(satisfy_all(be_scheduled(), have_annotation(RESOLVED)))
    return dict(json.loads(annotations_of(scheduled)[RESOLVED]))


def have_root(root: Handle) -> Matcher:
    return have_field("root", identity_of(root))


def have_settings(**settings: str) -> Matcher:
    return have_field("settings", settings)


def third_party(kube: Kube, kind: str, api_version: str) -> Obj:
    """Install a third party's kind, with no fields and no controller, and give an object of it to create."""
    group, version = api_version.split("/")
    plural = f"{kind.lower()}s"
    if kube.all("APIService", where=lambda found: found["spec"].get("group") == group).get():
        pytest.skip(f"the cluster has a {kind} of its own")
    served = {"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": group, "names": {"kind": kind, "plural": plural}, "scope": "Namespaced", "versions": [served]}
    kube.create(manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec))
    return manifest(api_version, kind, "third-party")
