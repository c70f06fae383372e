"""WORKLOAD: jobs that adopt a Workload made for them."""

import pytest

from kubeproof.cluster import Kube
from kubeproof.matchers import (
    be_absent,
    be_controlled_by,
    be_empty,
    consistently,
    eventually,
    expect,
    have_condition,
    have_field,
    have_finalizer,
    have_label,
    have_len,
)
from kubeproof.suites._jobs import JobBuilder, for_each_job_kind, job, pod_template, queued
from kubeproof.suites._objects import Obj, manifest, owned, reference_to, uid_of
from kubeproof.suites._priorities import priority_class
from kubeproof.suites._queues import open_queue
from kubeproof.suites._timing import BRIEFLY
from kubeproof.suites._workloads import (
    IN_USE,
    JOB_UID,
    adopting,
    be_running,
    be_suspended,
    pod_set_for,
    submit_sentinel,
    workload,
    workloads,
    workloads_of,
)


@pytest.mark.kube_requirement("WORKLOAD-5")
@for_each_job_kind
def test_a_job_adopts_the_workload_of_that_name_in_its_own_namespace(kube: Kube, build: JobBuilder) -> None:
    wanted = adopting(queued(build("job")), "train")
    clients = [kube.new_namespace(), kube]
    prebuilt = [client.create(workload("train", pod_set_for(client, wanted))) for client in clients]

    for client, train in zip(clients, prebuilt, strict=True):
        owner = client.create(wanted)

        eventually(train).should(be_controlled_by(owner))
        eventually(train).should(have_label(JOB_UID, uid_of(owner.get())))
    consistently(workloads(kube), duration=BRIEFLY).should(have_len(1))


@pytest.mark.kube_requirement("WORKLOAD-5")
def test_adoption_sets_neither_priority_nor_finalizer(kube: Kube) -> None:
    open_queue(kube)
    high = kube.create(priority_class(kube.namespace, 100))
    wanted = adopting(queued(job("job", pod_template(priorityClassName=high.name))), "train")
    train = kube.create(workload("train", pod_set_for(kube, wanted)))

    eventually(kube.create(wanted)).should(be_running())

    expect(train).to(have_field("spec.priority", be_absent()))
    expect(train).to(have_field("spec.priorityClassRef", be_absent()))
    expect(train).not_to(have_finalizer(IN_USE))


@pytest.mark.kube_requirement("WORKLOAD-6")
def test_a_job_stays_suspended_while_its_workload_is_missing(kube: Kube) -> None:
    open_queue(kube)
    owner = kube.create(adopting(queued(job("job")), "missing"))

    submit_sentinel(kube)

    consistently(owner, duration=BRIEFLY).should(be_suspended())
    expect(workloads_of(kube, owner)).to(be_empty())


@pytest.mark.kube_requirement("WORKLOAD-6")
def test_a_job_stays_suspended_while_its_workload_has_another_controller(kube: Kube) -> None:
    open_queue(kube)
    wanted = adopting(queued(job("job")), "train")
    rival = kube.create(manifest("v1", "ConfigMap", "rival"))
    train = kube.create(owned(workload("train", pod_set_for(kube, wanted)), by=rival))
    eventually(train).should(have_condition("Admitted"))

    owner = kube.create(wanted)
    submit_sentinel(kube)

    consistently(owner, duration=BRIEFLY).should(be_suspended())
    expect(train).to(have_field("metadata.ownerReferences", [reference_to(rival)]))


@pytest.mark.kube_requirement("WORKLOAD-6")
@pytest.mark.parametrize(
    "different",
    [job("job", parallelism=2), job("job", pod_template(resources={"requests": {"cpu": "2"}}))],
    ids=["count", "resources"],
)
def test_a_workload_that_differs_from_its_job_is_finished(kube: Kube, different: Obj) -> None:
    train = kube.create(workload("train", pod_set_for(kube, queued(job("job")))))

    owner = kube.create(adopting(queued(different), "train"))

    eventually(train).should(have_condition("Finished", reason="OutOfSync"))
    expect(owner).to(be_suspended())
