"""The `kube_proxy` fixture."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from kubeproof.cluster import FaultProxy
    from kubeproof.conformance._environment import Controller
    from kubeproof.conformance._plugin.context import TestContext


@pytest.fixture
def kube_proxy(
    _kube_context: "TestContext", kube_controller: "Controller", pytestconfig: pytest.Config
) -> Iterator["FaultProxy"]:
    """Restarts the controller behind a proxy that records its requests and injects faults."""
    __tracebackhide__ = True
    from kubeproof.cluster import FaultProxy
    from kubeproof.cluster._internal import ProxyThread
    from kubeproof.conformance._plugin.state import state_of

    _kube_context.need("fault-proxy")
    with (
        TemporaryDirectory(dir=_kube_context.environment.access().folder) as folder,
        closing(ProxyThread(kube_controller.kubeconfig, Path(folder))) as thread,
    ):
        proxy = FaultProxy(thread, kill=kube_controller.kill, patience=state_of(pytestconfig).finalizer_timeout)
        kube_controller._restart_behind(proxy.kubeconfig)
        yield proxy
        kube_controller.stop()
    proxy._verify()
