import base64
import json
import socket
import ssl
import subprocess
import threading
from contextlib import closing
from urllib.parse import urlsplit

import pytest
import urllib3

from kubeproof.cluster import ApiError, UnknownKind
from kubeproof.cluster._client import Api, Query, Unreachable
from kubeproof.cluster._host.certificates import CertificateAuthority
from kubeproof.cluster._kubeconfig import read_current, write_kubeconfig
from kubeproof.cluster._proxy import Exchange, FaultNeverFired, ProxyThread
from kubeproof.cluster._proxy.protobuf import MAGIC, read_metadata
from kubeproof.matchers import (
    MatcherMisuse,
    be_api_error,
    be_empty,
    be_forbidden_error,
    be_not_found_error,
    consistently,
    eventually,
    expect,
    have_exact_elements,
    have_field,
    have_len,
    have_request,
)


def test_it_records_what_was_asked_and_answered(kube, proxy, client, config_map):
    created = client.create(config_map("a", data={"k": "v"}))
    with pytest.raises(ApiError):
        client.create(config_map("a"))
    client.create(config_map("b"), dry_run=True)
    client.list(Query(client.resource_of(created), kube.namespace))

    seen = [(it["verb"], it["kind"], it["name"], it["code"], it["committed"]) for it in proxy.requests().get()]
    assert seen == [
        ("create", "ConfigMap", "a", 201, True),
        ("create", "ConfigMap", "a", 409, False),
        ("create", "ConfigMap", "b", 201, False),
        ("list", "ConfigMap", None, 200, False),
    ]
    expect(proxy.requests()).to(have_request("create", name="a", committed=True, body=have_field("data.k", "v")))
    expect(proxy.requests(verb="write")).to(have_len(2))
    expect(proxy.requests()).not_to(have_request("delete"))


def test_a_wait_sees_requests_as_they_come_and_says_which(proxy, client, config_map):
    consistently(proxy.requests(), duration=0.05).should(be_empty())
    later = threading.Timer(0.1, client.create, [config_map("late")])
    later.start()

    with pytest.raises(AssertionError, match=r"create ConfigMap \S+/late -> 201"):
        consistently(proxy.requests(), duration=30).should_not(have_request("write"))

    later.join()
    eventually(proxy.requests()).should(have_request("create", "ConfigMap"))


def test_events_of_either_group_have_their_kind(kube, proxy, client):
    for api_version in ("v1", "events.k8s.io/v1"):
        client.list(Query(client.resource("Event", api_version), kube.namespace))

    expect(proxy.requests(kind="Event")).to(have_len(2))


def test_a_secret_is_not_recorded(proxy, client, config_map):
    secret = client.create(config_map("s", "Secret", stringData={"a": "first-value"}))
    patch = [{"op": "add", "path": "/data/b", "value": "c2Vjb25kLXZhbHVl"}]
    client.patch(client.resource_of(secret), secret["metadata"]["namespace"], "s", patch, style="json")

    recorded = json.dumps(proxy.requests(kind="Secret").get())
    assert recorded.count('"committed": true') == 2
    assert "first-value" not in recorded
    assert "c2Vjb25k" not in recorded


@pytest.mark.parametrize(
    ("code", "reason"), [(403, "Forbidden"), (409, "AlreadyExists"), (429, "TooManyRequests"), (500, "InternalError")]
)
def test_a_refused_write_never_reaches_the_server(kube, proxy, client, config_map, code, reason):
    fault = proxy.refuse(code, verb="create", kind="ConfigMap", nth=2)

    client.create(config_map("first"))
    expect(lambda: client.create(config_map("second"))).to(be_api_error(reason))
    client.create(config_map("third"))

    expect(kube.ref("ConfigMap", "second")).to(be_not_found_error())
    assert fault.fired == 1
    assert [it["fault"] for it in proxy.requests().get()] == [None, str(code), None]


def test_a_409_at_an_update_is_a_conflict(proxy, client, config_map):
    created = client.create(config_map("a"))
    proxy.refuse(409, verb="update")

    expect(lambda: client.replace(created)).to(be_api_error("Conflict"))


def test_a_lasting_fault_ends_when_lifted(proxy, client, config_map):
    fault = proxy.refuse(403, where=lambda request: request["name"] == "a", times=None)
    for _ in range(3):
        expect(lambda: client.create(config_map("a"))).to(be_forbidden_error())

    fault.lift()

    client.create(config_map("a"))
    assert fault.fired == 3


def test_each_hidden_retry_after_a_429_is_a_request(kube, proxy):
    from kubernetes import client, config

    proxy.refuse(429, verb="get", kind="Namespace", times=3, retry_after=0)
    with config.new_client_from_config(str(proxy.kubeconfig)) as official:
        client.CoreV1Api(official).read_namespace(kube.namespace)

    assert [it["code"] for it in proxy.requests(verb="get", kind="Namespace").get()] == [429, 429, 429, 200]


def test_a_dropped_reply_follows_a_commit(kube, proxy, client, config_map):
    kube.create(config_map("taken"))
    proxy.drop_reply(kind="ConfigMap")

    expect(lambda: client.create(config_map("taken"))).to(be_api_error("AlreadyExists"))
    with pytest.raises(Unreachable):
        client.create(config_map("a"))

    assert kube.ref("ConfigMap", "a").get()
    eventually(proxy.requests()).should(have_request(name="a", committed=True, fault="lost-reply"))


def test_the_kill_comes_after_the_commit_and_before_the_record(kube, proxy, client, config_map, kills):
    proxy.kill_after(verb="create", nth=2)
    client.create(config_map("a"))
    assert not kills

    with pytest.raises(Unreachable):
        client.create(config_map("b"))

    assert len(kills) == 1
    assert kube.ref("ConfigMap", "b").get()
    eventually(proxy.requests()).should(have_exact_elements(have_field("name", "a"), have_field("fault", "kill")))


def test_a_fault_that_never_fired_is_an_error(proxy, client, config_map):
    proxy.refuse(500, verb="delete", kind="ConfigMap")
    client.create(config_map("a"))

    with pytest.raises(FaultNeverFired, match="500 at number 1 of the requests with verb=delete, kind=ConfigMap"):
        proxy._verify()


def test_a_broken_predicate_is_an_error_and_no_fault(proxy, client, config_map):
    proxy.refuse(500, where=lambda request: request["nmae"])

    client.create(config_map("a"))

    with pytest.raises(KeyError, match="nmae"):
        proxy._verify()


@pytest.mark.parametrize(
    ("mistake", "error", "text"),
    [
        (lambda proxy: proxy.requests(kind="Configmap"), UnknownKind, "Did you mean ConfigMap"),
        (lambda proxy: proxy.requests(verb="post"), ValueError, "'post' is no verb"),
        (lambda proxy: proxy.refuse(500, knd="Pod"), ValueError, "Did you mean kind"),
        (lambda proxy: proxy.refuse(418), ValueError, "one of 403, 409, 429, 500"),
        (lambda proxy: proxy.refuse(500, nth=0), ValueError, "count from 1"),
        (lambda proxy: proxy.drop_reply(verb="get"), ValueError, "committed write"),
        (lambda _: have_request("post"), MatcherMisuse, "one of the verbs"),
        (lambda _: have_request(comitted=True), MatcherMisuse, "Did you mean committed"),
        (lambda _: expect([{"kind": "Pod"}]).not_to(have_request("get")), MatcherMisuse, "kube_proxy.requests"),
    ],
)
def test_a_choice_that_could_never_match_is_refused(proxy, mistake, error, text):
    with pytest.raises(error, match=text):
        mistake(proxy)


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_it_answers_only_to_its_token(proxy, headers):
    cluster, _ = read_current(proxy.kubeconfig)
    pool = urllib3.PoolManager(ca_cert_data=base64.b64decode(cluster["certificate-authority-data"]).decode())

    assert pool.request("GET", f"{cluster['server']}/version", headers=headers).status == 401
    assert urlsplit(cluster["server"]).hostname == "127.0.0.1"
    assert proxy.kubeconfig.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(("scheme", "status"), [("Bearer", 200), ("bearer", 200), ("BEARER", 200), ("Basic", 401)])
def test_the_scheme_is_read_in_any_case_as_by_the_api_server(proxy, scheme, status):
    cluster, user = read_current(proxy.kubeconfig)
    pool = urllib3.PoolManager(ca_cert_data=base64.b64decode(cluster["certificate-authority-data"]).decode())
    headers = {"Authorization": f"{scheme} {user['token']}"}

    assert pool.request("GET", f"{cluster['server']}/api/v1/namespaces", headers=headers).status == status


def test_it_keeps_the_identity_of_a_token(kube, tmp_path, config_map):
    reader = kube.acting_as(rules=[{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}])
    with closing(ProxyThread(reader.kubeconfig, tmp_path)) as thread, closing(Api(thread.kubeconfig)) as client:
        assert client.list(Query(client.resource("ConfigMap"), kube.namespace)).version
        expect(lambda: client.create(config_map("a"))).to(be_forbidden_error(message="system:serviceaccount:"))


def test_it_presents_a_client_certificate(tmp_path):
    """The embedded API server takes no client certificates, so a bare TLS socket stands in for one that does."""
    authority, peers = CertificateAuthority(), []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*authority.issue(tmp_path, "server", "127.0.0.1"))
    context.load_verify_locations(cadata=authority.pem)
    context.verify_mode = ssl.CERT_REQUIRED

    def answer_once(listener):
        with context.wrap_socket(listener.accept()[0], server_side=True) as connection:
            peers.append((connection.getpeercert()["subject"], b"authorization" in connection.recv(4096).lower()))
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer_once, args=[listener], daemon=True).start()
        certificate, key = authority.issue(tmp_path, "alice", "alice")
        server = f"https://127.0.0.1:{listener.getsockname()[1]}"
        kubeconfig = write_kubeconfig(
            tmp_path / "kubeconfig",
            cluster={"server": server, "certificate-authority-data": authority.bundle},
            user={"client-certificate": str(certificate), "client-key": str(key)},
        )
        with closing(ProxyThread(kubeconfig, tmp_path)) as thread, closing(Api(thread.kubeconfig)) as client:
            assert client.transport.send("GET", "/version") == (200, b"{}")

    assert peers == [(((("commonName", "alice"),),), False)]


def test_a_go_client_that_sends_protobuf_is_recorded_and_faulted(kube, proxy, kubectl, tmp_path):
    command = [kubectl, f"--kubeconfig={proxy.kubeconfig}", f"--cache-dir={tmp_path}", f"--namespace={kube.namespace}"]
    command += ["create", "configmap", "from-go", "--from-literal=k=v"]
    proxy.refuse(403, verb="create", name="from-go")

    refused, accepted = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))

    assert "kubeproof injected this fault" in refused.stderr
    assert accepted.stdout == "configmap/from-go created\n"
    assert kube.ref("ConfigMap", "from-go").get()["data"] == {"k": "v"}
    body = {"metadata": {"name": "from-go", "namespace": kube.namespace}}  # of JSON, the data would be there too
    expect(proxy.requests()).to(have_request("create", "ConfigMap", committed=True, body=body))


@pytest.mark.parametrize(
    "body", [b"", b"\x12", b"\x12\x05\x0a", b"\xff" * 20, b"\x13\x00", b"\x12\x05\x0a\x03\x0a\x01\xff"]
)
def test_broken_protobuf_names_nothing(body):
    assert read_metadata(MAGIC + body) == {}


@pytest.mark.parametrize(("options", "is_write"), [(b"\x08\x00", True), (b"\x08\x00\x2a\x03All", False)])
def test_a_dry_run_of_a_deletion_is_no_write_in_protobuf_either(options, is_write):
    payload = MAGIC + b"\x12" + bytes([len(options)]) + options
    assert Exchange("DELETE", "/api/v1/namespaces/a/pods/b", {}, payload).is_write is is_write


@pytest.mark.parametrize(
    ("request_line", "meaning"),
    [
        ("GET /version", ("get", "", "", None, None, "")),
        ("GET /apis/apps/v1", ("get", "", "", None, None, "")),
        ("GET /api/v1/namespaces", ("list", "", "namespaces", None, None, "")),
        ("PUT /api/v1/namespaces/a/finalize", ("update", "", "namespaces", None, "a", "finalize")),
        ("GET /api/v1/watch/namespaces/a/pods", ("watch", "", "pods", "a", None, "")),
        ("DELETE /apis/batch/v1/namespaces/a/jobs", ("deletecollection", "batch", "jobs", "a", None, "")),
        ("PATCH /apis/apps/v1/namespaces/a/deployments/d/scale", ("patch", "apps", "deployments", "a", "d", "scale")),
    ],
)
def test_a_url_is_read_as_the_server_reads_it(request_line, meaning):
    it = Exchange(*request_line.split(), {})

    assert (it.verb, it.group, it.resource, it.namespace, it.name, it.subresource) == meaning
