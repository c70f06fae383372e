"""The fixtures."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from kubeproof.conformance._plugin.options import options_of

if TYPE_CHECKING:
    from kubeproof.cluster import Kube, Nodes
    from kubeproof.conformance._environment import Controller, Environment
    from kubeproof.conformance._plugin.context import TestContext
    from kubeproof.conformance._plugin.state import PluginState

_WIDER_THAN_A_TEST = {"kube_module", "kube_session"}


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # A test that uses only these still needs a context of its own, which notices a crash and explains a failure.
    if _WIDER_THAN_A_TEST & set(metafunc.fixturenames) and "_kube_context" not in metafunc.fixturenames:
        metafunc.fixturenames.append("_kube_context")


@pytest.fixture
def _kube_context(request: pytest.FixtureRequest) -> Iterator["TestContext"]:
    state, environment = _start_environment(request)
    # Imported only now: it needs the `kubernetes` client, whose slow import overlaps the API server's start.
    from kubeproof.conformance._plugin.context import context_for_test

    with context_for_test(request.node, state, environment) as context:
        yield context


@pytest.fixture
def kube(_kube_context: "TestContext") -> "Kube":
    """A client bound to a fresh namespace on a real cluster. What it creates is removed after the test."""
    return _kube_context.new_kube()


@pytest.fixture(scope="module")
def kube_module(request: pytest.FixtureRequest) -> Iterator["Kube"]:
    """Like `kube`, with one namespace for a whole module. What it creates is removed after the module's last test."""
    yield from _shared_kube(request)


@pytest.fixture(scope="session")
def kube_session(request: pytest.FixtureRequest) -> Iterator["Kube"]:
    """Like `kube`, with one namespace for the whole run. Under xdist each worker has its own."""
    yield from _shared_kube(request)


@pytest.fixture
def kube_controller(_kube_context: "TestContext") -> "Controller":
    """The controller under test, running. It can be stopped, killed and restarted."""
    return _kube_context.controller()


@pytest.fixture
def kube_nodes(_kube_context: "TestContext") -> Iterator["Nodes"]:
    """Adds simulated Nodes, and makes them and their Pods succeed, fail or turn unready."""
    _kube_context.need("simulated-nodes")
    nodes = _kube_context.new_nodes()
    yield nodes
    nodes.recover()  # before clean-up, as Pods on a Node that is not ready cannot be deleted


@pytest.fixture
def kube_pod_image(pytestconfig: pytest.Config) -> str:
    """The image from --kube-pod-image, for Pods that must really run."""
    return options_of(pytestconfig).pod_image


def _shared_kube(request: pytest.FixtureRequest) -> Iterator["Kube"]:
    state, environment = _start_environment(request)
    from kubeproof.conformance._plugin.context import context_for_collector

    with context_for_collector(request.node, state, environment) as context:
        yield context.new_kube()


def _start_environment(request: pytest.FixtureRequest) -> tuple["PluginState", "Environment"]:
    from kubeproof.conformance._plugin.needs import cluster_spec_for
    from kubeproof.conformance._plugin.state import state_of

    state = state_of(request.config)
    return state, state.environment(cluster_spec_for(request.node, state))
