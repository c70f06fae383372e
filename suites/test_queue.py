"""QUEUE: queue validation."""

import pytest

from kubeproof.cluster import Handle, Kube
from kubeproof.matchers import (
    be_forbidden_error,
    be_invalid_error,
    eventually,
    expect,
    have_condition,
    have_field,
    match_object,
    satisfy_any,
    succeed,
)
from kubeproof.suites._objects import Obj, set_condition
from kubeproof.suites._queues import cluster_queue, local_queue, open_queue, resource_flavor, resource_group
from kubeproof.suites._workloads import workload

for_valid_names = pytest.mark.parametrize("name", ["a.b", "a" * 253], ids=["dotted", "longest"])
for_invalid_names = pytest.mark.parametrize(
    "name",
    ["Bad_name", "Upper", "a..b", "", "a" * 254],
    ids=["underscore", "upper-case", "two-dots", "empty", "too-long"],
)


def queue_to(kube: Kube, name: str | None) -> Obj:
    """A LocalQueue of whichever version is served, so that older CRDs can be tested too."""
    return local_queue("team", name, api_version=kube.ref("LocalQueue", "team").api_version)


def assign(handle: Handle, name: str) -> Obj:
    return handle.patch_status({"admission": {"clusterQueue": name, "podSetAssignments": [{"name": handle.name}]}})


@pytest.mark.kube_requirement("QUEUE-1")
def test_a_queue_cannot_be_repointed(kube: Kube) -> None:
    queue = kube.create(queue_to(kube, "first"))

    expect(lambda: queue.patch({"spec": {"clusterQueue": "second"}})).to(
        be_invalid_error(field="spec.clusterQueue", message="field is immutable")
    )


@pytest.mark.kube_requirement("QUEUE-1")
def test_the_cluster_queue_is_immutable_even_for_a_user_who_may_patch(kube: Kube) -> None:
    queue = kube.create(queue_to(kube, "first"))

    def repoint_as(*verbs: str) -> None:
        user = kube.acting_as(
            rules=[{"apiGroups": ["kueue.x-k8s.io"], "resources": ["localqueues"], "verbs": list(verbs)}]
        )
        user.ref(queue.kind, queue.name).patch({"spec": {"clusterQueue": "second"}})

    expect(lambda: repoint_as("get")).to(be_forbidden_error())
    expect(lambda: repoint_as("get", "patch")).to(be_invalid_error(field="spec.clusterQueue"))


@pytest.mark.kube_requirement("QUEUE-2")
@for_valid_names
def test_a_queue_may_point_at_a_subdomain(kube: Kube, name: str) -> None:
    expect(lambda: kube.dry_run(queue_to(kube, name))).to(have_field("spec.clusterQueue", name))


@pytest.mark.kube_requirement("QUEUE-2")
@for_invalid_names
def test_an_invalid_cluster_queue_name_is_refused(kube: Kube, name: str) -> None:
    expect(lambda: kube.dry_run(queue_to(kube, name))).to(be_invalid_error(field="spec.clusterQueue"))


@pytest.mark.kube_requirement("QUEUE-3")
def test_labels_and_status_can_be_updated(kube: Kube) -> None:
    queue = kube.create(queue_to(kube, "first"))
    relabelled = {"metadata": {"labels": {"team": "blue"}}}

    expect(lambda: queue.patch(relabelled)).to(match_object(relabelled))
    expect(lambda: set_condition(queue, "Reviewed", "True", "Approved")).to(succeed())


@pytest.mark.kube_requirement("QUEUE-4")
@pytest.mark.parametrize("spec", [{"clusterQueue": None}, None], ids=["alone", "with-the-spec"])
def test_the_cluster_queue_cannot_be_removed(kube: Kube, spec: Obj | None) -> None:
    queue = kube.create(queue_to(kube, "first"))

    expect(lambda: queue.patch({"spec": spec})).to(be_invalid_error())


@pytest.mark.kube_requirement("QUEUE-4")
def test_the_cluster_queue_cannot_be_added_later(kube: Kube) -> None:
    def add_later() -> None:
        # A CRD that requires the field refuses the create instead, which also meets the requirement.
        kube.create(queue_to(kube, None)).patch({"spec": {"clusterQueue": "first"}})

    expect(add_later).to(be_invalid_error(field="spec.clusterQueue"))


@pytest.mark.kube_requirement("QUEUE-5")
def test_a_queue_is_active_while_its_cluster_queue_is(kube: Kube) -> None:
    name = kube.create(resource_flavor(kube.namespace)).name
    queue = kube.create(local_queue("team", name))
    eventually(queue).should(have_condition("Active", "False", reason="ClusterQueueDoesNotExist"))

    shared = kube.create(cluster_queue(name, resource_group(name, {"cpu": 1})))
    eventually(queue).should(have_condition("Active", "True", reason="Ready"))

    shared.delete()
    eventually(queue).should(have_condition("Active", "False", reason="ClusterQueueDoesNotExist"))


@pytest.mark.kube_requirement("QUEUE-6")
def test_a_workload_can_change_queue_only_until_it_holds_quota(kube: Kube) -> None:
    open_queue(kube, "team")
    train = kube.create(workload("train", queue="nowhere"))
    train.patch({"spec": {"queueName": "team"}})
    eventually(train).should(have_condition("QuotaReserved"))

    expect(lambda: train.patch({"spec": {"queueName": "other"}})).to(
        be_invalid_error(message="queueName is immutable while workload quota reserved")
    )


@pytest.mark.kube_requirement("QUEUE-7")
@for_valid_names
def test_an_admission_may_name_a_subdomain(kube: Kube, name: str) -> None:
    train = kube.create(workload("train"))

    expect(lambda: assign(train, name)).to(have_field("status.admission.clusterQueue", name))


@pytest.mark.kube_requirement("QUEUE-7")
@for_invalid_names
def test_an_invalid_name_in_an_admission_is_refused(kube: Kube, name: str) -> None:
    train = kube.create(workload("train"))

    expect(lambda: assign(train, name)).to(
        satisfy_any(
            be_invalid_error(field="status.admission.clusterQueue"),
            be_invalid_error(field="admission.clusterQueue"),  # as Kubernetes 1.30 names a field of the status
        )
    )
