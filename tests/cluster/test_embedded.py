import json
import re
import socket
import ssl
import stat
from contextlib import ExitStack, chdir, closing, contextmanager

import psutil
import pytest
import urllib3

from kubeproof.cluster import ApiError, ClusterError, start_cluster
from kubeproof.cluster._client import Api
from kubeproof.cluster._host.ports import reserved_port
from kubeproof.cluster._kubeconfig import read_current
from kubeproof.cluster._programs.find import find_control_plane
from kubeproof.cluster._providers import embedded
from kubeproof.cluster._providers.control_plane import UNCACHED_RESOURCES, api_server_flags_for_etcd, etcd_settings
from kubeproof.cluster._providers.etcd_snapshot import EtcdSnapshot
from kubeproof.cluster._providers.provide import provide
from kubeproof.cluster._providers.spec import ClusterSpec, merged_flags
from kubeproof.matchers import be_not_found_error, eventually
from tests.objects import config_map


def programs_of(kube):
    return [child for child in psutil.Process().children() if child.cwd() == str(kube.kubeconfig.parent)]


def test_only_the_api_server_listens_and_only_on_loopback(kube):
    listeners = [
        (program.name(), connection.laddr.ip)
        for program in programs_of(kube)
        for connection in program.net_connections("inet")
        if connection.status in (psutil.CONN_LISTEN, psutil.CONN_NONE)
    ]
    assert listeners == [("kube-apiserver", "127.0.0.1")]


@pytest.mark.parametrize(("path", "code"), [("/readyz", 200), ("/version", 200), ("/api", 403), ("/metrics", 403)])
def test_the_api_server_tells_anonymous_clients_only_its_health_and_version(kube, path, code):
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


def test_credentials_are_readable_only_by_their_owner(kube):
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
def test_a_deleted_namespace_disappears(kube):
    other = kube.new_namespace()
    other.create(config_map())
    namespace = kube.ref("Namespace", other.namespace)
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
def test_a_port_that_is_taken_after_it_was_chosen_is_replaced(monkeypatch):
    with ExitStack() as stack:
        taken = []

        @contextmanager
        def taken_once():
            with reserved_port() as port:
                if not taken:
                    taken.append(stack.enter_context(socket.create_server(("127.0.0.1", port))).getsockname()[1])
                yield port

        monkeypatch.setattr(embedded, "reserved_port", taken_once)
        cluster = stack.enter_context(provide(ClusterSpec()))
        assert not read_current(cluster.access.kubeconfig)[0]["server"].endswith(f":{taken[0]}")


@pytest.mark.slow
def test_a_damaged_etcd_snapshot_is_replaced():
    spec = ClusterSpec(api_server_flags=("--event-ttl=61m",))
    snapshot = EtcdSnapshot(find_control_plane(None), spec.api_server_flags)
    snapshot.discard()
    (snapshot._folder / "member/wal").mkdir(parents=True)
    (snapshot._folder / "member/wal/0000000000000000-0000000000000000.wal").write_bytes(b"damaged")

    with provide(spec):
        assert (snapshot._folder / "member/snap/db").is_file()
    snapshot.discard()


def test_a_reserved_port_is_not_given_out_twice(monkeypatch):
    with reserved_port() as first:
        offers = iter([first, first + 1, first + 2, first + 3])
        monkeypatch.setattr("secrets.choice", lambda _: next(offers))
        with reserved_port() as second:
            assert second != first


def test_a_later_flag_replaces_an_earlier_one():
    assert merged_flags("--v=1", "--v=2") == ["--v=2"]


@pytest.mark.parametrize("name", ["--disable-admission-plugins", "--feature-gates", "--runtime-config"])
def test_flags_that_take_a_list_are_joined(name):
    assert merged_flags(f"{name}=A", f"{name}=B") == [f"{name}=A,B"]


@pytest.mark.parametrize("etcd", [(), (3, 4, 16), (3, 4, 30), (3, 5, 0), (3, 5, 12)])
def test_watch_list_is_off_for_an_etcd_without_progress_requests(etcd):
    assert api_server_flags_for_etcd(etcd) == ["--feature-gates=WatchList=false"]


@pytest.mark.parametrize("etcd", [(3, 4, 31), (3, 5, 13), (3, 6, 0), (3, 7, 1)])
def test_watch_list_is_left_alone_for_other_etcds(etcd):
    assert api_server_flags_for_etcd(etcd) == []


@pytest.mark.parametrize(
    ("etcd", "prefix"),
    [((3, 4, 16), "ETCD_EXPERIMENTAL"), ((3, 5, 16), "ETCD_EXPERIMENTAL"), ((3, 6, 0), "ETCD"), ((3, 7, 1), "ETCD")],
)
def test_etcd_gets_the_progress_interval_under_the_name_that_it_knows(etcd, prefix):
    assert [name for name in etcd_settings(etcd) if "PROGRESS" in name] == [f"{prefix}_WATCH_PROGRESS_NOTIFY_INTERVAL"]


def first_watch_event(kube, **options):
    """The type of the first event of a watch on the test's ServiceAccounts, or the code of its refusal."""
    with closing(Api(kube.kubeconfig)) as api:
        path = f"/api/v1/namespaces/{kube.namespace}/serviceaccounts"
        try:
            with closing(api.transport.stream(path, {"watch": "true", **options}, silence=60).lines()) as lines:
                return json.loads(next(lines))["type"]
        except ApiError as error:
            return error.status


def test_a_watch_without_a_resource_version_is_served(kube):
    assert first_watch_event(kube) == "ADDED"


def test_only_the_resources_that_seldom_change_have_no_watch_cache(kube):
    with closing(Api(kube.kubeconfig)) as api:
        metrics = api.transport.send("GET", "/metrics", headers={"Accept": "text/plain"})[1].decode()
    cached = set(re.findall(r'watch_cache_initializations_total\{group="(.*)",resource="(.*)"\}', metrics))

    assert {("", "configmaps"), ("apps", "deployments"), ("networking.k8s.io", "ingresses")} <= cached
    assert cached.isdisjoint((group, name) for group, names in UNCACHED_RESOURCES.items() for name in names)


def test_a_list_can_be_repeated_at_its_own_version(kube):
    kube.create(config_map("moves-the-version-on"))
    with closing(Api(kube.kubeconfig)) as api:
        path = f"/api/v1/namespaces/{kube.namespace}/secrets"
        version = json.loads(api.transport.send("GET", path)[1])["metadata"]["resourceVersion"]

        assert api.transport.send("GET", path, query={"resourceVersion": version})[0] == 200


def test_a_streaming_list_is_served_if_etcd_can_and_else_refused_at_once(kube):
    """Holds for the releases that have WatchList on by default: 1.32, and 1.34 onward."""
    outcome = first_watch_event(
        kube, sendInitialEvents="true", resourceVersionMatch="NotOlderThan", allowWatchBookmarks="true"
    )
    assert outcome == (422 if api_server_flags_for_etcd(find_control_plane(None).etcd_version) else "ADDED")


@pytest.mark.parametrize("cluster", ["embedded", "kind"])
@pytest.mark.parametrize("version", ["1.29", "v1.29.14", "1.9"])
def test_a_release_that_is_too_old_is_refused_before_anything_starts(cluster, version):
    with (
        pytest.raises(ValueError, match=r"too old: the oldest supported release is 1\.30$"),
        start_cluster(cluster, version=version),
    ):
        pass
