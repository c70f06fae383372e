"""The `kube_proxy` fixture."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from kubeproof.cluster import FaultProxy
    from kubeproof.conformance._plugin.scene import Scene
    from kubeproof.conformance._stage.controller import Controller


@pytest.fixture
def kube_proxy(
    _kube_scene: "Scene", kube_controller: "Controller", pytestconfig: pytest.Config
) -> Iterator["FaultProxy"]:
    """Restarts the controller behind a proxy that records its requests and injects faults."""
    __tracebackhide__ = True
    from kubeproof.cluster._proxy import FaultProxy, ProxyThread
    from kubeproof.conformance._plugin.hooks import run_of

    _kube_scene.need("fault-proxy")
    with (
        TemporaryDirectory(dir=_kube_scene.site.access().folder) as folder,
        closing(ProxyThread(kube_controller.kubeconfig, Path(folder))) as thread,
    ):
        proxy = FaultProxy(thread, kill=kube_controller.kill, patience=run_of(pytestconfig).patience)
        kube_controller.stop()
        kube_controller.start(kubeconfig=proxy.kubeconfig)
        yield proxy
        kube_controller.stop()
    proxy._verify()
