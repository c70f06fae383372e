"""Every test of the suites has the controller running, on one cluster that they share."""

from pathlib import Path

import pytest

from kubeproof.cluster import Kube, Nodes
from kubeproof.conformance import Controller
from kubeproof.suites._objects import Obj
from kubeproof.suites._owners import bridged_template
from kubeproof.suites._rbac import Rights
from kubeproof.suites._slices import TpuPool

_SUITES = Path(__file__).parent


def pytest_itemcollected(item: pytest.Item) -> None:
    # Only a few tests need this, but a set-up of their own would cost a second cluster.
    if item.path.is_relative_to(_SUITES):
        item.add_marker(pytest.mark.kube_needs("priority-admission-off", if_possible=True))


@pytest.fixture(autouse=True)
def _controller_is_running(kube_controller: object) -> None:
    """Asking for the fixture starts the controller."""


@pytest.fixture
def tpus(kube: Kube, kube_nodes: Nodes) -> TpuPool:
    return TpuPool(kube, kube_nodes)


@pytest.fixture
def bridged(kube_nodes: Nodes) -> Obj:
    """A pod template for the bridge scheduler, and a Node for its Pods."""
    kube_nodes.add()
    return bridged_template(kube_nodes)


@pytest.fixture
def rights(kube: Kube, kube_controller: Controller) -> Rights:
    assert kube_controller.service_account, 'A test that uses this fixture must say kube_needs("controller-rbac").'
    return Rights(kube, kube_controller.service_account)
