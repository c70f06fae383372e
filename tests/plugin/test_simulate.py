"""`--kube-simulate` as users give it: to pytest, in an ini file, and to `kubeproof up`."""

import pytest

PLAIN = """
def test_plain(kube):
    assert kube.all("StorageClass").get() == []
    assert len(kube.all("Node").get()) == 1
"""
FAULTS = """
import pytest
from kubeproof.cluster import ClusterError
from kubeproof.matchers import eventually, have_condition
from tests.objects import pod

@pytest.mark.parametrize("is_ready", ["False", "True"] * 2)
def test_a_fault_is_for_this_test_alone(kube, kube_nodes, is_ready):
    if is_ready == "False":
        kube_nodes.not_ready(kube.all("Pod"))
    worker = eventually(kube.create(pod()), hold=0.2).should(have_condition("ContainersReady", is_ready))
    assert worker["status"]["podIP"].startswith("203.0.113.")

def test_a_shared_node_is_refused(kube, kube_nodes):
    with pytest.raises(ClusterError, match="kube_exclusive"):
        kube_nodes.not_ready(kube.ref("Node", "kubeproof-node"))

@pytest.mark.kube_exclusive
@pytest.mark.parametrize("attempt", range(2))
def test_a_node_is_ready_again_for_the_next_test(kube, kube_nodes, attempt):
    node = kube.ref("Node", "kubeproof-node")
    assert "taints" not in node.get()["spec"]
    worker = kube.create(pod(nodeName=node.name))
    eventually(worker).should(have_condition("Ready"))
    kube_nodes.not_ready(node)
    eventually(worker).should(have_condition("Ready", "False"))
"""


def test_a_misspelt_simulation_is_refused(project):
    assert "no simulation 'job'. Did you mean jobs?" in project.run("--kube-simulate=job", status=4)


def test_an_existing_cluster_gets_nothing_simulated(guest):
    guest.write("pytest.ini", "[pytest]\nkube_simulate = all")
    guest.write("test_plain.py", PLAIN)
    assert "1 passed" in guest.run()


@pytest.mark.slow
def test_a_kept_cluster_has_the_simulations_of_each_run(project, shared):
    def api_servers():
        return [process.pid for process in project.processes() if process.name() == "kube-apiserver"]

    project.kubeproof("up", "--kube-simulate=all")
    [first] = api_servers()

    project.write("test_operators.py", (shared / "cases" / "test_simulation.py").read_text())
    project.write("test_faults.py", FAULTS)
    options = ["--kube-simulate=all", "--kube-pod-cidr=203.0.113.0/24", "--kube-timeout-scale=5"]
    assert "12 passed" in project.run("--kube-keep", "-n", "2", *options)

    assert "1 passed" in project.run("--kube-keep", project.write("test_plain.py", PLAIN))
    assert api_servers() == [first]
