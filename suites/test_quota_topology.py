"""QUOTA: assignments onto Nodes."""

from collections import Counter
from collections.abc import Iterator

import pytest

from kubeproof.cluster import Handle, Kube, Nodes
from kubeproof.matchers import eventually, expect
from kubeproof.suites._jobs import job_set_of, pod_template, replicated_job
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
    # Add the pool's label last, so that no cache sees the Node in the pool before its condition is set.
    return str(node.patch({"metadata": {"labels": IN_POOL}})["metadata"]["labels"][HOSTNAME])


def open_pool(kube: Kube, nodes: Nodes) -> None:
    name = kube.create(topology(kube.namespace, BLOCK, HOSTNAME)).name
    labels = nodes.selector | IN_POOL
    kube.create(resource_flavor(name, topologyName=name, nodeLabels=labels, tolerations=[nodes.toleration]))
    kube.create(cluster_queue(name, resource_group(name, {WIDGET: 100})))
    kube.create(local_queue("team", name))


def submit_pods(kube: Kube, name: str, *counts: int) -> Handle:
    """Queue a JobSet with a pod set of each size. Every Pod takes one widget."""
    template = pod_template(resources={"limits": {WIDGET: "1"}})
    in_one_block = annotated(template, {"kueue.x-k8s.io/podset-required-topology": BLOCK})
    parts = [replicated_job(f"of-{count}", in_one_block, parallelism=count) for count in counts]
    return submit(kube, job_set_of(name, *parts))


def pods_by_host(reserved: Obj) -> dict[str, int]:
    assignments = reserved["status"]["admission"]["podSetAssignments"]
    return dict(Counter(host for each in assignments for host in hosts_in(each["topologyAssignment"])))


def hosts_in(assignment: Obj) -> Iterator[str]:
    """The host of each Pod. An assignment may state a value once for all its domains, or once for each."""
    for part in assignment["slices"]:
        hosts, counts = part["valuesPerLevel"][assignment["levels"].index(HOSTNAME)], part["podCounts"]
        names = hosts.get("individual") or {"roots": [hosts["universal"]] * part["domainCount"]}
        sizes = counts.get("individual") or [counts["universal"]] * part["domainCount"]
        for root, size in zip(names["roots"], sizes, strict=True):
            yield from [names.get("prefix", "") + root + names.get("suffix", "")] * size


@pytest.mark.kube_requirement("QUOTA-8")
def test_pods_are_assigned_to_ready_nodes_with_room(kube: Kube, kube_nodes: Nodes) -> None:
    add_node(kube, kube_nodes, "a", widgets=4, ready=False)
    small = add_node(kube, kube_nodes, "b", widgets=1)
    large = add_node(kube, kube_nodes, "c", widgets=2)
    open_pool(kube, kube_nodes)

    reserved = eventually(submit_pods(kube, "train", 2, 1)).should(hold_quota())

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
