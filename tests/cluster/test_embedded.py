import socket
import ssl
import stat
from contextlib import ExitStack, chdir, contextmanager

import psutil
import pytest
import urllib3

from kubeproof.cluster import ClusterError
from kubeproof.cluster._host.ports import reserved_port
from kubeproof.cluster._kubeconfig import read_current
from kubeproof.cluster._programs.find import find_control_plane
from kubeproof.cluster._providers import embedded
from kubeproof.cluster._providers.etcd_snapshot import EtcdSnapshot
from kubeproof.cluster._providers.provide import provide
from kubeproof.cluster._providers.spec import ClusterSpec, merged_flags
from kubeproof.matchers import be_not_found_error, eventually
from tests.objects import config_map


def programs_of(kube):
    return [child for child in psutil.Process().children() if child.cwd() == str(kube.kubeconfig.parent)]


def test_only_the_api_server_has_a_port_and_that_on_loopback(kube):
    listeners = [
        (program.name(), connection.laddr.ip)
        for program in programs_of(kube)
        for connection in program.net_connections("inet")
        if connection.status in (psutil.CONN_LISTEN, psutil.CONN_NONE)
    ]
    assert listeners == [("kube-apiserver", "127.0.0.1")]


@pytest.mark.parametrize(("path", "code"), [("/readyz", 200), ("/version", 200), ("/api", 403), ("/metrics", 403)])
def test_the_api_server_tells_strangers_only_its_health(kube, path, code):
    anonymous = urllib3.PoolManager(ca_certs=kube.kubeconfig.with_name("ca.crt"))
    assert anonymous.request("GET", read_current(kube.kubeconfig)[0]["server"] + path).status == code


@pytest.mark.parametrize("socket_name", ["localhost:2379", "localhost:2380"], ids=["clients", "peers"])
def test_etcd_answers_only_with_a_certificate(kube, socket_name):
    def ask(address, *credentials):
        context = ssl.create_default_context(cafile="ca.crt")
        if credentials:
            context.load_cert_chain(*credentials)
        with context.wrap_socket(socket.socket(socket.AF_UNIX), server_hostname="localhost") as connection:
            connection.settimeout(10)
            connection.connect(address)
            connection.sendall(b"GET /version HTTP/1.1\r\nHost: localhost\r\n\r\n")
            return connection.recv(100)

    with chdir(kube.kubeconfig.parent):
        assert ask("localhost:2379", "etcd.crt", "etcd.key").startswith(b"HTTP/1.1 200")
        with pytest.raises((ssl.SSLError, ConnectionError)):
            ask(socket_name)


def test_credentials_are_for_their_owner_alone(kube):
    folder = kube.kubeconfig.parent
    private = [
        folder,
        kube.kubeconfig,
        kube.acting_as(rules=[]).kubeconfig,
        folder / "tokens.csv",
        *folder.glob("*.key"),
    ]
    assert {path.name: stat.S_IMODE(path.stat().st_mode) & 0o077 for path in private} == {
        path.name: 0 for path in private
    }


@pytest.mark.slow
def test_a_namespace_really_goes(kube):
    doomed = kube.new_namespace()
    doomed.create(config_map())
    namespace = kube.ref("Namespace", doomed.namespace)
    namespace.delete()
    eventually(namespace, timeout=120).should(be_not_found_error())


def test_a_failed_start_shows_the_log_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEPROOF_STATE_DIR", str(tmp_path))
    before = set(psutil.Process().children())

    with pytest.raises(ClusterError) as failure, provide(ClusterSpec(api_server_flags=("--no-such-flag",))):
        pass

    failure.match(r"(?s)kube-apiserver exited with status 1.*unknown flag: --no-such-flag.*Check --kube-apiserver-flag")
    assert not [child for child in set(psutil.Process().children()) - before if str(tmp_path) in child.cwd()]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_port_that_is_taken_after_it_was_chosen_is_given_up(monkeypatch):
    with ExitStack() as stack:
        stolen = []

        @contextmanager
        def stolen_once():
            with reserved_port() as port:
                if not stolen:
                    stolen.append(stack.enter_context(socket.create_server(("127.0.0.1", port))).getsockname()[1])
                yield port

        monkeypatch.setattr(embedded, "reserved_port", stolen_once)
        cluster = stack.enter_context(provide(ClusterSpec()))
        assert not read_current(cluster.access.kubeconfig)[0]["server"].endswith(f":{stolen[0]}")


@pytest.mark.slow
def test_a_damaged_seed_is_made_again():
    setup = ClusterSpec(api_server_flags=("--event-ttl=61m",))
    seed = EtcdSnapshot(find_control_plane(None), setup.api_server_flags)
    seed.discard()
    (seed._folder / "member/wal").mkdir(parents=True)
    (seed._folder / "member/wal/0000000000000000-0000000000000000.wal").write_bytes(b"damaged")

    with provide(setup):
        assert (seed._folder / "member/snap/db").is_file()
    seed.discard()


def test_a_reserved_port_is_not_given_out_twice(monkeypatch):
    with reserved_port() as first:
        offers = iter([first, first + 1, first + 2, first + 3])
        monkeypatch.setattr("secrets.choice", lambda _: next(offers))
        with reserved_port() as second:
            assert second != first


def test_later_flags_win_but_lists_add_up():
    flags = merged_flags("--v=1", "--disable-admission-plugins=A", "--v=2", "--disable-admission-plugins=B")
    assert flags == ["--v=2", "--disable-admission-plugins=A,B"]
    assert merged_flags("--runtime-config=a/v1=true", "--runtime-config=b/v1=true") == [
        "--runtime-config=a/v1=true,b/v1=true"
    ]
