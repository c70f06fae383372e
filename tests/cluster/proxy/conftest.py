from contextlib import closing

import pytest

from kubeproof.cluster._client import Api
from kubeproof.cluster._proxy import FaultProxy, ProxyThread


@pytest.fixture
def kills():
    return []


@pytest.fixture
def thread(kube, tmp_path):
    with closing(ProxyThread(kube.kubeconfig, tmp_path)) as thread:
        yield thread


@pytest.fixture
def proxy(thread, kills):
    return FaultProxy(thread, kill=lambda: kills.append(len(thread.server.log)), patience=0.2)


@pytest.fixture
def client(proxy):
    """A client where the controller would be."""
    with closing(Api(proxy.kubeconfig)) as api:
        api.discovery.refresh()
        proxy.forget_requests()
        yield api


@pytest.fixture
def config_map(kube):
    def build(name, kind="ConfigMap", **fields):
        return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": kube.namespace}, **fields}

    return build
