"""Upstream's example manifests, as they are, under the reference controller."""

import pytest

from kubeproof.cluster import load_manifests
from kubeproof.matchers import eventually, expect, have_annotation, have_each, have_len, satisfy_all
from kubeproof.suites._jobs import pod
from kubeproof.suites._objects import annotated
from kubeproof.suites._owners import have_settings, resolved
from kubeproof.suites._workloads import be_admitted, be_running, workload_of

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("kube_controller"),
    # The examples give fixed names to cluster-scoped objects.
    pytest.mark.kube_exclusive,
    pytest.mark.kube_needs("priority-admission-off", if_possible=True),
]


@pytest.mark.parametrize("sample", ["sample-job.yaml", "sample-jobset.yaml"])
def test_a_sample_gets_an_admitted_workload(kube, shared, sample):
    examples = shared / "upstream/kueue/examples"
    kube.apply(examples / "single-clusterqueue-setup.yaml", namespace=kube.namespace)

    [owner] = kube.apply(examples / sample, namespace=kube.namespace)

    eventually(workload_of(kube, owner)).should(be_admitted())
    eventually(owner).should(be_running())


def test_both_pods_of_the_deployment_are_scheduled_with_its_settings(kube, shared):
    kube.apply(shared / "upstream/slurm-bridge/examples/deployment-pause.yaml")

    pods = eventually(kube.all("Pod")).should(have_len(2))

    for member in pods:
        expect(resolved(kube.ref("Pod", member["metadata"]["name"]))).to(have_settings(timelimit="5", account="foo"))


@pytest.mark.parametrize("answer", ["true", "false"], ids=["as-written", "class-changed"])
def test_the_jobs_pods_get_the_answer_of_their_class(kube, shared, answer):
    key = "yunikorn.apache.org/allow-preemption"
    its_class, its_job = load_manifests(shared / "upstream/yunikorn/examples/priority-class-and-job.yaml")
    kube.apply(annotated(its_class, {key: answer}))
    eventually(lambda: kube.dry_run(pod("probe", its_job["spec"]["template"]))).should(have_annotation(key, answer))

    kube.apply(its_job)

    eventually(kube.all("Pod")).should(satisfy_all(have_len(10), have_each(have_annotation(key, answer))))
