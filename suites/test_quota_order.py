"""QUOTA and PRIO: the order in which waiting Workloads get quota."""

from itertools import pairwise

import pytest

from kubeproof.cluster import Handle, Kube
from kubeproof.matchers import eventually, expect, have_condition, have_field, satisfy_all
from kubeproof.suites._jobs import end, job_set, queued
from kubeproof.suites._queues import open_queue
from kubeproof.suites._workloads import be_running, deactivate, hold_quota, wait_for_quota, workload, workload_of


@pytest.fixture
def holder(kube: Kube) -> Handle:
    """A running JobSet that holds all of a queue's quota, which is enough for one Workload."""
    open_queue(kube, quotas={"cpu": 1})
    running = kube.create(queued(job_set("holder")))
    eventually(running).should(be_running())
    return running


def add_waiting(kube: Kube, name: str, priority: int | None = 0) -> Handle:
    waiting = kube.create(workload(name, priority=priority))
    eventually(waiting).should(wait_for_quota())
    return waiting


def expect_quota_in_order(holder: Handle, *in_order: Handle) -> None:
    """Only one Workload fits at a time, so one that gets quota too early blocks the expected one."""
    for leaving, due in pairwise([holder, *in_order]):
        leaving.delete()
        eventually(due).should(hold_quota())


@pytest.mark.kube_requirement("QUOTA-4")
def test_higher_priority_goes_first(kube: Kube, holder: Handle) -> None:
    middle, low, high = add_waiting(kube, "a", 20), add_waiting(kube, "b", 10), add_waiting(kube, "c", 30)

    expect_quota_in_order(holder, high, middle, low)


@pytest.mark.kube_requirement("QUOTA-4")
def test_of_equal_priorities_the_older_goes_first(kube: Kube, holder: Handle) -> None:
    older = add_waiting(kube, "z")
    # Ages are whole seconds on the server's clock.
    eventually(lambda: kube.dry_run(workload("clock"))).should_not(
        have_field("metadata.creationTimestamp", older.get()["metadata"]["creationTimestamp"])
    )
    newer = add_waiting(kube, "a")

    expect_quota_in_order(holder, older, newer)


@pytest.mark.kube_requirement("PRIO-6")
def test_no_priority_is_ordered_as_zero(kube: Kube, holder: Handle) -> None:
    below, unset, above = add_waiting(kube, "a", -1), add_waiting(kube, "b", None), add_waiting(kube, "c", 1)

    expect_quota_in_order(holder, above, unset, below)


@pytest.mark.kube_requirement("QUOTA-4")
def test_finishing_frees_quota_though_the_reservation_still_shows(kube: Kube, holder: Handle) -> None:
    waiting = add_waiting(kube, "next")

    end(kube, holder)

    eventually(waiting).should(hold_quota())
    expect(workload_of(kube, holder)).to(satisfy_all(have_condition("Finished"), have_condition("QuotaReserved")))


@pytest.mark.kube_requirement("QUOTA-4")
def test_eviction_frees_quota(kube: Kube, holder: Handle) -> None:
    waiting = add_waiting(kube, "next")

    deactivate(workload_of(kube, holder))

    eventually(waiting).should(hold_quota())
