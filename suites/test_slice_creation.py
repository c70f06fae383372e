"""SLICE: which pod sets get Slices, and what the Slices contain."""

import pytest

from kubeproof.cluster import Kube
from kubeproof.matchers import (
    Matcher,
    be_absent,
    be_bad_request_error,
    be_empty,
    be_forbidden_error,
    be_invalid_error,
    be_owned_by,
    consist_of,
    consistently,
    contain_element,
    eventually,
    expect,
    have_annotation,
    have_condition,
    have_each,
    have_field,
    have_finalizer,
    have_len,
    match_object,
    record,
    satisfy_any,
)
from kubeproof.suites._jobs import (
    JobBuilder,
    first_template_of,
    for_each_job_kind,
    job,
    job_set,
    job_set_of,
    queued,
    replicated_job,
)
from kubeproof.suites._objects import Obj, annotations_of
from kubeproof.suites._queues import admission_check, cluster_queue, local_queue
from kubeproof.suites._slices import (
    HEALTH,
    OWNER_NAME,
    OWNER_NAMESPACE,
    OWNER_POD_SET,
    SLICE_CONTROLLER,
    SLICE_FINALIZER,
    TpuPool,
    bare_tpu_template,
    placement,
    revision_of,
    slices_of,
    tpu_job,
    tpu_pod_set,
    tpu_template,
)
from kubeproof.suites._timing import BRIEFLY
from kubeproof.suites._workloads import adopting, pod_set_for, submit, workload, workload_of


def have_spec(shape: str, partitions: object) -> Matcher:
    return match_object({"spec": {"type": "tpu7x", "topology": shape, "partitionIds": partitions}})


@pytest.mark.kube_requirement("SLICE-1")
def test_only_the_slice_controllers_checks_are_made_active(kube: Kube) -> None:
    foreign = kube.create(admission_check(f"{kube.namespace}-a", "example.com/other"))
    own = kube.create(admission_check(f"{kube.namespace}-b", SLICE_CONTROLLER))

    eventually(own).should(have_condition("Active", reason="Active"))
    consistently(foreign, duration=BRIEFLY).should(have_field("status.conditions", be_absent()))


@pytest.mark.kube_requirement("SLICE-2")
def test_a_job_gets_one_slice(tpus: TpuPool) -> None:
    [partition] = tpus.add_partitions()

    train = tpus.submit(tpu_job("train", job), partitions=0)

    [only] = train.await_slices()
    expect(only).to(have_spec("4x4x4", [partition]))
    expect(only).to(have_field("metadata.namespace", be_absent()))
    consistently(train.slices, duration=BRIEFLY).should(have_len(1))


@pytest.mark.kube_requirement("SLICE-2")
def test_each_replica_gets_a_slice_with_a_partition_for_every_64_chips(tpus: TpuPool) -> None:
    partitions = tpus.add_partitions(4, nodes_each=2)

    train = tpus.submit(job_set("train", tpu_template("4x4x8", chips=32), replicas=2, parallelism=4), partitions=0)

    slices = [each.get() for each in train.await_slices(2)]
    expect(slices).to(have_each(have_spec("4x4x8", have_len(2))))
    expect([partition for each in slices for partition in each["spec"]["partitionIds"]]).to(consist_of(partitions))


@pytest.mark.kube_requirement("SLICE-2")
def test_only_eligible_pod_sets_get_slices(tpus: TpuPool) -> None:
    templates = {
        "first": tpu_template(),
        "no-shape": tpu_template(None),
        "no-accelerator": tpu_template(selects=False),
        "last": tpu_template(),
    }
    parts = [replicated_job(name, template, parallelism=1) for name, template in templates.items()]

    train = tpus.submit(job_set_of("train", *parts), partitions=len(parts))

    train.await_slices(2)
    consistently(train.slices, duration=BRIEFLY).should(
        consist_of(have_annotation(OWNER_POD_SET, "first"), have_annotation(OWNER_POD_SET, "last"))
    )


@pytest.mark.kube_requirement("SLICE-2")
def test_a_workload_gets_slices_only_with_a_job_and_quota_and_the_check(kube: Kube, tpus: TpuPool) -> None:
    unchecked = kube.create(cluster_queue(f"{kube.namespace}-unchecked", tpus.quota))
    kube.create(local_queue("unchecked", unchecked.name))
    tpus.add_partitions(2)
    no_job = kube.create(workload("no-job", tpu_pod_set(kube, queued(tpu_job("absent")))))
    no_check = submit(kube, tpu_job("no-check"), "unchecked")
    no_quota = submit(kube, tpu_job("no-quota", replicas=101))
    eventually(no_job).should(have_condition("QuotaReserved"))
    eventually(no_check).should(have_condition("QuotaReserved"))

    tpus.submit(tpu_job("sentinel")).await_slices()

    consistently(slices_of(kube, no_job), duration=BRIEFLY).should(be_empty())
    expect(slices_of(kube, no_check)).to(be_empty())
    expect(slices_of(kube, no_quota)).to(be_empty())


@pytest.mark.kube_requirement("SLICE-2")
def test_a_pod_set_with_no_topology_request_gets_no_slice(kube: Kube, tpus: TpuPool) -> None:
    tpus.add_partitions()
    wanted = adopting(queued(tpu_job("job")), "train")
    train = kube.create(workload("train", pod_set_for(kube, wanted)))
    eventually(train).should(have_condition("QuotaReserved"))
    workload_of(kube, kube.create(wanted))

    tpus.submit(tpu_job("sentinel")).await_slices()

    consistently(slices_of(kube, train), duration=BRIEFLY).should(be_empty())


@pytest.mark.kube_requirement("SLICE-3")
def test_a_slice_names_its_workload_in_annotations_alone(kube: Kube, tpus: TpuPool) -> None:
    train = tpus.submit(job_set_of("train", replicated_job("workers", tpu_template(), parallelism=1)))

    [only] = train.await_slices()

    owner = {OWNER_NAMESPACE: kube.namespace, OWNER_NAME: train.workload.name, OWNER_POD_SET: "workers"}
    expect(only).to(match_object({"metadata": {"annotations": owner}}))
    expect(only).not_to(be_owned_by(train.workload))


@pytest.mark.kube_requirement("SLICE-8")
def test_the_finalizer_comes_before_the_first_slice(kube: Kube, tpus: TpuPool) -> None:
    # With no partition yet, nothing can happen before the recording starts.
    train = tpus.submit(tpu_job("train"), partitions=0)

    with record(train.workload) as of_workload, record(train.slices) as of_slices:
        tpus.add_partitions()
        train.await_slices()

    created = next(revision_of(slices[0]) for slices in of_slices.versions if slices)
    just_before = [version for version in of_workload.versions if revision_of(version) < created][-1]
    expect(just_before).to(have_finalizer(SLICE_FINALIZER))


@pytest.mark.kube_requirement("SLICE-15")
@pytest.mark.kube_needs("webhooks")
@for_each_job_kind
def test_an_eligible_template_gains_its_placement(kube: Kube, build: JobBuilder) -> None:
    created = kube.dry_run(queued(build("train", bare_tpu_template("4x4x8", chips=4), parallelism=32)))

    template = first_template_of(created)
    expect(template).to(match_object({"metadata": {"annotations": placement(pods_per_partition=16)}}))
    healthy = {"key": HEALTH, "operator": "In", "values": consist_of("HEALTHY", "DEGRADED")}
    terms = "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"
    expect(template).to(have_field(terms, have_each(have_field("matchExpressions", contain_element(healthy)))))


@pytest.mark.kube_requirement("SLICE-15")
@pytest.mark.kube_needs("webhooks")
@pytest.mark.parametrize(
    "obj",
    [
        job_set("train", bare_tpu_template(), parallelism=1),
        queued(job_set("train", bare_tpu_template(None), parallelism=1)),
        queued(job_set("train", bare_tpu_template(selects=False), parallelism=1)),
    ],
    ids=["no-queue", "no-shape", "no-accelerator"],
)
def test_an_ineligible_template_is_not_changed(kube: Kube, obj: Obj) -> None:
    template = first_template_of(kube.dry_run(obj))

    expect(annotations_of(template)).to(annotations_of(first_template_of(obj)))
    expect(template).to(have_field("spec.affinity", be_absent()))


@pytest.mark.kube_requirement("SLICE-15")
@pytest.mark.kube_needs("webhooks")
@pytest.mark.parametrize("pods", [15, 17], ids=["too-few", "too-many"])
def test_chips_that_do_not_fill_a_partition_exactly_are_refused(kube: Kube, pods: int) -> None:
    uneven = queued(job_set("train", bare_tpu_template(chips=4), parallelism=pods))

    # A webhook chooses the code of its refusals.
    expect(lambda: kube.dry_run(uneven)).to(
        satisfy_any(be_forbidden_error(), be_invalid_error(), be_bad_request_error())
    )
