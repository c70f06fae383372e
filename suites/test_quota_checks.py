"""QUOTA: admission checks, and eviction."""

import pytest

from kubeproof.cluster import Handle, Kube
from kubeproof.matchers import be_absent, consistently, eventually, have_condition, have_field, record, satisfy_all
from kubeproof.suites._jobs import JobBuilder, for_each_job_kind, job_set, queued
from kubeproof.suites._objects import Obj, await_versions
from kubeproof.suites._queues import add_check, open_queue
from kubeproof.suites._timing import BRIEFLY
from kubeproof.suites._workloads import (
    be_admitted,
    be_running,
    be_suspended,
    deactivate,
    have_check,
    hold_quota,
    pod_set,
    set_check,
    wait_for_quota,
    workload,
    workload_of,
)


@pytest.fixture
def check(kube: Kube) -> str:
    """The one admission check of the queue `team`, which has room for one Workload."""
    name = add_check(kube)
    open_queue(kube, quotas={"cpu": 1}, checks=[name])
    return name


def run(kube: Kube, obj: Obj, check: str) -> tuple[Handle, Handle]:
    """Give a job that has passed the check and is running, and its Workload."""
    owner = kube.create(queued(obj))
    train = workload_of(kube, owner)
    eventually(train).should(satisfy_all(hold_quota(), have_check(check, "Pending")))
    set_check(train, check, "Ready")
    eventually(owner).should(be_running())
    return owner, train


@pytest.mark.kube_requirement("QUOTA-5")
def test_admission_waits_for_every_check(kube: Kube) -> None:
    first, second = add_check(kube, "first"), add_check(kube, "second")
    open_queue(kube, checks=[first, second])
    train = kube.create(workload("train"))
    eventually(train).should(satisfy_all(hold_quota(), have_check(first, "Pending"), have_check(second, "Pending")))

    set_check(train, first, "Ready")
    eventually(kube.create(workload("sentinel"))).should(hold_quota())
    consistently(train, duration=BRIEFLY).should_not(have_condition("Admitted"))

    set_check(train, second, "Ready")
    eventually(train).should(be_admitted())


@pytest.mark.kube_requirement("QUOTA-5")
def test_admission_waits_for_quota_too(kube: Kube, check: str) -> None:
    train = kube.create(workload("train", pod_set(count=2)))
    eventually(train).should(wait_for_quota())

    set_check(train, check, "Ready")
    eventually(kube.create(workload("sentinel"))).should(hold_quota())

    consistently(train, duration=BRIEFLY).should_not(have_condition("Admitted"))


@pytest.mark.kube_requirement("QUOTA-5")
def test_with_no_checks_quota_is_enough(kube: Kube) -> None:
    open_queue(kube)

    eventually(kube.create(workload("train"))).should(satisfy_all(hold_quota(), be_admitted()))


@pytest.mark.kube_requirement("QUOTA-6")
@for_each_job_kind
def test_retry_evicts_and_requeues(kube: Kube, check: str, build: JobBuilder) -> None:
    owner, train = run(kube, build("train"), check)
    evicted = have_condition("Evicted", reason="AdmissionCheck")
    freed = satisfy_all(have_condition("QuotaReserved", "False"), have_field("status.admission", be_absent()))
    requeued = satisfy_all(hold_quota(), have_check(check, "Pending"))

    with record(train) as history:
        set_check(train, check, "Retry")

        await_versions(history, evicted)
        await_versions(history, freed, requeued)
    eventually(owner).should(be_suspended())


@pytest.mark.kube_requirement("QUOTA-7")
def test_deactivation_evicts(kube: Kube, check: str) -> None:
    owner, train = run(kube, job_set("train"), check)

    deactivate(train)

    eventually(train).should(have_condition("Evicted", reason="Deactivated"))
    eventually(owner).should(be_suspended())


@pytest.mark.kube_requirement("QUOTA-7")
def test_rejection_deactivates(kube: Kube, check: str) -> None:
    _, train = run(kube, job_set("train"), check)

    set_check(train, check, "Rejected")

    eventually(train).should(have_field("spec.active", False))
    eventually(train).should(have_condition("Evicted", reason="DeactivatedDueToAdmissionCheck"))
