"""QUOTA: assignments onto Nodes."""

from collections import Counter

import pytest

from kubeproof.cluster import Handle, Kube, Nodes
from kubeproof.matchers import eventually, expect
from kubeproof.suites._jobs import job_set, pod_template
from kubeproof.suites._objects import Obj, annotated, set_condition
from kubeproof.suites._queues import HOSTNAME, cluster_queue, local_queue, resource_flavor, resource_group, topology
from kubeproof.suites._workloads import hold_quota, submit, wait_for_quota

BLOCK = "example.com/block"
WIDGET = "example.com/widget"
IN_POOL = {"example.com/pool": "widgets"}


def add_node(kube: Kube, nodes: Nodes, suffix: str, *, widgets: int, ready: bool = True) -> str:
    node = nodes.add(name=f"{kube.namespace}-{suffix}", labels={BLOCK: "only"}, capacity={WIDGET: str(widgets)})
    if not ready:
        set_condition(node, "Ready", "False", "KubeletNotReady")
    # It joins the pool last, so that no cache can hold it as a member in an earlier state.
    return str(node.patch({"metadata": {"labels": IN_POOL}})["metadata"]["labels"][HOSTNAME])


def open_pool(kube: Kube, nodes: Nodes) -> None:
    name = kube.create(topology(kube.namespace, BLOCK, HOSTNAME)).name
    labels = nodes.selector | IN_POOL
    kube.create(resource_flavor(name, topologyName=name, nodeLabels=labels, tolerations=[nodes.toleration]))
    kube.create(cluster_queue(name, resource_group(name, {WIDGET: 100})))
    kube.create(local_queue("team", name))


def submit_pods(kube: Kube, name: str, count: int) -> Handle:
    template = pod_template(resources={"limits": {WIDGET: "1"}})
    in_one_block = annotated(template, {"kueue.x-k8s.io/podset-required-topology": BLOCK})
    return submit(kube, job_set(name, in_one_block, parallelism=count))


def pods_by_host(reserved: Obj) -> dict[str, int]:
    """Unpack the assignment, which may state a value once for all domains or once for each."""
    assignment = reserved["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]
    pods: Counter[str] = Counter()
    for part in assignment["slices"]:
        hosts, counts = part["valuesPerLevel"][assignment["levels"].index(HOSTNAME)], part["podCounts"]
        for domain in range(part["domainCount"]):
            each = hosts.get("individual")
            host = (
                each.get("prefix", "") + each["roots"][domain] + each.get("suffix", "") if each else hosts["universal"]
            )
            pods[host] += counts["individual"][domain] if "individual" in counts else counts["universal"]
    return dict(pods)


@pytest.mark.kube_requirement("QUOTA-8")
def test_pods_are_assigned_to_ready_nodes_with_room(kube: Kube, kube_nodes: Nodes) -> None:
    add_node(kube, kube_nodes, "a", widgets=4, ready=False)
    small = add_node(kube, kube_nodes, "b", widgets=1)
    large = add_node(kube, kube_nodes, "c", widgets=2)
    open_pool(kube, kube_nodes)

    reserved = eventually(submit_pods(kube, "train", 3)).should(hold_quota())

    expect(pods_by_host(reserved)).to({small: 1, large: 2})


@pytest.mark.kube_requirement("QUOTA-8")
def test_room_that_is_assigned_is_not_assigned_again(kube: Kube, kube_nodes: Nodes) -> None:
    add_node(kube, kube_nodes, "a", widgets=2)
    open_pool(kube, kube_nodes)
    eventually(submit_pods(kube, "first", 2)).should(hold_quota())
    second = submit_pods(kube, "second", 1)
    eventually(second).should(wait_for_quota())

    added = add_node(kube, kube_nodes, "b", widgets=1)

    expect(pods_by_host(eventually(second).should(hold_quota()))).to({added: 1})
