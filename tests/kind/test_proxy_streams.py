"""Exec and port-forward through the fault proxy, to a Pod that really runs. Run with --kube-cluster=kind."""

import urllib.request
from contextlib import closing

import pytest

from kubeproof.cluster import Handle
from kubeproof.cluster._client import Api
from kubeproof.cluster._proxy import ProxyThread
from kubeproof.matchers import eventually, have_condition


@pytest.mark.parametrize("websockets", ["true", "false"])
def test_exec_and_port_forward_pass_through(kube, kube_pod_image, tmp_path, monkeypatch, websockets):
    for name in ("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", "KUBECTL_PORT_FORWARD_WEBSOCKETS"):
        monkeypatch.setenv(name, websockets)
    script = "mkdir -p /tmp/www && echo served > /tmp/www/index.html && exec httpd -f -p 8080 -h /tmp/www"
    container = {"name": "main", "image": kube_pod_image, "command": ["sh", "-c", script]}
    container["readinessProbe"] = {"tcpSocket": {"port": 8080}, "periodSeconds": 1}
    spec = {"containers": [container], "terminationGracePeriodSeconds": 0}
    direct = kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec})
    eventually(direct, timeout=60).should(have_condition("Ready"))

    with closing(ProxyThread(kube.kubeconfig, tmp_path)) as proxy, closing(Api(proxy.kubeconfig)) as api:
        pod = Handle(api, api.resource("Pod"), kube.namespace, "web")
        result = pod.exec(["sh", "-c", "head -c 3000000 /dev/zero; exit 3"])
        with pod.port_forward(8080) as port, urllib.request.urlopen(f"http://127.0.0.1:{port}/") as reply:
            page = reply.read()

        assert (result.returncode, len(result.stdout), page) == (3, 3_000_000, b"served\n")
        assert {it.subresource for it in proxy.server.log.since(0) if it.code == 101} == {"exec", "portforward"}
