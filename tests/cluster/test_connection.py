"""A kubeconfig gives the same server, proxy and identity as it does with kubectl."""

import base64
import select
import socket
import socketserver
import ssl
import threading
import traceback
from contextlib import closing

import pytest
from kubernetes.client import CoreApi
from kubernetes.config import ConfigException

from kubeproof.cluster._client import Api, ApiError, Unreachable
from kubeproof.cluster._client.connection import Connection
from kubeproof.cluster._client.official import OfficialClient
from kubeproof.cluster._host.certificates import CertificateAuthority
from kubeproof.cluster._kubeconfig import read_current, write_kubeconfig
from kubeproof.cluster._proxy import ProxyThread


@pytest.fixture
def edited(kube, tmp_path):
    """The test's kubeconfig, with further cluster settings, or with another user."""

    def edit(cluster=(), user=None):
        our_cluster, our_user = read_current(kube.kubeconfig)
        return write_kubeconfig(tmp_path / "kubeconfig", cluster=our_cluster | dict(cluster), user=user or our_user)

    return edit


@pytest.fixture
def tunnel():
    """An HTTP proxy on loopback. Gives its port, and the head of each request for a tunnel."""
    heads = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            heads.append(head := self.request.recv(1 << 16).decode())
            with socket.create_connection(("127.0.0.1", int(head.split()[1].rpartition(":")[2]))) as server:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {server: self.request, self.request: server}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        yield proxy.server_address[1], heads
        proxy.shutdown()


def answers(kubeconfig):
    with closing(Api(kubeconfig)) as api:
        return api.transport.send("GET", "/api")[0] == 200


def test_a_rotated_token_file_is_read_again(kube, edited, tmp_path):
    token = tmp_path / "token"
    token.write_text("no-longer-valid")
    api = Api(edited(user={"tokenFile": str(token)}))
    with pytest.raises(ApiError, match="Unauthorized"):
        api.transport.send("GET", "/api")

    token.write_text(read_current(kube.kubeconfig)[1]["token"])

    assert api.transport.send("GET", "/api")[0] == 200


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_token_file_may_end_in_a_newline(kube, edited, tmp_path, ending):
    (tmp_path / "token").write_text(read_current(kube.kubeconfig)[1]["token"] + ending)
    kubeconfig = edited(user={"tokenFile": str(tmp_path / "token")})

    assert answers(kubeconfig)
    assert CoreApi(OfficialClient(kubeconfig)).get_api_versions().versions == ["v1"]


def test_loopback_is_not_reached_through_the_environments_proxy(kube, tunnel, monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{tunnel[0]}")
    assert answers(kube.kubeconfig)
    assert not tunnel[1]


@pytest.mark.parametrize(
    ("environment", "proxy"),
    [
        ({"https_proxy": "proxy.test:3128"}, "http://proxy.test:3128"),
        ({"https_proxy": "http://proxy.test", "no_proxy": "example.test"}, ""),
        ({"https_proxy": "http://proxy.test", "no_proxy": "*"}, ""),
        ({"all_proxy": "socks5://proxy.test"}, ""),
    ],
)
def test_another_host_is_reached_as_the_environment_says(edited, monkeypatch, environment, proxy):
    for name, value in ({"https_proxy": "", "no_proxy": ""} | environment).items():
        monkeypatch.setenv(name, value)
    assert (Connection(edited({"server": "https://api.example.test"})).proxy or "") == proxy


def test_proxy_url_is_used_with_its_password_even_for_loopback(edited, tunnel, tmp_path):
    port, heads = tunnel
    kubeconfig = edited({"proxy-url": f"http://user:open%20sesame@127.0.0.1:{port}"})

    assert answers(kubeconfig)
    assert CoreApi(OfficialClient(kubeconfig)).get_api_versions().versions == ["v1"]
    with closing(ProxyThread(kubeconfig, tmp_path)) as faults:
        assert answers(faults.kubeconfig)

    assert [base64.b64encode(b"user:open sesame").decode() in head for head in heads] == [True, True, True]


def test_a_socks_proxy_is_refused_plainly(edited):
    with pytest.raises(ConfigException, match="only HTTP ones"):
        Connection(edited({"proxy-url": "socks5://127.0.0.1:1080"}))


@pytest.mark.parametrize("password", ["open/sesame", "open#sesame", "open?sesame"])
def test_a_malformed_proxy_is_refused_without_its_password(edited, password):
    with pytest.raises(ConfigException, match="malformed") as refusal:
        Connection(edited({"proxy-url": f"http://user:{password}@127.0.0.1:3128"}))
    assert password not in "".join(traceback.format_exception(refusal.value))


def test_a_certificate_from_another_authority_is_refused(edited):
    with pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
        answers(edited({"certificate-authority-data": CertificateAuthority().bundle}))


def test_the_certificate_is_checked_against_tls_server_name(edited):
    with pytest.raises(Unreachable, match=r"(?i)hostname"):
        answers(edited({"tls-server-name": "other.example.test"}))


def test_older_certificates_are_not_held_to_strict_x509(kube):
    assert not Connection(kube.kubeconfig).tls_context().verify_flags & ssl.VERIFY_X509_STRICT


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_insecure_skip_tls_verify_accepts_any_certificate(edited):
    assert answers(
        edited({"certificate-authority-data": CertificateAuthority().bundle, "insecure-skip-tls-verify": True})
    )
