"""These hold on every kind of cluster, so the kind run has them too."""

import pytest

from kubeproof.cluster import ClusterError
from kubeproof.matchers import be_not_found_error, consistently, eventually, have_condition, have_field, have_len
from tests.objects import pod, pod_spec


@pytest.fixture
def on_our_node(kube_nodes):
    kube_nodes.add()
    return {"nodeSelector": kube_nodes.selector}


def test_a_pod_binds_to_the_labelled_node_turns_ready_and_goes(kube, kube_nodes):
    kube_nodes.add({"zone": "a"})
    node = kube_nodes.add({"zone": "b"})
    worker = kube.create(pod(nodeSelector={"zone": "b", **kube_nodes.selector}))

    ready = eventually(worker).should(have_condition("Ready"))
    assert ready["spec"]["nodeName"] == node.name

    worker.delete()
    eventually(worker).should(be_not_found_error())


def test_a_node_has_only_the_capacity_that_it_is_given(kube, kube_nodes):
    kube_nodes.add(capacity={"pods": 1})
    eventually(kube.create(pod("first", nodeSelector=kube_nodes.selector))).should(have_condition("Ready"))
    second = kube.create(pod("second", nodeSelector=kube_nodes.selector))
    eventually(second).should(have_condition("PodScheduled", "False", message="Too many pods"))


def test_a_deployment_becomes_available(kube, on_our_node):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod_spec(**on_our_node)}
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    web = kube.create({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})
    eventually(web).should(have_field("status.availableReplicas", 2))


@pytest.mark.parametrize(("ending", "condition"), [("succeed", "Complete"), ("fail", "Failed")])
def test_a_job_ends_as_its_pod_does(kube, kube_nodes, on_our_node, ending, condition):
    spec = {"backoffLimit": 0, "template": {"spec": pod_spec(restartPolicy="Never", **on_our_node)}}
    job = kube.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "once"}, "spec": spec})
    [worker] = eventually(kube.all("Pod")).should(have_len(1))

    getattr(kube_nodes, ending)(worker)

    eventually(job).should(have_condition(condition))


def test_an_ended_pod_stays_ended(kube, kube_nodes, on_our_node):
    worker = kube.create(pod(restartPolicy="Never", **on_our_node))
    kube_nodes.succeed(worker)
    consistently(worker, duration=0.2).should(have_field("status.phase", "Succeeded"))
    with pytest.raises(ClusterError, match="has already succeeded"):
        kube_nodes.fail(worker)


def test_a_readiness_gate_is_honoured(kube, on_our_node):
    worker = kube.create(pod(readinessGates=[{"conditionType": "example.test/open"}], **on_our_node))
    waiting = eventually(worker).should(have_condition("Ready", "False"))

    opened = {"type": "example.test/open", "status": "True"}
    worker.patch_status({"conditions": [*waiting["status"]["conditions"], opened]})

    eventually(worker).should(have_condition("Ready"))
