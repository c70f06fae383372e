"""WORKLOAD: which jobs get a Workload, and what it contains."""

import hashlib

import pytest

from kubeproof.cluster import Handle, Kube
from kubeproof.matchers import (
    be_controlled_by,
    be_empty,
    be_not_found_error,
    consistently,
    eventually,
    expect,
    have_field,
    have_finalizer,
    have_label,
    have_len,
    match_object,
    not_,
    satisfy_all,
)
from kubeproof.suites._jobs import (
    JobBuilder,
    for_each_job_kind,
    job,
    job_set,
    job_set_of,
    long_named_job,
    pod_template,
    queued,
    replicated_job,
)
from kubeproof.suites._objects import annotated, owned, uid_of
from kubeproof.suites._queues import HOSTNAME
from kubeproof.suites._timing import BRIEFLY
from kubeproof.suites._workloads import IN_USE, JOB_UID, submit, submit_sentinel, workload_of, workloads, workloads_of


def name_for(owner: Handle) -> str:
    group = owner.api_version.partition("/")[0]
    digest = hashlib.sha1("\n".join([owner.kind, group, owner.name, uid_of(owner.get())]).encode()).hexdigest()
    return f"{owner.kind.lower()}-{owner.name}"[:247] + f"-{digest[:5]}"


def counts_of(handle: Handle) -> list[tuple[str, int]]:
    return [(pod_set["name"], pod_set["count"]) for pod_set in handle.get()["spec"]["podSets"]]


@pytest.mark.kube_requirement("WORKLOAD-1")
@for_each_job_kind
def test_a_queued_job_gets_one_workload(kube: Kube, build: JobBuilder) -> None:
    owner = kube.create(queued(build("train"), "blue"))

    train = workload_of(kube, owner)

    expect(train).to(have_field("spec.queueName", "blue"))
    expect(train).to(be_controlled_by(owner))
    expect(train).to(have_label(JOB_UID, uid_of(owner.get())))
    expect(train).to(have_finalizer(IN_USE))
    consistently(workloads(kube), duration=BRIEFLY).should(have_len(1))


@pytest.mark.kube_requirement("WORKLOAD-1")
@for_each_job_kind
def test_an_unlabelled_job_gets_no_workload(kube: Kube, build: JobBuilder) -> None:
    kube.create(build("unlabelled"))

    submit_sentinel(kube, build("sentinel"))

    consistently(workloads(kube), duration=BRIEFLY).should(have_len(1))


@pytest.mark.kube_requirement("WORKLOAD-1")
def test_the_child_of_a_managed_job_set_gets_no_workload(kube: Kube) -> None:
    parent = kube.create(queued(job_set("train")))
    workload_of(kube, parent)
    child = kube.create(owned(queued(job("child")), by=parent))

    submit_sentinel(kube)

    consistently(workloads_of(kube, child), duration=BRIEFLY).should(be_empty())


@pytest.mark.kube_requirement("WORKLOAD-2")
@for_each_job_kind
def test_namesakes_in_two_namespaces_get_names_of_their_own(kube: Kube, build: JobBuilder) -> None:
    for client in (kube, kube.new_namespace()):
        owner = client.create(queued(build("train")))

        expect(workload_of(client, owner).name).to(name_for(owner))


@pytest.mark.kube_requirement("WORKLOAD-2")
def test_a_recreated_job_gets_a_new_name(kube: Kube) -> None:
    first = kube.create(queued(job("train")))
    first_name = workload_of(kube, first).name
    first.delete()
    eventually(first).should(be_not_found_error())

    second = kube.create(queued(job("train")))

    expect(workload_of(kube, second).name).to(satisfy_all(name_for(second), not_(first_name)))


@pytest.mark.kube_requirement("WORKLOAD-2")
@pytest.mark.parametrize("length", [63, 253])
def test_a_long_name_is_cut_only_at_247_characters(kube: Kube, length: int) -> None:
    owner = kube.create(queued(long_named_job("n" * length)))

    expect(workload_of(kube, owner).name).to(name_for(owner))


@pytest.mark.kube_requirement("WORKLOAD-3")
@pytest.mark.parametrize(
    ("parallelism", "completions", "count"),
    [(None, None, 1), (3, None, 3), (3, 2, 2), (2, 5, 2)],
    ids=["neither", "parallelism", "fewer-completions", "more-completions"],
)
def test_a_job_gives_one_pod_set(kube: Kube, parallelism: int | None, completions: int | None, count: int) -> None:
    train = submit(kube, job("train", parallelism=parallelism, completions=completions))

    expect(counts_of(train)).to([("main", count)])


@pytest.mark.kube_requirement("WORKLOAD-3")
def test_a_job_set_gives_a_pod_set_for_each_replicated_job(kube: Kube) -> None:
    parts = [
        replicated_job("workers", replicas=3, parallelism=4, completions=2),
        replicated_job("driver"),
        replicated_job("loaders", replicas=2, parallelism=4),
    ]

    train = submit(kube, job_set_of("train", *parts))

    expect(counts_of(train)).to([("workers", 6), ("driver", 1), ("loaders", 8)])


@pytest.mark.kube_requirement("WORKLOAD-10")
@for_each_job_kind
def test_annotations_give_the_topology_request(kube: Kube, build: JobBuilder) -> None:
    annotations = {
        "kueue.x-k8s.io/podset-required-topology": "example.com/block",
        "kueue.x-k8s.io/podset-slice-required-topology": "example.com/rack",
        "kueue.x-k8s.io/podset-slice-size": "2",
    }
    request = {"required": "example.com/block", "podSetSliceRequiredTopology": "example.com/rack", "podSetSliceSize": 2}

    train = submit(kube, build("train", annotated(pod_template(), annotations), parallelism=4))

    expect(train).to(have_field("spec.podSets[0].topologyRequest", match_object(request)))


@pytest.mark.kube_requirement("WORKLOAD-10")
def test_replicas_give_the_sub_group_count(kube: Kube) -> None:
    template = annotated(pod_template(), {"kueue.x-k8s.io/podset-required-topology": HOSTNAME})

    train = submit(kube, job_set("train", template, replicas=3, parallelism=2))

    expect(train).to(have_field("spec.podSets[0].topologyRequest.subGroupCount", 3))
