"""Watches over WebSocket, streaming lists, and connections that change their protocol."""

import json
import ssl
import subprocess
from contextlib import ExitStack, closing

import pytest
import websocket

from kubeproof.cluster import ApiError
from kubeproof.cluster._client import Query
from kubeproof.cluster._kubeconfig import read_current
from kubeproof.cluster._proxy import Exchange
from kubeproof.matchers import eventually, expect, have_len, have_request

SOON = 30
STREAMING_LIST = {"watch": "true", "sendInitialEvents": "true", "resourceVersionMatch": "NotOlderThan"}


@pytest.fixture
def watch_by_websocket(kube, proxy, client):
    cluster, user = read_current(proxy.kubeconfig)
    config_maps = client.resource("ConfigMap")

    def open_watch():
        version = client.list(Query(config_maps, kube.namespace)).version
        query = f"watch=true&resourceVersion={version}&fieldSelector=metadata.name!=kube-root-ca.crt"
        socket = websocket.create_connection(
            f"{cluster['server'].replace('https', 'wss')}{config_maps.path(kube.namespace)}?{query}",
            header={"Authorization": f"Bearer {user['token']}"},
            sslopt={"cert_reqs": ssl.CERT_NONE},
            timeout=SOON,
        )
        return stack.enter_context(closing(socket))

    with ExitStack() as stack:
        yield open_watch


def test_a_websocket_watch_gets_each_event_as_one_message(kube, proxy, watch_by_websocket, config_map):
    socket = watch_by_websocket()

    with proxy.hold_events("ConfigMap"):
        kube.create(config_map("a")).delete()

    assert [json.loads(socket.recv())["type"] for _ in range(2)] == ["ADDED", "DELETED"]
    expect(proxy.requests()).to(have_request("watch", "ConfigMap", code=200))


def test_a_websocket_watch_answers_pings(watch_by_websocket):
    socket = watch_by_websocket()

    socket.ping("there?")

    assert socket.recv_data(control_frame=True) == (websocket.ABNF.OPCODE_PONG, b"there?")


def test_a_websocket_watch_can_be_expired(proxy, watch_by_websocket):
    socket = watch_by_websocket()

    with proxy.expire_watches("ConfigMap"):
        pass

    assert json.loads(socket.recv())["object"]["code"] == 410
    assert socket.recv_data(control_frame=True)[0] == websocket.ABNF.OPCODE_CLOSE


def test_a_websocket_watch_can_be_refused(proxy, watch_by_websocket):
    proxy.refuse(500, verb="watch")

    with pytest.raises(websocket.WebSocketBadStatusException, match="500"):
        watch_by_websocket()


def test_a_closed_websocket_is_no_open_watch(thread, watch_by_websocket):
    watch_by_websocket().close()

    eventually(thread.open_watches).should(have_len(0))


def test_a_fault_is_not_spent_on_a_watch_that_the_server_refuses(kube, proxy, client):
    fault, path = proxy.refuse(500, verb="watch"), client.resource("ConfigMap").path(kube.namespace)

    with pytest.raises(ApiError, match="422"):
        client.transport.stream(path, {"watch": "true", "sendInitialEvents": "true"}, silence=SOON)
    assert fault.fired == 0
    with pytest.raises(ApiError, match="500"):
        client.transport.stream(path, {"watch": "true", "resourceVersion": "0"}, silence=SOON)


def test_a_streaming_list_is_both_a_list_and_a_watch(thread, proxy):
    for query in (STREAMING_LIST, {"watch": "true"}):
        thread.server.log.append(Exchange("GET", "/api/v1/pods", query, kind="Pod"))

    assert [len(proxy.requests(verb=verb).get()) for verb in ("list", "watch", "get")] == [1, 2, 0]
    expect(proxy.requests().get()[:1]).to(have_request("list", "Pod"))
    expect(proxy.requests().get()[1:]).not_to(have_request("list", "Pod"))


@pytest.mark.parametrize("websockets", ["true", "false"])
def test_the_servers_refusal_of_an_exec_reaches_the_client(kube, proxy, kubectl, monkeypatch, websockets):
    spec = {"schedulerName": "none", "containers": [{"name": "main", "image": "none"}]}
    kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "unbound"}, "spec": spec})
    monkeypatch.setenv("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", websockets)

    command = [kubectl, f"--kubeconfig={proxy.kubeconfig}", "exec", "unbound", "--", "true"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=SOON)

    assert "does not have a host assigned" in result.stderr
    expect(proxy.requests(subresource="exec")).to(have_request(code=400, write=False))
