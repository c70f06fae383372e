"""SLICE: Slices are deleted when their Workload no longer needs them, and not before."""

from collections.abc import Callable

import pytest

from kubeproof.cluster import Handle
from kubeproof.conformance import Controller
from kubeproof.matchers import (
    Matcher,
    be_being_deleted,
    be_empty,
    be_not_found_error,
    consistently,
    eventually,
    expect,
    have_condition,
    have_each,
    have_finalizer,
    have_len,
    not_,
    record,
    satisfy_any,
)
from kubeproof.suites._jobs import POD_LABELS, JobBuilder, end, job, job_set, pod
from kubeproof.suites._objects import deletion_blocked, labelled
from kubeproof.suites._slices import SLICE_FINALIZER, TpuJob, TpuPool, activate, revision_of, tpu_job
from kubeproof.suites._timing import BRIEFLY, RETRIED
from kubeproof.suites._workloads import be_running, deactivate, set_check

# Each of these ends a Workload's need for its Slices.
ENDINGS: dict[str, Callable[[TpuJob, str], object]] = {
    "deleted": lambda train, _: train.workload.delete(),
    "job-deleted": lambda train, _: train.job.delete(),
    "finished": lambda train, _: end(train.kube, train.job),
    "evicted": lambda train, check: set_check(train.workload, check, "Retry"),
    "deactivated": lambda train, _: deactivate(train.workload),
}


def start_admitted(tpus: TpuPool, name: str) -> tuple[TpuJob, Handle]:
    train = tpus.submit_prebuilt(name)
    [only] = train.await_slices()
    activate(only)
    eventually(train.job).should(be_running())
    return train, only


def stop_queue(tpus: TpuPool) -> None:
    """Stop the queue, so that an evicted Workload does not get quota and Slices again."""
    tpus.queue.patch({"spec": {"stopPolicy": "Hold"}})
    eventually(tpus.queue).should(have_condition("Active", "False"))


def be_released() -> Matcher:
    return satisfy_any(be_not_found_error(), not_(have_finalizer(SLICE_FINALIZER)))


def start_with_pod(tpus: TpuPool, build: JobBuilder) -> tuple[TpuJob, Handle]:
    """Return a job that has a Slice, and a Pod with the job's label."""
    train = tpus.submit(tpu_job("train", build))
    train.await_slices()
    member = train.kube.create(labelled(pod("member"), {POD_LABELS[train.job.kind]: train.job.name}))
    return train, member


@pytest.mark.kube_requirement("SLICE-12")
@pytest.mark.parametrize("ending", ENDINGS)
def test_slices_are_deleted_before_the_finalizer_goes(tpus: TpuPool, ending: str) -> None:
    train, only = start_admitted(tpus, "train")
    stop_queue(tpus)

    # Finalizers keep both objects, so that their resourceVersions show the order of the writes.
    with deletion_blocked(train.workload), record(train.workload) as history:
        with deletion_blocked(only):
            ENDINGS[ending](train, tpus.check)
            deleted = revision_of(eventually(only).should(be_being_deleted()))
        eventually(train.workload).should(be_released())

    earlier = [version for version in history.versions if revision_of(version) < deleted]
    expect(earlier).to(have_each(have_finalizer(SLICE_FINALIZER)))
    expect(train.slices).to(be_empty())


@pytest.mark.kube_requirement("SLICE-12")
@pytest.mark.kube_needs("restart")
def test_workloads_that_ended_while_the_controller_was_down_are_cleaned_up(
    tpus: TpuPool, kube_controller: Controller
) -> None:
    tpu_jobs = {ending: start_admitted(tpus, ending)[0] for ending in ENDINGS}
    stop_queue(tpus)

    kube_controller.kill()
    for ending, train in tpu_jobs.items():
        ENDINGS[ending](train, tpus.check)
    kube_controller.start()

    for train in tpu_jobs.values():
        eventually(train.workload).should(be_released())
        expect(train.slices).to(be_empty())


@pytest.mark.kube_requirement("SLICE-13")
@pytest.mark.parametrize(("build", "phase"), [(job, "Failed"), (job_set, "Succeeded")], ids=["Job", "JobSet"])
def test_clean_up_waits_for_the_jobs_pods(tpus: TpuPool, build: JobBuilder, phase: str) -> None:
    train, member = start_with_pod(tpus, build)
    # The sentinel is created after the Pod and deactivated last. Once it is cleaned up, the controller has seen both.
    sentinel = tpus.submit(tpu_job("sentinel", build))
    sentinel.await_slices()

    deactivate(train.workload)
    deactivate(sentinel.workload)

    eventually(sentinel.slices).should(be_empty())
    consistently(train.slices, duration=BRIEFLY).should(have_len(1))
    expect(train.workload).to(have_finalizer(SLICE_FINALIZER))

    member.patch_status({"phase": phase})

    eventually(train.slices, timeout=RETRIED).should(be_empty())


@pytest.mark.kube_requirement("SLICE-13")
def test_clean_up_does_not_wait_for_the_pods_of_a_job_that_is_gone(tpus: TpuPool) -> None:
    train, _ = start_with_pod(tpus, job_set)

    train.job.delete()

    eventually(train.slices, timeout=RETRIED).should(be_empty())


@pytest.mark.kube_requirement("SLICE-14")
def test_the_finalizer_outlasts_the_slices(tpus: TpuPool) -> None:
    train = tpus.submit_prebuilt("train")
    [only] = train.await_slices()

    with deletion_blocked(only):
        train.workload.delete()
        eventually(only).should(be_being_deleted())
        consistently(train.workload, duration=BRIEFLY).should(have_finalizer(SLICE_FINALIZER))

    eventually(train.workload).should(be_not_found_error())
