"""The controller behind the fault proxy: lost replies, stale caches and refusals."""

from collections import Counter
from functools import partial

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
    have_len,
    not_,
)
from kubeproof.suites._jobs import job_set, pod_template, queued
from kubeproof.suites._objects import deletion_blocked, owned
from kubeproof.suites._queues import open_queue
from kubeproof.suites._slices import SLICE_FINALIZER, TpuJob, TpuPool, activate, tpu_job
from kubeproof.suites._timing import BRIEFLY, RETRIED
from kubeproof.suites._workloads import (
    be_admitted,
    be_running,
    hold_quota,
    pod_set,
    wait_for_quota,
    workload,
    workloads_of,
)

# In a job's life, if every state that can be passed over is.
FEWEST_WRITES = 14


@pytest.fixture
def tpus(kube, kube_nodes, kube_proxy):
    return TpuPool(kube, kube_nodes)


def is_no_event(request):
    return request["kind"] != "Event"


def await_firing(fault):
    eventually(lambda: fault.fired > 0).should(True)


def test_a_lost_reply_and_a_stale_cache_do_not_give_quota_out_twice(kube, kube_proxy):
    queue = open_queue(kube, quotas={"cpu": 1})
    queue.patch({"spec": {"stopPolicy": "Hold"}})
    eventually(queue).should(have_condition("Active", "False"))
    first, second = kube.create(workload("first", priority=1)), kube.create(workload("second"))
    for each in (first, second):
        eventually(each).should(have_condition("QuotaReserved", "False"))

    with kube_proxy.hold_events("Workload"):
        kube_proxy.drop_reply(kind="Workload", name="first")
        queue.patch({"spec": {"stopPolicy": "None"}})
        eventually(first).should(hold_quota())
        eventually(second, hold=BRIEFLY).should(wait_for_quota())

    first.delete()
    eventually(second).should(hold_quota())


@pytest.mark.slow
def test_quota_that_was_set_aside_returns_when_its_workload_no_longer_fits(kube, kube_proxy):
    queue = open_queue(kube, quotas={"cpu": 1})
    large = kube.create(workload("large", pod_set(count=2), priority=1))
    eventually(large).should(wait_for_quota())

    def set_quota(cpu):
        groups = queue.get()["spec"]["resourceGroups"]
        groups[0]["flavors"][0]["resources"][0]["nominalQuota"] = cpu
        queue.patch({"spec": {"resourceGroups": groups}})

    failing = kube_proxy.refuse(500, times=None, verb="patch", kind="Workload", name="large")
    set_quota(2)
    await_firing(failing)
    set_quota(1)
    small = kube.create(workload("small"))
    eventually(small).should(wait_for_quota())
    eventually(queue).should(have_condition("Active"))
    failing.lift()

    eventually(small).should(hold_quota())


@pytest.mark.slow
def test_bad_workloads_stall_no_other(kube, kube_proxy):
    open_queue(kube)
    kube_proxy.refuse(500, times=None, verb="patch", kind="Workload", name="cursed")
    kube.create(workload("cursed", priority=2))
    kube.create(workload("garbled", pod_set(template={"spec": {"containers": [7]}}), priority=2))
    unreadable = kube.create(workload("odd", pod_set(template=pod_template(resources={"requests": {"cpu": "lots"}}))))

    eventually(kube.create(workload("good"))).should(be_admitted())
    eventually(unreadable).should(have_condition("QuotaReserved", "False", message="not a quantity"))


def test_the_finalizer_waits_for_a_slice_that_the_controller_never_heard_of(tpus, kube_proxy):
    with kube_proxy.hold_events("Slice"):
        kube_proxy.drop_reply(verb="create", kind="Slice")
        kube_proxy.refuse(500, nth=2, times=None, verb="create", kind="Slice")
        train = tpus.submit_prebuilt("train")
        [only] = train.await_slices()
        eventually(kube_proxy.requests(verb="create", kind="Slice")).should(have_len(be_numerically(">", 1)))

        with deletion_blocked(only):
            train.workload.delete()

            eventually(only).should(be_being_deleted())
            consistently(train.workload, duration=BRIEFLY).should(be_being_deleted())
    eventually(train.workload).should(be_not_found_error())


@pytest.mark.slow
def test_a_job_that_the_cache_lacks_is_not_taken_for_deleted(kube, kube_proxy):
    with kube_proxy.hold_events("JobSet"):
        child = kube.create(owned(workload("child"), kube.create(job_set("parent"))))

        eventually(kube_proxy.requests(verb="get", kind="JobSet")).should(not_(be_empty()))
        consistently(child, duration=BRIEFLY).should(not_(have_condition("Finished")))


@pytest.mark.slow
def test_a_deleted_job_that_the_cache_still_has_gets_no_new_workload(kube, tpus, kube_proxy):
    train = tpus.submit(tpu_job("train"))
    train.await_slices()

    with kube_proxy.hold_events("JobSet"):
        train.job.delete()
        eventually(train.workload).should(be_not_found_error())
        consistently(kube_proxy.requests(verb="create", kind="Workload"), duration=BRIEFLY).should(have_len(1))


@pytest.mark.slow
def test_a_workload_that_is_being_deleted_gets_no_finalizer(tpus, kube_proxy):
    adds_it = {"kind": "Workload", "verb": "patch", "where": lambda request: SLICE_FINALIZER in str(request["body"])}
    refusing = kube_proxy.refuse(500, times=None, **adds_it)
    train = tpus.submit_prebuilt("train")
    await_firing(refusing)

    with deletion_blocked(train.workload):
        train.workload.delete()
        refusing.lift()
        train.workload.patch({"metadata": {"labels": {"look": "again"}}})

        refused = kube_proxy.requests(kind="Workload", where=lambda request: request["code"] == 422)
        consistently(refused, duration=BRIEFLY).should(be_empty())
        expect(train.slices).to(be_empty())


@pytest.mark.slow
def test_the_slices_of_a_workload_that_was_forced_out_are_deleted(tpus, kube_proxy):
    train = tpus.submit_prebuilt("train")
    train.await_slices()

    with kube_proxy.expire_watches("Workload"):
        train.workload.delete()
        train.workload.patch({"metadata": {"finalizers": None}})

    eventually(train.slices).should(be_empty())


def test_when_idle_it_writes_nothing_even_across_a_relist(kube, tpus, kube_proxy):
    train = tpus.submit(tpu_job("train"))
    activate(*train.await_slices())
    eventually(train.job).should(be_running())
    eventually(kube.create(workload("too-large", pod_set(count=999)))).should(wait_for_quota())
    kube_proxy.forget_requests()

    with kube_proxy.expire_watches():
        pass

    eventually(kube_proxy.requests(verb="watch", kind="Workload")).should(not_(be_empty()))
    writes = kube_proxy.requests(verb="write", where=is_no_event)
    consistently(writes, duration=BRIEFLY).should(be_empty())


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["kill", "lost-reply", 409, 429, 500])
def test_a_fault_at_any_write_of_a_jobs_life_changes_nothing(kube, tpus, kube_proxy, kube_controller, fault):
    def soon(subject):
        def look():
            if not kube_controller.running:
                kube_controller.start(kubeconfig=kube_proxy.kubeconfig)
            return subject.get()

        return eventually(look, interval=0.02, timeout=RETRIED)

    def live(name):
        """Take a job from creation to deletion, and count the writes that were committed."""
        tpus.add_partitions(2)
        owner = kube.create(queued(tpu_job(name, replicas=2)))
        [made] = soon(workloads_of(kube, owner)).should(have_len(1))
        train = TpuJob(kube, owner, kube.ref("Workload", made["metadata"]["name"]))
        soon(train.slices).should(have_len(2))
        activate(*train.await_slices(2))
        soon(owner).should(be_running())
        owner.delete()
        soon(train.workload).should(be_not_found_error())
        expect(train.slices).to(be_empty())
        done = kube_proxy.requests(where=lambda request: request["committed"] and is_no_event(request)).get()
        kube_proxy.forget_requests()
        return Counter((request["verb"], request["kind"]) for request in done if request["verb"] != "patch")

    arm = {"kill": kube_proxy.kill_after, "lost-reply": kube_proxy.drop_reply}.get(fault)
    eventually(tpus.queue).should(have_condition("Active"))
    for nth in range(1, FEWEST_WRITES + 1):
        armed = (arm or partial(kube_proxy.refuse, fault))(nth=nth, verb="write", where=is_no_event)

        assert live(f"train-{nth}") == {("create", "Workload"): 1, ("create", "Slice"): 2, ("delete", "Slice"): 2}, nth
        assert armed.fired
