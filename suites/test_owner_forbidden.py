"""OWNER: owners that the scheduler may not read."""

import pytest

from kubeproof.cluster import Kube
from kubeproof.matchers import eventually, expect, satisfy_all
from kubeproof.suites._jobs import job, job_set, only_pod_of, pod
from kubeproof.suites._objects import Obj
from kubeproof.suites._owners import (
    add_chain,
    add_deployment_by_hand,
    be_scheduled,
    deployment,
    have_root,
    have_settings,
    resolved,
    show_scheduler_error,
    third_party,
    with_settings,
)
from kubeproof.suites._rbac import Permissions
from kubeproof.suites._timing import BRIEFLY, RETRIED

pytestmark = pytest.mark.kube_needs("controller-rbac")


@pytest.fixture
def _deployments_forbidden(permissions: Permissions) -> None:
    if permissions.may_read("deployments.apps"):
        pytest.skip("the controller may read Deployments")


@pytest.mark.kube_requirement("OWNER-5")
@pytest.mark.usefixtures("_deployments_forbidden")
def test_a_forbidden_owner_above_a_readable_one_does_not_stop_the_pod(kube: Kube, bridge_template: Obj) -> None:
    _, readable = add_deployment_by_hand(kube, bridge_template)

    eventually(only_pod_of(kube, readable)).should(be_scheduled())


@pytest.mark.kube_requirement("OWNER-5")
@pytest.mark.kube_needs("resolved-job-annotation")
@pytest.mark.usefixtures("_deployments_forbidden")
def test_the_root_is_chosen_from_the_owners_that_were_read(kube: Kube, bridge_template: Obj) -> None:
    _, readable = add_deployment_by_hand(kube, bridge_template)

    expect(resolved(only_pod_of(kube, readable))).to(
        satisfy_all(have_root(readable), have_settings(account="ReplicaSet"))
    )


@pytest.mark.kube_requirement("OWNER-6")
@pytest.mark.kube_exclusive
def test_the_pod_of_a_forbidden_third_party_is_scheduled(
    kube: Kube, bridge_template: Obj, permissions: Permissions
) -> None:
    clone_set = third_party(kube, "CloneSet", "apps.kruise.io/v1alpha1")

    with permissions.forbidding("clonesets.apps.kruise.io"):
        _, member = add_chain(kube, clone_set, pod("member", bridge_template))

        eventually(member, timeout=RETRIED).should(be_scheduled())


@pytest.mark.kube_requirement("OWNER-6")
@pytest.mark.kube_needs("resolved-job-annotation")
@pytest.mark.usefixtures("_deployments_forbidden")
def test_a_pod_whose_direct_owner_is_forbidden_is_its_own_root(kube: Kube, bridge_template: Obj) -> None:
    owner = with_settings(deployment("web", bridge_template, paused=True), account="owner")

    _, member = add_chain(kube, owner, with_settings(pod("member", bridge_template), account="pod"))

    expect(resolved(member)).to(satisfy_all(have_root(member), have_settings(account="pod")))


@pytest.mark.kube_requirement("OWNER-7")
@pytest.mark.kube_exclusive
def test_a_forbidden_supported_owner_leaves_the_pod_to_be_retried(
    kube: Kube, bridge_template: Obj, permissions: Permissions
) -> None:
    with permissions.forbidding("jobsets.jobset.x-k8s.io"):
        _, child = add_chain(kube, job_set("train"), job("child", bridge_template))
        member = only_pod_of(kube, child)
        eventually(member, hold=BRIEFLY).should(show_scheduler_error())

    eventually(member, timeout=RETRIED).should(be_scheduled())
