"""Placement follows the changes of Nodes that bear on it, and no others."""

import pytest

from kubeproof.cluster._simulation.node_objects import ready_node
from kubeproof.controller._model.meta import merged
from kubeproof.controller._model.pods import for_placement
from kubeproof.matchers import eventually, have_condition
from kubeproof.suites._slices import BLOCK, HEALTH, PARTITION, PARTITION_CHIPS, TPU, TPU7X, TpuPool, tpu_job
from kubeproof.suites._workloads import hold_quota
from tests.controller.objects import node

UNFIT_THEN_FIT = {
    "labels": [{"metadata": {"labels": {BLOCK: block}}} for block in (None, "only")],
    "cordon": [{"spec": {"unschedulable": cordoned}} for cordoned in (True, None)],
    "room": [{"status": {"allocatable": {TPU: chips}}} for chips in (0, PARTITION_CHIPS)],
    "health": [{"status": {"conditions": [{"type": "Ready", "status": ready}]}} for ready in ("False", "True")],
}


@pytest.mark.parametrize("change", UNFIT_THEN_FIT)
def test_a_waiting_job_is_placed_once_a_node_becomes_fit(kube, kube_nodes, kube_controller, change):
    unfit, fit = UNFIT_THEN_FIT[change]
    labels = kube_nodes.selector | TPU7X | {BLOCK: "only", PARTITION: "p", HEALTH: "HEALTHY"}
    only = kube.create(merged(ready_node(kube.namespace, labels, {TPU: PARTITION_CHIPS}), unfit))
    train = TpuPool(kube, kube_nodes).submit(tpu_job("train"), partitions=0)
    eventually(train.workload).should(have_condition("QuotaReserved", "False", message="too few Ready Nodes"))

    (only.patch_status if "status" in fit else only.patch)(fit)

    eventually(train.workload).should(hold_quota())


def test_heartbeats_and_annotations_do_not_bear_on_placement():
    before = node("n", cpu=1)
    beat = before["status"]["conditions"][0] | {"lastHeartbeatTime": "2026-01-01T00:00:10Z"}
    metadata = {"resourceVersion": "2", "annotations": {"node.alpha.kubernetes.io/ttl": "15"}}

    after = merged(before, {"metadata": metadata, "status": {"conditions": [beat]}})

    assert for_placement(after) == for_placement(before)
