"""SLICE: Slices are cluster-scoped and Workloads are not, so names can collide."""

import pytest

from kubeproof.matchers import (
    be_being_deleted,
    be_empty,
    be_not_found_error,
    be_numerically,
    consistently,
    eventually,
    expect,
    have_condition,
    have_field,
    have_len,
    not_,
    record,
    satisfy_all,
)
from kubeproof.suites._jobs import long_named_job
from kubeproof.suites._objects import uid_of
from kubeproof.suites._slices import TpuJob, TpuPool, tpu_job, tpu_template
from kubeproof.suites._timing import BRIEFLY
from kubeproof.suites._workloads import deactivate

MAX_NAME = 49


def expect_separate_slices(ours: TpuJob, theirs: TpuJob) -> None:
    [our_slice], [their_slice] = ours.await_slices(), theirs.await_slices()
    theirs_as_it_is = have_field("metadata.uid", uid_of(their_slice.get()))

    with record(their_slice) as history:
        ours.job.delete()
        eventually(our_slice).should(be_not_found_error())
        eventually(ours.workload).should(be_not_found_error())
        consistently(theirs.slices, duration=BRIEFLY).should(have_len(1))

    history.should_always(satisfy_all(theirs_as_it_is, not_(be_being_deleted())))


@pytest.mark.kube_requirement("SLICE-4")
def test_job_sets_of_one_name_keep_their_own_slices(tpus: TpuPool) -> None:
    ours = tpus.submit(tpu_job("train"))
    theirs = tpus.submit(tpu_job("train"), client=tpus.new_namespace())

    expect_separate_slices(ours, theirs)


@pytest.mark.kube_requirement("SLICE-4")
def test_prebuilt_workloads_of_one_name_keep_their_own_slices(tpus: TpuPool) -> None:
    ours = tpus.submit_prebuilt("train")
    theirs = tpus.submit_prebuilt("train", client=tpus.new_namespace())

    expect_separate_slices(ours, theirs)


@pytest.mark.kube_requirement("SLICE-5")
def test_long_names_that_differ_only_at_the_end_give_short_names_that_differ(tpus: TpuPool) -> None:
    tpu_jobs = [tpus.submit_prebuilt("n" * 62 + last) for last in "ab"]

    for train in tpu_jobs:
        [only] = train.await_slices()
        expect(only.name).to(have_len(be_numerically("<=", MAX_NAME)))


@pytest.mark.kube_requirement("SLICE-5")
def test_a_workload_gets_the_same_names_each_time(tpus: TpuPool) -> None:
    train = tpus.submit(tpu_job("train", replicas=2), partitions=2)
    names = [each.name for each in train.await_slices(2)]
    deactivate(train.workload)
    eventually(train.slices).should(be_empty())
    eventually(train.workload).should(have_condition("QuotaReserved", "False"))

    train.workload.patch({"spec": {"active": True}})

    expect([each.name for each in train.await_slices(2)]).to(names)


@pytest.mark.kube_requirement("SLICE-6")
def test_workloads_with_the_same_joined_namespace_and_name_both_get_slices(tpus: TpuPool) -> None:
    first = tpus.submit_prebuilt("c", client=tpus.new_namespace("a-b"))
    second = tpus.submit_prebuilt("b-c", client=tpus.new_namespace("a"))

    first.await_slices()
    second.await_slices()


@pytest.mark.kube_requirement("SLICE-7")
def test_a_cut_just_after_a_dot_gives_a_valid_name(tpus: TpuPool) -> None:
    # Wherever the cut falls, it follows a dot in one of these.
    tpu_jobs = [tpus.submit_prebuilt(start + ".a" * 30) for start in ("a", "aa")]

    for train in tpu_jobs:
        train.await_slices()


@pytest.mark.kube_requirement("SLICE-7")
def test_the_longest_workload_name_gives_a_valid_name(tpus: TpuPool) -> None:
    train = tpus.submit(long_named_job("n" * 253, tpu_template()))

    train.await_slices()
