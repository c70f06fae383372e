import base64
import json
import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest
import urllib3

from kubeproof.cluster._host.certificates import CertificateAuthority
from kubeproof.cluster._host.ports import reserved_port
from kubeproof.controller._model.kinds import POD
from kubeproof.controller._model.meta import name_of, with_annotations
from kubeproof.controller._runtime import Refusal, serving
from kubeproof.controller._runtime.server import MAX_BODY
from kubeproof.controller._runtime.webhooks import Webhooks

HOST = "127.0.0.1"


def mutate(pod):
    if trouble := {"refused": Refusal("not this one"), "bug": KeyError("oops")}.get(name_of(pod)):
        raise trouble
    return with_annotations(pod, {"seen": "yes"})


@pytest.fixture
def routes():
    webhooks = Webhooks(lambda namespace: namespace == "ours")
    webhooks.on_create(POD, mutate)
    return webhooks.routes


@pytest.fixture
def post(routes, tmp_path):
    authority = CertificateAuthority()
    authority.issue(tmp_path, "tls", HOST)
    with (
        reserved_port() as port,
        serving(routes, HOST, port, cert_dir=tmp_path),
        socket.create_connection((HOST, port)),  # a client that never says a word must hold up no other
        urllib3.PoolManager(ca_cert_data=base64.b64decode(authority.bundle).decode(), timeout=30) as client,
    ):
        yield lambda body: client.request("POST", f"https://{HOST}:{port}/mutate/pods?timeout=5s", body=body)


def review(name, namespace="ours"):
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}}
    return json.dumps({"request": {"uid": "7", "namespace": namespace, "object": pod}})


def test_a_webhook_patches_refuses_or_changes_nothing(post):
    patch = json.loads(base64.b64decode(post(review("plain")).json()["response"]["patch"]))

    assert patch == [{"op": "add", "path": "/metadata/annotations", "value": {"seen": "yes"}}]
    assert post(review("refused")).json()["response"]["status"]["message"] == "not this one"
    assert post(review("refused", "theirs")).json()["response"] == {"uid": "7", "allowed": True}


def test_a_bad_review_harms_only_itself(post):
    nonsense = ["", "[]", "{}", '{"request": {"uid": "7", "namespace": "ours", "object": null}}', "[" * 100_000]

    assert [post(body).status for body in nonsense] == [400] * len(nonsense)
    assert post(review("bug")).status == 500
    assert post(review("plain")).status == 200


@pytest.mark.parametrize(
    ("path", "length", "status"), [("/other", 0, 404), ("/mutate/pods", -1, 411), ("/mutate/pods", MAX_BODY + 1, 413)]
)
def test_a_bad_request_is_refused_unread(routes, path, length, status):
    with reserved_port() as port, serving(routes, HOST, port), closing(HTTPConnection(HOST, port, 30)) as client:
        client.request("POST", path, headers={"Content-Length": str(length)})

        assert client.getresponse().status == status


def test_a_port_in_use_is_named(routes):
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]

        with pytest.raises(OSError, match=f"cannot serve .* on {HOST}:{port}"), serving(routes, HOST, port):
            pass
