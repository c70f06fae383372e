"""Faults that a real server cannot be made to show."""

import math
import socketserver
import threading
from unittest.mock import Mock

import pytest
import urllib3
from kubernetes.client import ApiException, CoreV1Api

from kubeproof.cluster import ClusterError, start_cluster
from kubeproof.cluster._client import Api, ApiError, Unreachable, official
from kubeproof.cluster._client.transport import Stream
from kubeproof.cluster._kubeconfig import write_kubeconfig


@pytest.fixture
def server_that_says(tmp_path):
    """A server that answers each request with some bytes, then repeats `drip` or stays silent."""
    done, requests, servers = threading.Event(), [], []

    def start(reply, drip=b""):
        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                requests.append(self.request.recv(1 << 16))
                self.request.sendall(reply)
                while not done.wait(0.02) and self.request.send(drip) == len(drip):
                    pass

        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        server.handle_error = lambda *_: None
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        cluster = {"server": f"http://127.0.0.1:{server.server_address[1]}"}
        return Api(write_kubeconfig(tmp_path / "kubeconfig", cluster=cluster, user={})).transport, requests

    yield start
    done.set()
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(
    ("reply", "drip"),
    [(b"", b""), *((b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n", drip) for drip in (b"", b"x"))],
    ids=["silent", "headers alone", "trickling"],
)
def test_every_request_has_a_deadline(server_that_says, reply, drip):
    transport, _ = server_that_says(reply, drip)
    with pytest.raises(Unreachable, match=r"GET /api got no answer \(deadline 0.2s\)"):
        transport.send("GET", "/api", timeout=0.2)


def test_a_silent_stream_can_be_interrupted(server_that_says):
    transport, _ = server_that_says(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
    stream = transport.stream("/api", {}, silence=120)
    threading.Timer(0.05, stream.interrupt).start()
    with pytest.raises(Unreachable):
        list(stream.lines())


@pytest.mark.parametrize(
    ("body", "text"), [(b"slow down\n", "slow down"), (b"", ""), (b"\xff!", "\ufffd!"), (b"[]", "[]")]
)
def test_any_error_body_gives_one_error_and_no_hidden_retry(server_that_says, body, text):
    transport, requests = server_that_says(
        b"HTTP/1.1 429 Busy\r\nRetry-After: 1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    )
    with pytest.raises(ApiError) as refusal:
        transport.send("GET", "/api")
    assert (refusal.value.status, refusal.value.message, len(requests)) == (429, text, 1)


def test_the_official_client_has_a_default_timeout(server_that_says, monkeypatch):
    monkeypatch.setattr(official, "DEADLINE", 1)
    transport, _ = server_that_says(b"")
    with pytest.raises(urllib3.exceptions.ReadTimeoutError):
        CoreV1Api(official.OfficialClient(transport.kubeconfig)).list_namespace()


@pytest.mark.parametrize(
    ("call", "timeout"),
    [
        (lambda core, **options: core.list_namespace(watch=True, **options), None),
        (lambda core, **options: core.read_namespaced_pod_log("pod", "default", follow=True, **options), None),
        (lambda core, **options: core.list_namespace(watch=False, **options), 30),
        (lambda core, **options: core.list_namespace(label_selector="watch=true", **options), 30),
    ],
    ids=["watch", "followed log", "list", "list with a label named watch"],
)
def test_only_streams_of_the_official_client_have_no_timeout(server_that_says, call, timeout):
    transport, _ = server_that_says(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
    with call(CoreV1Api(official.OfficialClient(transport.kubeconfig)), _preload_content=False) as response:
        seconds = response.connection.sock.gettimeout()
    assert (seconds and math.ceil(seconds / 30) * 30) == timeout  # what is left of it after connecting


def test_the_official_client_does_not_repeat_a_refused_request(server_that_says):
    transport, requests = server_that_says(b"HTTP/1.1 429 Busy\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n")
    with pytest.raises(ApiException, match="429"):
        CoreV1Api(official.OfficialClient(transport.kubeconfig)).list_namespace()
    assert len(requests) == 1


def test_an_existing_cluster_that_is_too_old_gets_one_line(server_that_says, monkeypatch):
    body = b'{"gitVersion": "v1.29.15-eks-4f2d2fd"}'
    transport, _ = server_that_says(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    monkeypatch.setenv("KUBECONFIG", str(transport.kubeconfig))
    with pytest.raises(ClusterError) as refusal, start_cluster("existing", context="kubeproof"):
        pass
    assert str(refusal.value) == (
        "Kubernetes 1.29.15 is too old: the oldest supported release is 1.30. It was found in the context 'kubeproof'."
    )


@pytest.mark.parametrize("error", [ValueError("Read on closed or unwrapped SSL socket."), AttributeError("read")])
def test_a_read_that_races_with_an_interrupt_ends_as_any_broken_stream(error):
    stream = Stream(Mock(**{"stream.side_effect": error}))
    with pytest.raises(type(error)):
        next(stream.lines())

    stream.interrupt()

    with pytest.raises(Unreachable):
        next(stream.lines())
