"""The fixtures."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from kubeproof.conformance._plugin.options import options_of

if TYPE_CHECKING:
    from kubeproof.cluster import Kube, Nodes
    from kubeproof.conformance._plugin.scene import Scene
    from kubeproof.conformance._stage.controller import Controller

SCENE = pytest.StashKey["Scene"]()


@pytest.fixture
def _kube_scene(request: pytest.FixtureRequest) -> Iterator["Scene"]:
    from kubeproof.conformance._plugin.hooks import run_of
    from kubeproof.conformance._plugin.needs import PRIORITY_OFF, needs_of

    run = run_of(request.config)
    site = run.site(PRIORITY_OFF not in needs_of(request.node, with_wishes=True))
    from kubeproof.conformance._plugin.scene import scene_for  # only now: see `embedded_cluster`

    with scene_for(request.node, run, site) as scene:
        request.node.stash[SCENE] = scene
        yield scene
        del request.node.stash[SCENE]


@pytest.fixture
def kube(_kube_scene: "Scene") -> "Kube":
    """A client bound to a fresh namespace on a real cluster. What it creates is removed after the test."""
    return _kube_scene.new_kube()


@pytest.fixture
def kube_controller(_kube_scene: "Scene") -> "Controller":
    """The controller under test, running. It can be stopped, killed and restarted."""
    return _kube_scene.controller()


@pytest.fixture
def kube_nodes(_kube_scene: "Scene") -> "Nodes":
    """Adds simulated Nodes, and makes the Pods on them succeed or fail."""
    _kube_scene.need("simulated-nodes")
    return _kube_scene.new_nodes()


@pytest.fixture
def kube_pod_image(pytestconfig: pytest.Config) -> str:
    """The image from --kube-pod-image, for Pods that must really run."""
    return options_of(pytestconfig).pod_image
