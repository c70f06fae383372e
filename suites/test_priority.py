"""PRIO: priority resolution. PRIO-6, on order, is in test_quota_order.py."""

import pytest

from kubeproof.cluster import Handle, Kube
from kubeproof.matchers import (
    Matcher,
    be_absent,
    be_empty,
    consistently,
    eventually,
    expect,
    have_condition,
    have_field,
    satisfy_all,
)
from kubeproof.suites._jobs import JobBuilder, for_each_job_kind, job, job_set_of, pod_template, queued, replicated_job
from kubeproof.suites._objects import Obj, labelled
from kubeproof.suites._priorities import priority_class, workload_priority_class
from kubeproof.suites._timing import BRIEFLY, RETRIED
from kubeproof.suites._workloads import be_suspended, submit, submit_sentinel, workload_of, workloads_of

CLASS_LABEL = "kueue.x-k8s.io/priority-class"


@pytest.fixture
def _no_default_yet(kube: Kube) -> None:
    if kube.all("PriorityClass", where=lambda found: bool(found.get("globalDefault"))).get():
        pytest.skip("the cluster has a default PriorityClass of its own")


def job_naming(class_name: str, name: str = "train") -> Obj:
    return job(name, pod_template(priorityClassName=class_name))


def await_classes(kube: Kube) -> None:
    """Wait until the controller knows the PriorityClasses as they are now, by seeing it use a newer one."""
    newest = kube.create(priority_class(f"{kube.namespace}-sentinel"))
    submit_sentinel(kube, job_naming(newest.name, "sentinel"))


def have_priority(value: int, source: Handle) -> Matcher:
    reference = {"group": source.api_version.partition("/")[0], "kind": source.kind, "name": source.name}
    return satisfy_all(have_field("spec.priority", value), have_field("spec.priorityClassRef", reference))


def have_no_priority() -> Matcher:
    return satisfy_all(have_field("spec.priority", 0), have_field("spec.priorityClassRef", be_absent()))


@pytest.mark.kube_requirement("PRIO-1")
@for_each_job_kind
def test_a_named_class_gives_the_priority(kube: Kube, build: JobBuilder) -> None:
    high = kube.create(priority_class(kube.namespace, 100))

    train = submit(kube, build("train", pod_template(priorityClassName=high.name)))

    expect(train).to(have_priority(100, high))


@pytest.mark.kube_requirement("PRIO-1")
def test_the_first_pod_set_that_names_a_class_decides(kube: Kube) -> None:
    middle, high, low = (kube.create(priority_class(f"{kube.namespace}-{value}", value)) for value in (20, 30, 10))
    named = {"z": None, "y": middle.name, "x": high.name, "w": low.name}
    parts = [replicated_job(name, pod_template(priorityClassName=class_name)) for name, class_name in named.items()]

    expect(submit(kube, job_set_of("train", *parts))).to(have_priority(20, middle))


@pytest.mark.kube_requirement("PRIO-2")
@pytest.mark.kube_exclusive
@pytest.mark.usefixtures("_no_default_yet")
def test_the_default_class_serves_only_jobs_that_name_none(kube: Kube) -> None:
    default = kube.create(priority_class(f"{kube.namespace}-default", 50, globalDefault=True))
    low = kube.create(priority_class(f"{kube.namespace}-low", 10))
    await_classes(kube)

    expect(submit(kube, job("unnamed"))).to(have_priority(50, default))
    expect(submit(kube, job_naming(low.name))).to(have_priority(10, low))


@pytest.mark.kube_requirement("PRIO-3")
@pytest.mark.usefixtures("_no_default_yet")
def test_with_no_default_the_priority_is_zero(kube: Kube) -> None:
    await_classes(kube)

    expect(submit(kube, job("train"))).to(have_no_priority())


@pytest.mark.kube_requirement("PRIO-4")
@pytest.mark.kube_needs("priority-admission-off")
@pytest.mark.kube_exclusive
@pytest.mark.usefixtures("_no_default_yet")
def test_the_lowest_of_several_defaults_wins(kube: Kube) -> None:
    # The lowest is neither first nor last, by age or by name.
    _, lowest, _ = (
        kube.create(priority_class(f"{kube.namespace}-{suffix}", value, globalDefault=True))
        for suffix, value in {"a": 300, "b": 100, "c": 200}.items()
    )
    await_classes(kube)

    expect(submit(kube, job("train"))).to(have_priority(100, lowest))


@pytest.mark.kube_requirement("PRIO-5")
def test_a_job_waits_for_its_missing_class(kube: Kube) -> None:
    train = kube.create(queued(job_naming(kube.namespace)))
    submit_sentinel(kube)
    consistently(workloads_of(kube, train), duration=BRIEFLY).should(be_empty())
    expect(train).to(be_suspended())

    late = kube.create(priority_class(kube.namespace, 100))

    expect(workload_of(kube, train, timeout=RETRIED)).to(have_priority(100, late))


@pytest.mark.kube_requirement("PRIO-7")
def test_a_workload_priority_class_overrides_the_pods_class(kube: Kube) -> None:
    for_pods = kube.create(priority_class(kube.namespace, 100))
    for_workloads = kube.create(workload_priority_class(kube.namespace, 7))
    label = {CLASS_LABEL: for_workloads.name}

    expect(submit(kube, labelled(job_naming(for_pods.name), label))).to(have_priority(7, for_workloads))
    expect(submit(kube, labelled(job("unnamed"), label))).to(have_priority(7, for_workloads))


@pytest.mark.kube_requirement("PRIO-7")
@pytest.mark.kube_exclusive
@pytest.mark.usefixtures("_no_default_yet")
def test_a_workload_priority_class_overrides_the_default(kube: Kube) -> None:
    kube.create(priority_class(kube.namespace, 100, globalDefault=True))
    for_workloads = kube.create(workload_priority_class(kube.namespace, 7))
    await_classes(kube)

    train = submit(kube, labelled(job("train"), {CLASS_LABEL: for_workloads.name}))

    expect(train).to(have_priority(7, for_workloads))


@pytest.mark.kube_requirement("PRIO-7")
def test_a_job_waits_for_its_missing_workload_priority_class(kube: Kube) -> None:
    train = kube.create(queued(labelled(job("train"), {CLASS_LABEL: kube.namespace})))
    submit_sentinel(kube)
    consistently(workloads_of(kube, train), duration=BRIEFLY).should(be_empty())
    expect(train).to(be_suspended())

    late = kube.create(workload_priority_class(kube.namespace, 7))

    expect(workload_of(kube, train, timeout=RETRIED)).to(have_priority(7, late))


@pytest.mark.kube_requirement("PRIO-8")
@pytest.mark.kube_exclusive
@pytest.mark.usefixtures("_no_default_yet")
def test_a_new_default_leaves_existing_workloads_alone(kube: Kube) -> None:
    await_classes(kube)
    train = submit(kube, job("train"))

    default = kube.create(priority_class(kube.namespace, 100, globalDefault=True))
    kube.ref("Job", "train").patch({"metadata": {"labels": {"look": "again"}}})
    submit(kube, job_naming(default.name, "later"))

    consistently(train, duration=BRIEFLY).should(have_no_priority())


@pytest.mark.kube_requirement("PRIO-8")
def test_deleting_a_class_leaves_existing_workloads_alone(kube: Kube) -> None:
    high = kube.create(priority_class(kube.namespace, 100))
    train = submit(kube, job_naming(high.name))

    high.delete()
    kube.ref("Job", "train").patch({"metadata": {"labels": {"look": "again"}}})
    await_classes(kube)

    consistently(train, duration=BRIEFLY).should(have_priority(100, high))


@pytest.mark.kube_requirement("PRIO-8")
def test_a_new_value_of_a_workload_priority_class_reaches_its_workloads(kube: Kube) -> None:
    changing = kube.create(workload_priority_class(kube.namespace, 7))
    train = submit(kube, labelled(job("train"), {CLASS_LABEL: changing.name}))
    # Once the Workload has a condition, it is in the controller's cache.
    eventually(train).should(have_condition("QuotaReserved", "False"))

    changing.patch({"value": 70})

    eventually(train).should(have_priority(70, changing))
