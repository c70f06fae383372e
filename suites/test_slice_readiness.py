"""SLICE: the admission check follows the hardware."""

import pytest

from kubeproof.cluster import Handle
from kubeproof.conformance import Controller
from kubeproof.matchers import (
    Matcher,
    be_element_of,
    consistently,
    contain_element,
    eventually,
    expect,
    have_condition,
    have_field,
    have_len,
    match_object,
    not_,
    record,
    satisfy_all,
)
from kubeproof.suites._objects import await_versions, set_condition, uid_of
from kubeproof.suites._slices import TpuJob, TpuPool, activate, tpu_job
from kubeproof.suites._timing import BRIEFLY, RETRIED
from kubeproof.suites._workloads import have_check


def report(check: str, state: str, message: str) -> Matcher:
    return match_object({"status": {"admissionChecks": [{"name": check, "state": state, "message": message}]}})


def start_running(tpus: TpuPool) -> tuple[TpuJob, list[Handle]]:
    """Return a job whose two Slices are active, and those Slices."""
    train = tpus.submit(tpu_job("train", replicas=2), partitions=2)
    slices = train.await_slices(2)
    activate(*slices)
    eventually(train.workload).should(have_condition("Admitted"))
    return train, slices


def contain_any_of(slices: list[Handle]) -> Matcher:
    """Matches a list with any of these Slices. It compares UIDs, since replacements have the same names."""
    return contain_element(have_field("metadata.uid", be_element_of([uid_of(each.get()) for each in slices])))


@pytest.mark.kube_requirement("SLICE-9")
def test_the_check_is_pending_until_every_slice_is_active(tpus: TpuPool) -> None:
    train = tpus.submit(tpu_job("train", replicas=2), partitions=2)
    first, second = train.await_slices(2)

    with record(train.workload) as history:
        eventually(train.workload).should(report(tpus.check, "Pending", "Slices are in states: 2 CREATED"))
        activate(first)
        eventually(train.workload).should(report(tpus.check, "Pending", "Slices are in states: 1 CREATED, 1 ACTIVE"))
        set_condition(second, "Ready", "False", "ACTIVATING")
        consistently(train.workload, duration=BRIEFLY).should(have_check(tpus.check, "Pending"))
    history.should_always(have_check(tpus.check, "Pending"))

    activate(second, reason="ACTIVE_DEGRADED")

    eventually(train.workload).should(have_check(tpus.check, "Ready"))
    update = {"name": "main", "nodeSelector": {"cloud.google.com/gke-tpu-topology": "4x4x4"}}
    expect(train.workload).to(have_field(f"status.admissionChecks[name={tpus.check}].podSetUpdates", [update]))


@pytest.mark.kube_requirement("SLICE-10")
@pytest.mark.parametrize("reason", ["FAILED", "SliceCreationFailed"])
def test_a_failed_slice_causes_a_retry_and_all_slices_are_deleted(tpus: TpuPool, reason: str) -> None:
    train, slices = start_running(tpus)
    old_slices = contain_any_of(slices)

    with record(train.workload) as history:
        set_condition(slices[0], "Ready", "False", reason)

        await_versions(history, have_check(tpus.check, "Retry"))
        await_versions(history, have_condition("TPUSliceFailure", reason="RuntimeFailure"))
    eventually(train.slices).should_not(old_slices)


@pytest.mark.kube_requirement("SLICE-10")
def test_a_deleted_slice_causes_a_retry_and_all_slices_are_deleted(tpus: TpuPool) -> None:
    train, slices = start_running(tpus)
    old_slices = contain_any_of(slices)

    with record(train.workload) as history:
        slices[0].delete()

        await_versions(history, have_check(tpus.check, "Retry"))
        await_versions(history, have_condition("TPUSliceFailure", reason="Deletion"))
    eventually(train.slices).should_not(old_slices)


@pytest.mark.kube_requirement("SLICE-11")
@pytest.mark.kube_needs("restart", "adjustable-activation-timeout")
def test_only_a_slice_that_is_not_ready_in_time_is_replaced(tpus: TpuPool, kube_controller: Controller) -> None:
    running, active_slices = start_running(tpus)
    stuck = tpus.submit(tpu_job("stuck"))
    kept, replaced = contain_any_of(active_slices), contain_any_of(stuck.await_slices())

    kube_controller.restart(env={"KUBEPROOF_ACTIVATION_TIMEOUT": "1"})

    eventually(stuck.slices, timeout=RETRIED).should(satisfy_all(have_len(1), not_(replaced)))
    expect(running.slices).to(satisfy_all(have_len(2), kept))
