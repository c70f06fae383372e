"""The sandbox alone, around a shell script."""

import os
import sys
from pathlib import Path

import pytest

from kubeproof.cluster import ClusterError
from kubeproof.conformance._environment.sandbox import ContainerSpec, Mount, Runtime
from kubeproof.conformance._environment.sandbox.plain import relocated

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has namespaces")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEPROOF_SANDBOX", "on")

    def run(script, *mounts, host_network=False):
        (log := tmp_path / "log").unlink(missing_ok=True)
        spec = ContainerSpec(
            name="The script",
            command=["/bin/sh", "-c", script],
            inherited_env={"PATH": os.defpath, "HTTPS_PROXY": "http://proxy.invalid"},
            args=[],
            env={},
            mounts=mounts,
            hostname="my-pod",
            pod_ip="127.0.0.1" if host_network else "198.18.0.7",
            ports=frozenset(),
            host_network=host_network,
            api_server=("127.0.0.1", 1),
            cwd=tmp_path,
            log=log,
            scratch=tmp_path / "scratch",
        )
        container = Runtime().start(spec)
        container.process.wait()
        container.stop()
        return log.read_text().strip()

    return run


@pytest.fixture
def volume(tmp_path):
    (tmp_path / "volume").mkdir()
    (tmp_path / "volume" / "key").write_text("value")
    return tmp_path / "volume"


@on_linux
@pytest.mark.parametrize("path", ["/new", "/etc/new/deep", "/var/run/new", "/usr/lib/new", "/tmp/new", "/etc/passwd"])
def test_a_volume_can_be_mounted_anywhere_and_leaves_no_trace(run, volume, path):
    was_there = os.path.lexists(path)
    assert run(f"cat {path}/key /etc/group | head -c 9", Mount(volume, Path(path))).startswith("value")
    assert os.path.lexists(path) == was_there


@on_linux
def test_a_mount_inside_the_project_makes_no_folder_there(run, volume, tmp_path):
    assert run("cat config/key volume/key", Mount(volume, tmp_path / "config")) == "valuevalue"
    assert not (tmp_path / "config").exists()


@on_linux
def test_a_file_can_be_mounted_inside_a_read_only_volume(run, volume):
    mounts = Mount(volume / "key", Path("/data/nested")), Mount(volume, Path("/data"), read_only=True)
    assert run("cat /data/nested; touch /data/new 2>/dev/null || echo ' refused'", *mounts) == "value refused"


@on_linux
def test_the_users_own_kubeconfig_is_hidden(run, tmp_path, monkeypatch):
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube" / "config").touch()
    monkeypatch.setenv("HOME", str(tmp_path))
    assert run("ls .kube") == ""


@on_linux
@pytest.mark.parametrize("host_network", [False, True])
def test_host_network_keeps_the_machines_network_and_its_proxy(run, host_network):
    network, name, *proxy = run(
        "readlink /proc/self/ns/net; uname -n; echo $HTTPS_PROXY", host_network=host_network
    ).split()
    assert (network == str(Path("/proc/self/ns/net").readlink()), bool(proxy)) == (host_network, host_network)
    assert name == "my-pod"


@on_linux
def test_where_namespaces_are_refused_it_says_how_to_get_them(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("KUBEPROOF_SANDBOX", raising=False)
    runtime = Runtime()
    assert not runtime.has_namespaces
    assert "Permission denied). On Ubuntu, allow them with" in runtime.notice
    monkeypatch.setenv("KUBEPROOF_SANDBOX", "on")
    with pytest.raises(ClusterError, match="there can be no sandbox"):
        Runtime()


def test_an_unknown_setting_is_refused(monkeypatch):
    monkeypatch.setenv("KUBEPROOF_SANDBOX", "no")
    with pytest.raises(ClusterError, match="must be auto, on or off, not 'no'"):
        Runtime()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/certs", "/root/certs"),
        ("--key=/certs/tls.key", "--key=/root/certs/tls.key"),
        ("/other:/certs", "/other:/root/certs"),
        ("file:///certs/a", "file:///root/certs/a"),
        ("/certs-2", "/certs-2"),
        ("/other/certs", "/other/certs"),
        ("https://example.com/certs", "https://example.com/certs"),
    ],
)
def test_without_a_sandbox_only_paths_into_a_volume_are_redirected(text, expected):
    assert relocated(text, [Mount(Path("volume"), Path("/certs"))], Path("/root")) == expected
