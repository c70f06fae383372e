import subprocess
import sys

import pytest

from kubeproof.cluster import ClusterError
from kubeproof.cluster._programs.find import find_control_plane
from kubeproof.cluster._programs.versions import DEFAULT_VERSION

FETCH_ETCD = "from kubeproof.cluster._programs.find import ETCD, _fetch; print(_fetch(ETCD))"


@pytest.fixture
def envtest_folder(tmp_path, monkeypatch):
    """A folder as setup-envtest leaves it, without the two managers."""
    monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
    fetched = find_control_plane(None)
    (tmp_path / "etcd").symlink_to(fetched.etcd)
    (tmp_path / "kube-apiserver").symlink_to(fetched.api_server)
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    return tmp_path


def test_the_managers_of_the_same_release_complete_an_envtest_folder(envtest_folder):
    programs = find_control_plane(None)
    assert programs.api_server == envtest_folder / "kube-apiserver"
    assert programs.scheduler.parent.name == f"kubernetes-server-{DEFAULT_VERSION}"


def test_assets_of_another_release_than_asked_for_are_refused(envtest_folder):
    with pytest.raises(ClusterError, match=f"1.3 was asked for, but KUBEBUILDER_ASSETS holds {DEFAULT_VERSION}"):
        find_control_plane("1.3")


def test_assets_without_the_programs_are_refused(envtest_folder):
    (envtest_folder / "etcd").unlink()
    with pytest.raises(ClusterError, match="which has no etcd"):
        find_control_plane(None)


@pytest.mark.slow
def test_an_unknown_release_lists_those_on_offer(monkeypatch, tmp_path):
    monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
    monkeypatch.setenv("KUBEPROOF_CACHE_DIR", str(tmp_path))
    with pytest.raises(ClusterError, match=r"no kubernetes-server 1.0.99 .* newest are \['1\."):
        find_control_plane("1.0.99")


@pytest.mark.slow
def test_a_fetch_survives_being_killed_and_being_run_twice_at_once(monkeypatch, tmp_path):
    def fetch():
        return subprocess.Popen([sys.executable, "-c", FETCH_ETCD], stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    monkeypatch.setenv("KUBEPROOF_CACHE_DIR", str(tmp_path))
    with fetch() as killed:
        assert killed.stderr.readline() == b"\n"  # it ends pytest's line of dots
        assert b"fetching etcd" in killed.stderr.readline()
        killed.kill()

    said = [process.communicate() for process in [fetch(), fetch()]]

    assert [out.strip().decode() for out, _ in said] == [str(tmp_path / "etcd-3.4.16")] * 2
    assert sum(b"fetching" in err for _, err in said) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["etcd-3.4.16", "etcd-3.4.16.lock"]
    subprocess.run([tmp_path / "etcd-3.4.16/etcd", "--version"], check=True)
