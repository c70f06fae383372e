"""WORKLOAD: how a job and its Workload start, finish and are deleted."""

import pytest

from kubeproof.cluster import Kube
from kubeproof.matchers import (
    be_being_deleted,
    be_not_found_error,
    consistently,
    eventually,
    expect,
    have_condition,
    have_field,
    have_finalizer,
    match_object,
    satisfy_all,
)
from kubeproof.suites._jobs import QUEUE_LABEL, JobBuilder, end, for_each_job_kind, job, queued
from kubeproof.suites._objects import deletion_blocked, labelled, uid_of
from kubeproof.suites._queues import add_check, open_queue
from kubeproof.suites._timing import BRIEFLY
from kubeproof.suites._workloads import IN_USE, be_running, be_suspended, have_check, set_check, submit, workload_of


@pytest.mark.kube_requirement("WORKLOAD-4")
@for_each_job_kind
def test_a_job_is_suspended_until_admitted(kube: Kube, build: JobBuilder) -> None:
    check = add_check(kube)
    open_queue(kube, checks=[check])
    owner = kube.create(labelled(build("train"), {QUEUE_LABEL: "team"}))
    train = workload_of(kube, owner)
    eventually(train).should(satisfy_all(have_condition("QuotaReserved"), have_check(check, "Pending")))
    eventually(owner, hold=BRIEFLY).should(be_suspended())

    set_check(train, check, "Ready")

    eventually(owner).should(be_running())
    expect(train).to(have_condition("Admitted"))


@pytest.mark.kube_requirement("WORKLOAD-4")
def test_a_job_that_is_resumed_by_hand_is_suspended_again(kube: Kube) -> None:
    owner = kube.create(queued(job("train"), "nowhere"))
    workload_of(kube, owner)

    owner.patch({"spec": {"suspend": False}})

    eventually(owner).should(be_suspended())


@pytest.mark.kube_requirement("WORKLOAD-4")
@pytest.mark.kube_needs("webhooks")
@for_each_job_kind
def test_a_queued_job_is_suspended_on_creation(kube: Kube, build: JobBuilder) -> None:
    expect(kube.dry_run(labelled(build("train"), {QUEUE_LABEL: "team"}))).to(be_suspended())
    expect(kube.dry_run(build("unlabelled"))).not_to(match_object({"spec": {"suspend": True}}))


@pytest.mark.kube_requirement("WORKLOAD-7")
@for_each_job_kind
@pytest.mark.parametrize("outcome", ["Succeeded", "Failed"])
def test_the_workload_finishes_with_its_job(kube: Kube, build: JobBuilder, outcome: str) -> None:
    open_queue(kube)
    owner = kube.create(queued(build("train")))
    train = workload_of(kube, owner)
    eventually(owner).should(be_running())
    expect(train).not_to(have_condition("Finished"))

    end(kube, owner, outcome)

    eventually(train).should(have_condition("Finished", reason=outcome))
    eventually(train).should_not(have_finalizer(IN_USE))


@pytest.mark.kube_requirement("WORKLOAD-8")
@for_each_job_kind
def test_the_workload_of_a_deleted_job_is_released(kube: Kube, build: JobBuilder) -> None:
    owner = kube.create(queued(build("train")))
    train = workload_of(kube, owner)

    owner.delete()

    eventually(train).should(be_not_found_error())


@pytest.mark.kube_requirement("WORKLOAD-8")
def test_the_workload_of_a_deleted_job_is_finished_and_left_to_the_garbage_collector(kube: Kube) -> None:
    owner = kube.create(queued(job("train")))
    train = workload_of(kube, owner)

    # The garbage collector waits while the job has a finalizer, so only the controller changes the Workload.
    with deletion_blocked(owner):
        owner.delete()

        eventually(train).should(have_condition("Finished", reason="OwnerNotFound"))
        eventually(train).should_not(have_finalizer(IN_USE))
        consistently(train, duration=BRIEFLY).should_not(be_being_deleted())


@pytest.mark.kube_requirement("WORKLOAD-9")
@for_each_job_kind
def test_a_deleted_workload_is_recreated(kube: Kube, build: JobBuilder) -> None:
    train = submit(kube, build("train"))
    first = uid_of(train.get())

    train.delete()

    eventually(train).should_not(have_field("metadata.uid", first))
