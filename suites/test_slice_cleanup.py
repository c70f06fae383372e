"""SLICE: Slices go when their Workload no longer needs them, and not before."""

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
from kubeproof.suites._objects import held, labelled
from kubeproof.suites._slices import SLICE_FINALIZER, TpuPool, Training, activate, revision_of, tpu_job
from kubeproof.suites._timing import BRIEFLY, RETRIED
from kubeproof.suites._workloads import be_running, deactivate, set_check

# Each of these ends a Workload's need for its Slices.
ENDINGS: dict[str, Callable[[Training, str], object]] = {
    "deleted": lambda train, _: train.workload.delete(),
    "job-deleted": lambda train, _: train.job.delete(),
    "finished": lambda train, _: end(train.kube, train.job),
    "evicted": lambda train, check: set_check(train.workload, check, "Retry"),
    "deactivated": lambda train, _: deactivate(train.workload),
}


def start_admitted(tpus: TpuPool, name: str) -> tuple[Training, Handle]:
    train = tpus.submit_prebuilt(name)
    [only] = train.await_slices()
    activate(only)
    eventually(train.job).should(be_running())
    return train, only


def stop_queue(tpus: TpuPool) -> None:
    """Keep an evicted Workload from being given quota, and so Slices, again."""
    tpus.queue.patch({"spec": {"stopPolicy": "Hold"}})
    eventually(tpus.queue).should(have_condition("Active", "False"))


def be_released() -> Matcher:
    return satisfy_any(be_not_found_error(), not_(have_finalizer(SLICE_FINALIZER)))


def start_with_pod(tpus: TpuPool, build: JobBuilder) -> tuple[Training, Handle]:
    """Give a job that has a Slice, and a Pod that bears the job's label."""
    train = tpus.submit(tpu_job("train", build))
    train.await_slices()
    member = train.kube.create(labelled(pod("member"), {POD_LABELS[train.job.kind]: train.job.name}))
    return train, member


@pytest.mark.kube_requirement("SLICE-12")
@pytest.mark.parametrize("ending", ENDINGS)
def test_slices_are_deleted_before_the_finalizer_goes(tpus: TpuPool, ending: str) -> None:
    train, only = start_admitted(tpus, "train")
    stop_queue(tpus)

    # Both are held, so that each write leaves a version behind that tells when it was made.
    with held(train.workload), record(train.workload) as history:
        with held(only):
            ENDINGS[ending](train, tpus.check)
            deleted = revision_of(eventually(only).should(be_being_deleted()))
        eventually(train.workload).should(be_released())

    earlier = [version for version in history.versions if revision_of(version) < deleted]
    expect(earlier).to(have_each(have_finalizer(SLICE_FINALIZER)))
    expect(train.slices).to(be_empty())


@pytest.mark.kube_requirement("SLICE-12")
@pytest.mark.kube_needs("restart")
def test_what_ended_while_the_controller_was_down_is_cleaned_up(tpus: TpuPool, kube_controller: Controller) -> None:
    trainings = {ending: start_admitted(tpus, ending)[0] for ending in ENDINGS}
    stop_queue(tpus)

    kube_controller.kill()
    for ending, train in trainings.items():
        ENDINGS[ending](train, tpus.check)
    kube_controller.start()

    for train in trainings.values():
        eventually(train.workload).should(be_released())
        expect(train.slices).to(be_empty())


@pytest.mark.kube_requirement("SLICE-13")
@pytest.mark.parametrize(("build", "phase"), [(job, "Failed"), (job_set, "Succeeded")], ids=["Job", "JobSet"])
def test_clean_up_waits_for_the_jobs_pods(tpus: TpuPool, build: JobBuilder, phase: str) -> None:
    train, member = start_with_pod(tpus, build)
    # This one is made after the Pod, which gives the controller time to learn of that, and is ended last.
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

    with held(only):
        train.workload.delete()
        eventually(only).should(be_being_deleted())
        consistently(train.workload, duration=BRIEFLY).should(have_finalizer(SLICE_FINALIZER))

    eventually(train.workload).should(be_not_found_error())
