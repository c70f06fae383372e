"""Where programs come from. The makers' downloads are always served by a mirror on loopback."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from kubeproof.cluster import ClusterError, start_cluster
from kubeproof.cluster._programs import sources
from kubeproof.cluster._programs.find import (
    fetch_kubectl,
    find_bubblewrap,
    find_control_plane,
    find_helm,
    find_kind,
    find_kubectl,
)
from kubeproof.cluster._programs.sources import ETCD, HELM, KIND
from kubeproof.cluster._programs.versions import DEFAULT_VERSION, parse_version
from tests.cluster.mirror import SERVERS, Mirror, script, sha256
from tests.objects import config_map

NEW_ETCD = ETCD.default_version
FETCH_KIND = """
from kubeproof.cluster._programs import fetch, sources
print(fetch.fetch(sources.KIND))
"""


@pytest.fixture(scope="module")
def real_programs():
    return find_control_plane(None)


@pytest.fixture
def pretend(monkeypatch):
    """Choose sources as on another machine. The names are those that Python reports there."""

    def on(system, machine):
        monkeypatch.setattr(sources, "sys", SimpleNamespace(platform=system))
        monkeypatch.setattr(sources, "platform", SimpleNamespace(machine=lambda: machine))

    return on


@pytest.fixture
def mirror(tmp_path, monkeypatch, pretend):
    """An empty mirror and an empty cache, as on Arm Linux, where the control plane comes from the makers."""
    pretend("linux", "aarch64")
    with Mirror(tmp_path / "mirror").serving() as mirror:
        monkeypatch.setenv("KUBEPROOF_MIRROR", mirror.url)
        monkeypatch.setenv("KUBEPROOF_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
        yield mirror


@pytest.fixture
def filled_mirror(mirror):
    mirror.add_kubernetes(DEFAULT_VERSION, "linux-arm64")
    mirror.add_etcd(NEW_ETCD, "linux-arm64")
    return mirror


@pytest.fixture
def assets(mirror, tmp_path, monkeypatch):
    """Makes a folder as setup-envtest leaves it, without the two managers."""

    def make(version, also=()):
        folder = tmp_path / "assets"
        folder.mkdir()
        servers = dict.fromkeys(("kube-apiserver", *also), f"Kubernetes v{version}")
        for name, output in (servers | {"etcd": "etcd Version: 3.6.8"}).items():
            (folder / name).write_bytes(script(output))
            (folder / name).chmod(0o755)
        monkeypatch.setenv("KUBEBUILDER_ASSETS", str(folder))
        return folder

    return make


def output_of(program):
    return subprocess.run([program], capture_output=True, text=True, check=True).stdout.strip()


def error_of(function, *arguments):
    with pytest.raises(ClusterError) as error:
        function(*arguments)
    return str(error.value)


def cached(tmp_path):
    return [path.name for path in (tmp_path / "cache").iterdir() if path.is_dir()]


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("Kubernetes v1.33.4\n", (1, 33, 4)),
        ("v1.29.15-eks-4f2d2fd", (1, 29, 15)),
        ("v1.31.2+k3s1", (1, 31, 2)),
        ("etcd Version: 3.4.16\nGo Version: go1.16.4", (3, 4, 16)),
        ("1.35", (1, 35)),
        ("Kubernetes v0.0.0-master+$Format:%H$", ()),
        ("", ()),
    ],
)
def test_a_version_is_read_from_text(text, version):
    assert parse_version(text) == version


class TestSources:
    def test_arm_linux_gets_the_makers_builds(self, filled_mirror):
        programs = find_control_plane(None)
        assert output_of(programs.scheduler) == f"Kubernetes v{DEFAULT_VERSION}"
        assert programs.etcd_version == parse_version(NEW_ETCD)

    def test_a_second_run_makes_no_request(self, filled_mirror):
        first = find_control_plane(None)
        filled_mirror.requests.clear()
        assert find_control_plane(None) == first
        assert filled_mirror.requests == []

    def test_x86_linux_gets_the_default_release_from_conda_forge(self, mirror, pretend):
        pretend("linux", "x86_64")
        mirror.add_conda_package("linux-64", "kubernetes-server", DEFAULT_VERSION, SERVERS)
        mirror.add_conda_package("linux-64", "etcd", "3.4.16", ["etcd"])
        programs = find_control_plane(None)
        assert output_of(programs.api_server) == f"conda-forge {DEFAULT_VERSION}"
        assert output_of(programs.etcd) == "conda-forge 3.4.16"

    @pytest.mark.parametrize("version", ["1.36", "1.36.2"])
    def test_a_release_after_conda_forges_last_comes_from_the_makers_with_a_new_etcd(self, mirror, pretend, version):
        pretend("linux", "x86_64")
        mirror.add_kubernetes("1.36.2", "linux-amd64")
        mirror.add_etcd(NEW_ETCD, "linux-amd64")
        programs = find_control_plane(version)
        assert output_of(programs.api_server) == "Kubernetes v1.36.2"
        assert programs.etcd_version == parse_version(NEW_ETCD)

    def test_a_patch_release_that_conda_forge_skipped_comes_from_the_makers(self, mirror, pretend):
        pretend("linux", "x86_64")
        mirror.add_conda_package("linux-64", "kubernetes-server", "1.33.4", SERVERS)
        mirror.add_conda_package("linux-64", "etcd", "3.4.16", ["etcd"])
        mirror.add_kubernetes("1.33.7", "linux-amd64")
        assert output_of(find_control_plane("1.33.7").api_server) == "Kubernetes v1.33.7"

    def test_apple_silicon_gets_kubernetes_from_conda_forge_and_etcd_from_a_zip(self, mirror, pretend):
        pretend("darwin", "arm64")
        for version in ("1.33.2", "1.33.10", "1.34.0"):
            mirror.add_conda_package("osx-arm64", "kubernetes-server", version, SERVERS)
        mirror.add_etcd(NEW_ETCD, "darwin-arm64")
        programs = find_control_plane("1.33")
        assert output_of(programs.api_server) == "conda-forge 1.33.10"
        assert output_of(programs.etcd) == f"etcd Version: {NEW_ETCD}"

    @pytest.mark.parametrize(
        ("find", "version"),
        [(find_kubectl, DEFAULT_VERSION), (find_kind, KIND.default_version), (find_helm, HELM.default_version)],
        ids=["kubectl", "kind", "helm"],
    )
    def test_an_intel_mac_gets_tools_from_the_makers(self, mirror, pretend, monkeypatch, find, version):
        pretend("darwin", "x86_64")
        monkeypatch.setenv("PATH", "")
        mirror.add_kubernetes(DEFAULT_VERSION, "darwin-amd64")
        mirror.add_kind(KIND.default_version, "darwin-amd64")
        mirror.add_helm(HELM.default_version, "darwin-amd64")
        assert parse_version(output_of(find())) == parse_version(version)

    def test_a_tool_on_path_is_preferred(self, mirror, tmp_path, monkeypatch):
        (tmp_path / "helm").touch(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        assert find_helm() == tmp_path / "helm"

    @pytest.mark.slow
    def test_a_cluster_starts_from_the_makers_downloads(self, real_programs, mirror):
        paths = (real_programs.api_server, real_programs.controller_manager, real_programs.scheduler)
        mirror.add_kubernetes("1.36.2", "linux-arm64", {path.name: path.read_bytes() for path in paths})
        mirror.add_etcd(NEW_ETCD, "linux-arm64", real_programs.etcd.read_bytes())
        with start_cluster(version="1.36") as kube:
            assert kube.create(config_map()).get()["metadata"]["uid"]
        assert "/kubernetes/v1.36.2/bin/linux/arm64/kube-apiserver" in mirror.requests


class TestNoBuild:
    def test_apple_silicon_is_told_which_releases_work(self, mirror, pretend):
        pretend("darwin", "arm64")
        assert error_of(find_control_plane, "1.36").startswith(
            "Nobody publishes kubernetes-server 1.36 for darwin-arm64. Kubernetes 1.30 to 1.34 would work here"
        )
        assert mirror.requests == []

    @pytest.mark.parametrize(("system", "machine"), [("darwin", "x86_64"), ("linux", "riscv64")])
    def test_other_machines_are_told_to_use_kind(self, mirror, pretend, system, machine):
        pretend(system, machine)
        assert ". Instead, use --kube-cluster=kind" in error_of(find_control_plane, None)
        assert mirror.requests == []

    def test_macos_has_no_bubblewrap(self, mirror, pretend, monkeypatch):
        pretend("darwin", "arm64")
        monkeypatch.setenv("PATH", "")
        assert "it runs on Linux only" in error_of(find_bubblewrap)

    def test_an_unknown_release_gives_the_answer_of_each_source(self, mirror, pretend):
        pretend("linux", "x86_64")
        mirror.add_conda_package("linux-64", "kubernetes-server", "1.33.4", SERVERS)
        assert error_of(find_control_plane, "1.33.99").splitlines()[:3] == [
            "Could not fetch kubernetes-server 1.33.99 for linux-amd64:",
            "- conda-forge has no such version (its newest: 1.33.4)",
            f"- {mirror.url}/kubernetes/v1.33.99/bin/linux/amd64/kube-apiserver.sha256 does not exist",
        ]


class TestBadDownloads:
    SCHEDULER = f"kubernetes/v{DEFAULT_VERSION}/bin/linux/arm64/kube-scheduler"

    @pytest.mark.parametrize(
        ("path", "data", "cause"),
        [
            (SCHEDULER, script("something else"), "does not match its SHA-256 checksum"),
            (f"{SCHEDULER}.sha256", b"", "has no SHA-256 checksum for kube-scheduler"),
            (f"{SCHEDULER}.sha256", b"<html>Please sign in</html>", "has no SHA-256 checksum for kube-scheduler"),
            (f"{SCHEDULER}.sha256", b"0" * 64 + b"  kubectl", "has no SHA-256 checksum for kube-scheduler"),
            ("kubernetes/stable-1.34.txt", b"v1.35.0", "does not name a patch release of 1.34"),
        ],
        ids=["changed file", "empty checksum", "login page", "checksum of another file", "wrong minor release"],
    )
    def test_nothing_unverified_reaches_the_cache(self, filled_mirror, tmp_path, path, data, cause):
        filled_mirror.put(path, data)
        assert cause in error_of(find_control_plane, "1.34")
        assert cached(tmp_path) == []

    def test_a_changed_conda_package_is_refused(self, mirror, tmp_path, monkeypatch):
        mirror.add_conda_package("linux-aarch64", "kubernetes-kind", "0.31.0", ["kind"])
        package = mirror.folder / "conda-forge/linux-aarch64/kubernetes-kind-0.31.0-0.tar.bz2"
        index = package.with_name("repodata.json")
        index.write_text(index.read_text().replace(sha256(package.read_bytes()), "1" * 64))
        monkeypatch.setenv("PATH", "")
        assert "hash mismatch" in error_of(find_kind)
        assert cached(tmp_path) == []

    def test_a_file_that_is_no_archive_is_refused(self, filled_mirror):
        file = f"etcd-v{NEW_ETCD}-linux-arm64.tar.gz"
        filled_mirror.put(f"etcd/v{NEW_ETCD}/{file}", b"text")
        filled_mirror.put(f"etcd/v{NEW_ETCD}/SHA256SUMS", f"{sha256(b'text')} *./{file}\r\n".encode())
        assert "is not an archive that holds etcd-" in error_of(find_control_plane, None)


class TestMirrorSetting:
    @pytest.fixture(params=["makers", "conda-forge"])
    def protected(self, request, mirror, pretend, monkeypatch):
        """Sets the password in the URL of a mirror that has kubectl, and asks for "open/sesame"."""
        pretend("linux", "aarch64" if request.param == "makers" else "x86_64")
        mirror.add_kubernetes(DEFAULT_VERSION, "linux-arm64")
        mirror.add_conda_package("linux-64", "kubernetes-client", DEFAULT_VERSION, ["kubectl"])
        mirror.password = "open/sesame"
        return lambda password: monkeypatch.setenv("KUBEPROOF_MIRROR", mirror.url.replace("//", f"//user:{password}@"))

    def test_a_password_in_the_url_is_sent(self, protected):
        protected("open%2Fsesame")
        assert DEFAULT_VERSION in output_of(fetch_kubectl())

    def test_a_refused_password_is_not_printed(self, protected, capfd):
        protected("wrong-sesame")
        message = error_of(fetch_kubectl)
        assert "401" in message
        assert "sesame" not in message + "".join(capfd.readouterr())

    @pytest.mark.parametrize("url", ["127.0.0.1/mirror", "/srv/mirror", "http://user:open/sesame@127.0.0.1"])
    def test_a_malformed_url_is_refused_and_not_printed(self, mirror, monkeypatch, url):
        monkeypatch.setenv("KUBEPROOF_MIRROR", url)
        message = error_of(fetch_kubectl)
        assert message.startswith("KUBEPROOF_MIRROR must be an http or https URL")
        assert url not in message


class TestDamagedCache:
    @pytest.mark.parametrize("name", ["etcd", "api_server", "scheduler"])
    @pytest.mark.parametrize("damage", [lambda data: data[:12], bytes.upper], ids=["truncated", "same size"])
    def test_a_changed_program_names_its_cause_and_cure(self, filled_mirror, name, damage):
        program = getattr(find_control_plane(None), name)
        program.write_bytes(damage(program.read_bytes()))
        assert error_of(find_control_plane, None) == (
            f"{program} is truncated or damaged (it has changed since it was fetched). "
            f"Delete {program.parent} from the cache, and the next run will fetch it again."
        )

    def test_a_cache_that_was_restored_with_new_times_is_fine(self, filled_mirror):
        programs = find_control_plane(None)
        os.utime(programs.etcd, (1, 1))
        assert find_control_plane(None) == programs

    def test_a_program_that_lost_its_permissions_is_explained(self, filled_mirror):
        find_control_plane(None).etcd.chmod(0o644)
        assert "(it cannot be run: Permission denied). Delete " in error_of(find_control_plane, None)

    @pytest.mark.parametrize("size", [0, 1 << 20])
    def test_a_truncated_program_without_a_recorded_checksum_is_noticed(self, real_programs, filled_mirror, size):
        etcd = find_control_plane(None).etcd
        etcd.with_name(".etcd.json").unlink()
        etcd.write_bytes(real_programs.etcd.read_bytes()[:size])
        message = error_of(find_control_plane, None)
        assert message.startswith(f"{etcd} is truncated, damaged or not built for this machine")
        assert f"Delete {etcd.parent}" in message


class TestAssets:
    def test_missing_managers_of_a_new_release_come_from_the_makers(self, assets, mirror):
        folder = assets("1.36.0")
        mirror.add_kubernetes("1.36.0", "linux-arm64")
        mirror.add_kubernetes("1.36.2", "linux-arm64")
        programs = find_control_plane(None)
        assert (programs.api_server, programs.etcd_version) == (folder / "kube-apiserver", (3, 6, 8))
        assert output_of(programs.controller_manager) == "Kubernetes v1.36.0"

    def test_missing_managers_from_conda_forge_are_of_the_same_minor_release(self, assets, mirror, pretend):
        pretend("linux", "x86_64")
        assets("1.33.0")
        mirror.add_conda_package("linux-64", "kubernetes-server", "1.33.4", SERVERS)
        assert output_of(find_control_plane(None).scheduler) == "conda-forge 1.33.4"

    @pytest.mark.parametrize("version", ["1.36.0", "0.0.0-master"])
    def test_a_complete_folder_works_on_any_machine(self, assets, pretend, version):
        pretend("darwin", "x86_64")
        folder = assets(version, also=SERVERS)
        assert find_control_plane(None).scheduler == folder / "kube-scheduler"

    def test_another_release_than_asked_for_is_refused(self, assets):
        assets("1.34.1")
        assert "1.33 was asked for, but KUBEBUILDER_ASSETS holds 1.34.1" in error_of(find_control_plane, "1.33")

    def test_a_folder_without_etcd_is_refused(self, assets):
        (assets("1.34.1") / "etcd").unlink()
        assert "which has no etcd" in error_of(find_control_plane, None)

    def test_a_damaged_program_is_explained(self, assets):
        (assets("1.34.1", also=SERVERS) / "kube-scheduler").write_bytes(b"")
        assert error_of(find_control_plane, None).endswith(
            "Exec format error). Correct KUBEBUILDER_ASSETS, or unset it."
        )

    @pytest.mark.parametrize("also", [(), SERVERS], ids=["envtest's", "complete"])
    def test_a_release_that_is_too_old_is_refused(self, assets, also):
        folder = assets("1.29.4", also=also)
        assert error_of(find_control_plane, None) == (
            "Kubernetes 1.29.4 is too old: the oldest supported release is 1.30. "
            f"It was found in KUBEBUILDER_ASSETS ({folder})."
        )


@pytest.mark.slow
def test_a_fetch_survives_being_killed_and_being_run_twice_at_once(monkeypatch, tmp_path):
    def fetch():
        return subprocess.Popen([sys.executable, "-c", FETCH_KIND], stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    monkeypatch.setenv("KUBEPROOF_CACHE_DIR", str(tmp_path))
    folder = tmp_path / f"kubernetes-kind-{KIND.default_version}"
    with fetch() as killed:
        assert killed.stderr.readline() == b"\n"  # it ends pytest's line of dots
        assert b"fetching kubernetes-kind" in killed.stderr.readline()
        killed.kill()

    outputs = [process.communicate() for process in [fetch(), fetch()]]

    assert [out.strip().decode() for out, _ in outputs] == [str(folder)] * 2
    assert sum(b"fetching" in err for _, err in outputs) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == [folder.name, f"{folder.name}.lock"]
    subprocess.run([folder / "kind", "version"], check=True)
