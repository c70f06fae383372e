"""OWNER: which Pods are scheduled, and which are not."""

import pytest

from kubeproof.cluster import Kube, Nodes
from kubeproof.matchers import be_absent, consist_of, eventually, expect, have_annotation, have_field
from kubeproof.suites._jobs import NO_SCHEDULER, job, job_set, only_pod_of, pod
from kubeproof.suites._objects import Obj, owned, reference_to
from kubeproof.suites._owners import (
    RESOLVED,
    add_chain,
    be_scheduled,
    deployment,
    expect_unscheduled,
    replica_set,
    replica_set_owned_by,
    show_scheduler_error,
    template_for_bridge,
    with_settings,
)
from kubeproof.suites._timing import BRIEFLY, RETRIED

MAX_OWNERS = 32


def to_missing_replica_set(name: str) -> Obj:
    uid = "00000000-0000-0000-0000-000000000000"
    return {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": uid, "controller": True}


@pytest.mark.kube_requirement("OWNER-1")
def test_a_bare_pod_is_scheduled(kube: Kube, bridge_template: Obj) -> None:
    eventually(kube.create(pod("bare", bridge_template))).should(be_scheduled())


@pytest.mark.kube_requirement("OWNER-1")
def test_the_pods_of_a_job_are_scheduled(kube: Kube, bridge_template: Obj) -> None:
    kube.create(job("train", bridge_template, parallelism=2))

    eventually(kube.all("Pod")).should(consist_of(be_scheduled(), be_scheduled()))


@pytest.mark.kube_requirement("OWNER-1")
def test_the_pods_of_a_job_set_are_scheduled(kube: Kube, bridge_template: Obj) -> None:
    _, child = add_chain(kube, job_set("train"), job("child", bridge_template))

    eventually(only_pod_of(kube, child)).should(be_scheduled())


@pytest.mark.kube_requirement("OWNER-1")
def test_the_pods_of_a_deployment_are_scheduled(kube: Kube, bridge_template: Obj) -> None:
    kube.create(deployment("web", bridge_template, replicas=2))

    eventually(kube.all("Pod")).should(consist_of(be_scheduled(), be_scheduled()))


@pytest.mark.kube_requirement("OWNER-1")
def test_the_pods_of_other_schedulers_are_left_alone(kube: Kube, kube_nodes: Nodes, bridge_template: Obj) -> None:
    foreign = kube.create(pod("foreign", template_for_bridge(kube_nodes, schedulerName=NO_SCHEDULER)))

    expect_unscheduled(kube, bridge_template, foreign)
    expect(foreign).not_to(have_annotation(RESOLVED))
    expect(foreign).to(have_field("status.conditions", be_absent()))


@pytest.mark.kube_requirement("OWNER-4")
def test_a_time_limit_that_is_no_integer_leaves_the_pod_unscheduled(kube: Kube, bridge_template: Obj) -> None:
    fraction = kube.create(with_settings(pod("fraction", bridge_template), timelimit="1.5"))
    with_unit = kube.create(with_settings(job("unit", bridge_template, activeDeadlineSeconds=600), timelimit="5m"))

    expect_unscheduled(kube, bridge_template, fraction, only_pod_of(kube, with_unit))


@pytest.mark.kube_requirement("OWNER-7")
def test_a_missing_owner_leaves_the_pod_to_be_retried(kube: Kube, bridge_template: Obj) -> None:
    with replica_set_owned_by(kube, to_missing_replica_set("missing")) as link:
        member = kube.create(owned(pod("member", bridge_template), by=link))
        eventually(member, hold=BRIEFLY).should(show_scheduler_error())

        link.patch({"metadata": {"ownerReferences": None}})

        eventually(member, timeout=RETRIED).should(be_scheduled())


@pytest.mark.kube_requirement("OWNER-7")
def test_an_owner_of_a_kind_that_is_not_served_leaves_the_pod_unscheduled(kube: Kube, bridge_template: Obj) -> None:
    unserved = to_missing_replica_set("widget") | {"apiVersion": "unserved.kubeproof.test/v1", "kind": "Widget"}

    with replica_set_owned_by(kube, unserved) as link:
        member = kube.create(owned(pod("member", bridge_template), by=link))

        eventually(member, hold=BRIEFLY).should(show_scheduler_error())


@pytest.mark.kube_requirement("OWNER-8")
def test_a_cycle_stalls_only_its_own_pod(kube: Kube, bridge_template: Obj) -> None:
    first, second = add_chain(kube, replica_set("first"), replica_set("second"))
    first.patch({"metadata": {"ownerReferences": [reference_to(second)]}})

    below = kube.create(owned(replica_set("below", bridge_template), by=second))

    expect_unscheduled(kube, bridge_template, only_pod_of(kube, below))


@pytest.mark.kube_requirement("OWNER-8")
def test_a_pod_may_have_32_owners_and_no_more(kube: Kube, bridge_template: Obj) -> None:
    links = add_chain(kube, *(replica_set(f"link-{number}") for number in range(MAX_OWNERS)))
    too_deep = kube.create(owned(replica_set("too-deep", bridge_template), by=links[-1]))
    deepest = kube.create(owned(replica_set("deepest", bridge_template), by=links[-2]))

    eventually(only_pod_of(kube, deepest)).should(be_scheduled())
    expect_unscheduled(kube, bridge_template, only_pod_of(kube, too_deep))


@pytest.mark.kube_requirement("OWNER-9")
def test_an_owner_with_another_uid_counts_as_missing(kube: Kube, bridge_template: Obj) -> None:
    namesake = kube.create(replica_set("namesake"))

    with replica_set_owned_by(kube, to_missing_replica_set(namesake.name)) as link:
        member = kube.create(owned(pod("member", bridge_template), by=link))
        expect_unscheduled(kube, bridge_template, member)

        link.patch({"metadata": {"ownerReferences": [reference_to(namesake)]}})

        eventually(member, timeout=RETRIED).should(be_scheduled())
