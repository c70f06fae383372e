"""Run with --kube-cluster=kind."""

import pytest
import urllib3

from kubeproof.cluster import ClusterError
from kubeproof.matchers import (
    be_not_found_error,
    consistently,
    contain_substring,
    equal,
    eventually,
    have_condition,
    have_field,
    not_,
)
from tests.objects import config_map, crd, custom, owned_by, pod

SERVE = ["sh", "-c", "echo hello | tee /tmp/index.html; exec httpd -f -p 8080 -h /tmp"]
POD_START = 90


@pytest.fixture
def server(kube, kube_pod_image):
    server = kube.create(pod(image=kube_pod_image, command=SERVE))
    eventually(server, timeout=POD_START).should(have_condition("Ready"))
    return server


def test_a_real_pod_has_logs_exec_and_ports(server):
    eventually(server.logs).should(contain_substring("hello"))

    result = server.exec(["sh", "-c", 'echo "$1"; echo oops >&2; exit 3', "sh", "a; $b"])
    assert (result.returncode, result.stdout) == (3, "a; $b\n")
    assert "oops" in result.stderr

    with server.port_forward(8080) as port:
        eventually(lambda: urllib3.request("GET", f"http://127.0.0.1:{port}/").data).should(equal(b"hello\n"))


def test_a_pod_that_can_really_run_is_never_faked(kube, kube_nodes, request):
    simulated = kube_nodes.add()
    server = request.getfixturevalue("server")

    assert server.get()["spec"]["nodeName"] != simulated.name
    with pytest.raises(ClusterError, match="really runs"):
        kube_nodes.succeed(server)


def test_a_simulated_node_serves_no_other_test(kube, kube_nodes, another_test):
    node = kube_nodes.add()
    other, _ = another_test()
    scheduled = other.create(pod("scheduled", nodeSelector=kube_nodes.selector))
    forced = other.create(pod("forced", nodeName=node.name))

    eventually(scheduled).should(have_condition("PodScheduled", "False", message="untolerated taint"))
    consistently(kube.ref("Pod", "forced", namespace=other.namespace)).should(have_field("status.phase", "Pending"))
    forced.delete()
    eventually(forced).should(be_not_found_error())


def test_a_simulated_node_renews_its_lease(kube, kube_nodes):
    lease = kube.ref("Lease", kube_nodes.add().name, namespace="kube-node-lease")
    first = lease.get()["spec"]["renewTime"]
    eventually(lease, timeout=30).should(have_field("spec.renewTime", not_(first)))


def test_the_garbage_collector_soon_knows_the_first_new_kind(kube):
    kube.create(crd("collected.example.test"))
    owner = kube.create(custom("collected.example.test"))
    child = kube.create(config_map(ownerReferences=owned_by(owner)))
    owner.delete()
    eventually(child).should(be_not_found_error())
