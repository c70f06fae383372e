"""These hold on every kind of cluster, so the kind run has them too."""

import pytest

from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import report_running
from kubeproof.matchers import (
    be_not_found_error,
    consistently,
    eventually,
    have_condition,
    have_field,
    have_len,
    match_object,
)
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


def test_ready_follows_a_readiness_gate_both_ways(kube, on_our_node):
    gate = "example.test/open"
    worker = kube.create(pod(readinessGates=[{"conditionType": gate}], **on_our_node))
    eventually(worker).should(have_condition("Ready", "False", reason="ReadinessGatesNotReady"))

    for status in ("True", "False", "True"):
        others = [each for each in worker.get()["status"]["conditions"] if each["type"] != gate]
        worker.patch_status({"conditions": [*others, {"type": gate, "status": status}]})
        eventually(worker).should(have_condition("Ready", status))


def test_a_status_that_a_test_writes_by_hand_stays(kube, on_our_node):
    worker = kube.create(pod(**on_our_node))
    [container] = eventually(worker).should(have_condition("Ready"))["status"]["containerStatuses"]
    killed = container | {"ready": False, "state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}}

    written = worker.patch_status({"conditions": [{"type": "Ready", "status": "False"}], "containerStatuses": [killed]})

    consistently(worker, duration=0.2).should(have_field("status", written["status"]))


def test_a_container_restarts_with_its_new_image(kube, on_our_node):
    worker = kube.create(pod(**on_our_node))
    eventually(worker).should(have_condition("Ready"))

    worker.update(lambda obj: obj["spec"]["containers"][0].update(image="next"))

    restarted = match_object({"image": "next", "restartCount": 1, "ready": True})
    eventually(worker).should(have_field("status.containerStatuses[0]", restarted))


def test_a_pod_has_its_nodes_address_as_host_ip(kube, kube_nodes):
    nodes = [kube_nodes.add().get() for _ in range(2)]
    addresses = [node["status"]["addresses"][0]["address"] for node in nodes]
    assert addresses[0] != addresses[1]

    worker = kube.create(pod(nodeName=nodes[1]["metadata"]["name"]))

    eventually(worker).should(have_field("status.hostIP", addresses[1]))


def test_a_pod_that_no_kubelet_serves_can_be_reported_running(kube):
    worker = kube.create(pod(schedulerName="nobody"))
    report_running(kube._scope.admin, worker.get(), pod_cidr="203.0.113.0/24")
    assert eventually(worker).should(have_condition("Ready"))["status"]["podIP"].startswith("203.0.113.")


def test_a_node_has_the_kubelets_labels_unless_given_others(kube_nodes):
    node = kube_nodes.add({"kubernetes.io/arch": "arm64"}).get()
    labels, information = node["metadata"]["labels"], node["status"]["nodeInfo"]
    assert (labels["kubernetes.io/os"], labels["kubernetes.io/arch"]) == ("linux", "arm64")
    assert (information["operatingSystem"], information["architecture"]) == ("linux", "arm64")
    assert information["kubeletVersion"].startswith("v1.")
