"""QUOTA: which queues reserve, how much, and on which Nodes."""

import pytest

from kubeproof.cluster import Handle, Kube, Selection
from kubeproof.conformance import Controller
from kubeproof.matchers import (
    Matcher,
    be_numerically,
    consist_of,
    consistently,
    eventually,
    expect,
    have_condition,
    have_len,
    match_object,
    record,
)
from kubeproof.suites._jobs import pod_template
from kubeproof.suites._objects import set_condition
from kubeproof.suites._queues import (
    KUEUE,
    add_queue,
    admission_check,
    cluster_queue,
    local_queue,
    open_queue,
    resource_flavor,
    resource_group,
)
from kubeproof.suites._timing import BRIEFLY
from kubeproof.suites._workloads import hold_quota, pod_set, wait_for_quota, workload, workloads


def be_inactive(reason: str) -> Matcher:
    return have_condition("Active", "False", reason=reason)


def be_active() -> Matcher:
    return have_condition("Active", "True", reason="Ready")


def expect_no_quota(kube: Kube, waiting: Handle) -> None:
    """Assert that a Workload gets no quota, even after a newer one in another queue has."""
    open_queue(kube, "open")
    eventually(kube.create(workload("sentinel", queue="open"))).should(hold_quota())
    consistently(waiting, duration=BRIEFLY).should_not(have_condition("QuotaReserved"))


def holders(kube: Kube) -> Selection:
    return kube.all("Workload", api_version=KUEUE, where=lambda found: "admission" in found.get("status", {}))


@pytest.mark.kube_requirement("QUOTA-1")
def test_a_cluster_queue_is_active_once_all_that_it_names_is(kube: Kube) -> None:
    name = kube.namespace
    queue = kube.create(cluster_queue(name, resource_group(name, {"cpu": 1})))
    eventually(queue).should(be_inactive("FlavorNotFound"))

    kube.create(resource_flavor(name))
    eventually(queue).should(be_active())

    queue.patch({"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": name}]}}})
    eventually(queue).should(be_inactive("AdmissionCheckNotFound"))

    check = kube.create(admission_check(name))
    eventually(queue).should(be_inactive("AdmissionCheckInactive"))

    set_condition(check, "Active", "True", "Active")
    eventually(queue).should(be_active())


@pytest.mark.kube_requirement("QUOTA-1")
def test_a_stopped_cluster_queue_reserves_nothing(kube: Kube) -> None:
    queue = add_queue(kube, stopPolicy="Hold")
    eventually(queue).should(be_inactive("Stopped"))
    train = kube.create(workload("train"))
    expect_no_quota(kube, train)

    queue.patch({"spec": {"stopPolicy": "None"}})

    eventually(queue).should(be_active())
    eventually(train).should(hold_quota())


@pytest.mark.kube_requirement("QUOTA-1")
def test_a_cluster_queue_with_no_selector_serves_no_namespace(kube: Kube) -> None:
    open_queue(kube, namespaceSelector=None)

    expect_no_quota(kube, kube.create(workload("train")))


@pytest.mark.kube_requirement("QUOTA-1")
def test_a_cluster_queue_serves_only_the_namespaces_that_it_selects(kube: Kube) -> None:
    queue = open_queue(kube, namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": kube.namespace}})
    other = kube.new_namespace()
    other.create(local_queue("team", queue.name))
    theirs = other.create(workload("train"))

    eventually(kube.create(workload("train"))).should(hold_quota())

    consistently(theirs, duration=BRIEFLY).should_not(have_condition("QuotaReserved"))


@pytest.mark.kube_requirement("QUOTA-2")
def test_a_workload_that_just_fits_has_its_usage_recorded(kube: Kube) -> None:
    queue = open_queue(kube, quotas={"cpu": "3500m", "memory": "3Gi"})
    requests_win = pod_template(resources={"requests": {"cpu": "500m"}, "limits": {"cpu": "2", "memory": "1Gi"}})
    two_containers = pod_template()
    two_containers["spec"]["containers"].append(two_containers["spec"]["containers"][0] | {"name": "second"})

    train = kube.create(workload("train", pod_set("workers", requests_win, count=3), pod_set("driver", two_containers)))

    eventually(train).should(hold_quota())
    flavor = queue.name
    assignments = [
        {
            "name": "workers",
            "count": 3,
            "flavors": {"cpu": flavor, "memory": flavor},
            "resourceUsage": {"cpu": "1500m", "memory": "3Gi"},
        },
        {"name": "driver", "count": 1, "flavors": {"cpu": flavor}, "resourceUsage": {"cpu": "2"}},
    ]
    expect(train).to(
        match_object({"status": {"admission": {"clusterQueue": queue.name, "podSetAssignments": assignments}}})
    )


@pytest.mark.kube_requirement("QUOTA-3")
def test_a_workload_larger_than_the_quota_is_pending(kube: Kube) -> None:
    open_queue(kube, quotas={"cpu": "2999m"})

    eventually(kube.create(workload("train", pod_set(count=3)))).should(wait_for_quota())


@pytest.mark.kube_requirement("QUOTA-3")
def test_a_burst_of_workloads_never_exceeds_the_quota(kube: Kube) -> None:
    queue = add_queue(kube, quotas={"cpu": 3}, stopPolicy="Hold")
    eventually(queue).should(have_condition("Active", "False"))
    for number in range(6):
        kube.create(workload(f"train-{number}"))

    with record(holders(kube)) as history:
        queue.patch({"spec": {"stopPolicy": "None"}})
        eventually(holders(kube), hold=BRIEFLY).should(have_len(3))

    history.should_never(have_len(be_numerically(">", 3)))
    eventually(workloads(kube)).should(consist_of([hold_quota(), wait_for_quota()] * 3))


@pytest.mark.kube_requirement("QUOTA-3")
@pytest.mark.kube_needs("restart")
def test_reservations_outlast_a_restart(kube: Kube, kube_controller: Controller) -> None:
    open_queue(kube, quotas={"cpu": 1})
    first = kube.create(workload("first"))
    eventually(first).should(hold_quota())

    kube_controller.kill()
    kube_controller.start()

    eventually(kube.create(workload("second", priority=1)), hold=BRIEFLY).should(wait_for_quota())
    expect(first).to(hold_quota())


@pytest.mark.kube_requirement("QUOTA-3")
def test_a_workload_is_inadmissible_while_its_queue_is_missing(kube: Kube) -> None:
    train = kube.create(workload("train", queue="late"))
    eventually(train).should(have_condition("QuotaReserved", "False", reason="Inadmissible"))

    open_queue(kube, "late")

    eventually(train).should(hold_quota())
