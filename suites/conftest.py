"""Fixtures for the suites. All tests share one cluster, and each has the controller running."""

from pathlib import Path

import pytest

from kubeproof.cluster import Kube, Nodes
from kubeproof.conformance import Controller
from kubeproof.suites._objects import Obj
from kubeproof.suites._owners import template_for_bridge
from kubeproof.suites._rbac import Permissions
from kubeproof.suites._slices import TpuPool

_SUITES = Path(__file__).parent


def pytest_itemcollected(item: pytest.Item) -> None:
    # Only a few tests need the Priority plugin off, but turning it off for all saves starting a second cluster.
    if item.path.is_relative_to(_SUITES):
        item.add_marker(pytest.mark.kube_needs("priority-admission-off", if_possible=True))


@pytest.fixture(autouse=True)
def _controller_is_running(kube_controller: object) -> None:
    """Asking for the fixture starts the controller."""


@pytest.fixture
def tpus(kube: Kube, kube_nodes: Nodes) -> TpuPool:
    return TpuPool(kube, kube_nodes)


@pytest.fixture
def bridge_template(kube_nodes: Nodes) -> Obj:
    """A pod template for the bridge scheduler, and Nodes for its Pods."""
    # Slurm gives each Pod a whole Node, and knows only those with this label. No test has more than three Pods.
    for _ in range(3):
        kube_nodes.add(labels={"scheduler.slinky.slurm.net/external-node": "true"})
    return template_for_bridge(kube_nodes)


@pytest.fixture
def permissions(kube: Kube, kube_controller: Controller) -> Permissions:
    assert kube_controller.service_account, 'A test that uses this fixture must say kube_needs("controller-rbac").'
    return Permissions(kube, kube_controller.service_account)
