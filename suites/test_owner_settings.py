"""OWNER: the root and its settings, as the annotation of OWNER-11 shows them."""

import pytest

from kubeproof.cluster import Kube
from kubeproof.matchers import contain_element, eventually, expect, have_annotation, not_, record, satisfy_all
from kubeproof.suites._jobs import job, job_set, only_pod_of, pod
from kubeproof.suites._objects import Obj, annotated, identity_of, owned
from kubeproof.suites._owners import (
    FORMER_PREFIX,
    RESOLVED,
    add_chain,
    add_deployment_by_hand,
    be_scheduled,
    cron_job,
    have_root,
    have_settings,
    replica_set,
    resolved,
    third_party,
    with_settings,
)
from kubeproof.suites._rbac import Permissions

pytestmark = pytest.mark.kube_needs("resolved-job-annotation")


@pytest.mark.kube_requirement("OWNER-2")
def test_an_owner_that_is_no_controller_is_not_followed(kube: Kube, bridge_template: Obj) -> None:
    bystander = kube.create(job_set("bystander"))
    member = kube.create(owned(pod("member", bridge_template), by=bystander, controller=False))
    child = kube.create(owned(job("child", bridge_template), by=bystander, controller=False))

    expect(resolved(member)).to(have_root(member))
    expect(resolved(only_pod_of(kube, child))).to(have_root(child))


@pytest.mark.kube_requirement("OWNER-2")
def test_the_root_is_the_highest_supported_owner(kube: Kube, bridge_template: Obj) -> None:
    _, highest, _, lowest = add_chain(
        kube, replica_set("above"), job_set("highest"), replica_set("between"), job("lowest", bridge_template)
    )

    expect(resolved(only_pod_of(kube, lowest))).to(have_root(highest))


@pytest.mark.kube_requirement("OWNER-2")
@pytest.mark.kube_needs("controller-rbac")
def test_the_root_under_a_cron_job_is_its_job(kube: Kube, bridge_template: Obj, permissions: Permissions) -> None:
    permissions.grant("cronjobs.batch")

    _, child = add_chain(kube, cron_job("yearly"), job("child", bridge_template))

    expect(resolved(only_pod_of(kube, child))).to(have_root(child))


@pytest.mark.kube_requirement("OWNER-2")
@pytest.mark.kube_needs("controller-rbac")
def test_with_no_supported_owner_the_root_is_the_highest(
    kube: Kube, bridge_template: Obj, permissions: Permissions
) -> None:
    permissions.grant("deployments.apps")

    top, bottom = add_deployment_by_hand(kube, bridge_template)

    expect(resolved(only_pod_of(kube, bottom))).to(satisfy_all(have_root(top), have_settings(account="Deployment")))


@pytest.mark.kube_requirement("OWNER-2")
@pytest.mark.kube_exclusive
def test_a_leader_worker_set_is_a_supported_owner(kube: Kube, bridge_template: Obj) -> None:
    group = third_party(kube, "LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1")

    _, supported, lowest = add_chain(kube, replica_set("above"), group, replica_set("lowest", bridge_template))

    expect(resolved(only_pod_of(kube, lowest))).to(have_root(supported))


@pytest.mark.kube_requirement("OWNER-3")
def test_settings_come_from_the_root_alone(kube: Kube, bridge_template: Obj) -> None:
    root = with_settings(job_set("root"), account="root", qos="high")
    template = with_settings(bridge_template, account="pod", timelimit="5")

    _, child = add_chain(kube, root, with_settings(job("child", template), account="child", partition="debug"))

    expect(resolved(only_pod_of(kube, child))).to(have_settings(account="root", qos="high"))


@pytest.mark.kube_requirement("OWNER-3")
def test_a_pods_settings_are_ignored_even_if_the_root_has_none(kube: Kube, bridge_template: Obj) -> None:
    root = kube.create(job("root", with_settings(bridge_template, account="pod")))

    expect(resolved(only_pod_of(kube, root))).to(have_settings())


@pytest.mark.kube_requirement("OWNER-4")
@pytest.mark.parametrize(("seconds", "minutes"), [(600, "10"), (601, "11")], ids=["whole", "rounded-up"])
def test_a_root_jobs_deadline_is_the_time_limit(kube: Kube, bridge_template: Obj, seconds: int, minutes: str) -> None:
    root = kube.create(job("root", bridge_template, activeDeadlineSeconds=seconds))

    expect(resolved(only_pod_of(kube, root))).to(have_settings(timelimit=minutes))


@pytest.mark.kube_requirement("OWNER-4")
def test_a_deadline_yields_to_the_setting_and_counts_only_on_the_root(kube: Kube, bridge_template: Obj) -> None:
    both = kube.create(with_settings(job("both", bridge_template, activeDeadlineSeconds=600), timelimit="25"))
    _, child = add_chain(kube, job_set("root"), job("child", bridge_template, activeDeadlineSeconds=600))

    expect(resolved(only_pod_of(kube, both))).to(have_settings(timelimit="25"))
    expect(resolved(only_pod_of(kube, child))).to(have_settings())


@pytest.mark.kube_requirement("OWNER-4")
def test_a_deadline_of_zero_is_no_time_limit(kube: Kube, bridge_template: Obj) -> None:
    # Such a Job would fail before it made a Pod of its own.
    _, child = add_chain(
        kube, job("root", activeDeadlineSeconds=0, suspend=True), replica_set("child", bridge_template)
    )

    expect(resolved(only_pod_of(kube, child))).to(have_settings())


@pytest.mark.kube_requirement("OWNER-10")
def test_the_former_prefix_fills_what_the_current_one_leaves_unset(kube: Kube, bridge_template: Obj) -> None:
    former = with_settings(pod("bare", bridge_template), FORMER_PREFIX, account="former", partition="debug")

    bare = kube.create(with_settings(former, account="current"))

    expect(resolved(bare)).to(have_settings(account="current", partition="debug"))


@pytest.mark.kube_requirement("OWNER-11")
def test_a_pod_is_annotated_before_it_is_bound(kube: Kube, bridge_template: Obj) -> None:
    with record(kube.all("Pod")) as history:
        bare = kube.create(
            annotated(with_settings(pod("bare", bridge_template), timelimit="5"), {"example.com/qos": "no"})
        )
        eventually(bare).should(be_scheduled())

    history.should_never(contain_element(satisfy_all(be_scheduled(), not_(have_annotation(RESOLVED)))))
    expect(resolved(bare)).to({"root": identity_of(bare), "settings": {"timelimit": "5"}})
