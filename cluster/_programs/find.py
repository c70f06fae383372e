"""Finding the programs that a cluster needs, and fetching those that are missing."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._host.folders import cache_folder, locked
from kubeproof.cluster._host.process import Guard
from kubeproof.cluster._programs.sources import BUBBLEWRAP, ETCD, HELM, KIND, KUBECTL, KUBERNETES_SERVER, Package

_SERVERS = KUBERNETES_SERVER.programs
_ASSETS = "KUBEBUILDER_ASSETS"


@dataclass(frozen=True)
class ControlPlanePrograms:
    etcd: Path
    api_server: Path
    controller_manager: Path
    scheduler: Path


def find_control_plane(version: str | None) -> ControlPlanePrograms:
    if assets := os.environ.get(_ASSETS):
        return _from_assets(Path(assets).absolute(), version)
    servers = _fetch(KUBERNETES_SERVER, (version,) if version else ())
    return ControlPlanePrograms(_fetch(ETCD) / "etcd", *(servers / each for each in _SERVERS))


def find_kubectl() -> Path:
    return Path(shutil.which("kubectl") or fetch_kubectl())


def fetch_kubectl() -> Path:
    return _fetch(KUBECTL) / "kubectl"


def find_kind() -> Path:
    return Path(shutil.which("kind") or _fetch(KIND) / "kind")


def find_helm() -> Path:
    return Path(shutil.which("helm") or _fetch(HELM) / "helm")


def find_bubblewrap() -> Path:
    """Raises ClusterError where there is none to be had, as on macOS."""
    return Path(shutil.which("bwrap") or _fetch(BUBBLEWRAP) / "bwrap")


def is_release(release: str, wanted: str) -> bool:
    """Whether `1.34.3` is what `1.34` or `1.34.3` asks for."""
    return f"{release}.".startswith(f"{wanted}.")


def _from_assets(folder: Path, version: str | None) -> ControlPlanePrograms:
    if missing := [name for name in ("etcd", "kube-apiserver") if not (folder / name).is_file()]:
        raise ClusterError(
            f"{_ASSETS} names {folder}, which has no {' and no '.join(missing)}. Correct it, or unset it."
        )
    servers = [folder / name for name in _SERVERS]
    if version or not all(map(Path.is_file, servers)):
        release = _release_of(servers[0])
        if version and not is_release(release, version):
            raise ClusterError(
                f"Kubernetes {version} was asked for, but {_ASSETS} holds {release}. Drop one of the two."
            )
        # Not every patch release is packaged, and the managers may differ from the server in that number.
        wanted = (release, release.rpartition(".")[0])
        servers = [path if path.is_file() else _fetch(KUBERNETES_SERVER, wanted) / path.name for path in servers]
    return ControlPlanePrograms(folder / "etcd", *servers)


def _release_of(program: Path) -> str:
    try:
        said = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=60).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        said = str(error)
    if not (release := re.search(r"v(\d+\.\d+\.\d+)", said)):
        raise ClusterError(
            f"`{program} --version` named no release ({said.strip()!r}). Correct {_ASSETS}, or unset it."
        )
    return release[1]


def _fetch(package: Package, versions: tuple[str, ...] = ()) -> Path:
    """The cache's folder for a package. It appears by one rename, so it is whole or absent."""
    versions, programs = versions or package.versions, package.programs
    folder = cache_folder() / f"{package.name}-{versions[0]}"

    def is_whole() -> bool:
        return all((folder / program).is_file() for program in programs)

    if is_whole():
        return folder
    with locked(Path(f"{folder}.lock")):
        if not is_whole():
            scratch = Path(f"{folder}.partial")
            shutil.rmtree(scratch, ignore_errors=True)
            try:
                _download(package, versions, scratch)
                (scratch / "programs").mkdir()
                for program in programs:
                    if package.libraries:
                        (scratch / "programs" / program).symlink_to(f"prefix/bin/{program}")
                    else:
                        (scratch / "prefix" / "bin" / program).rename(scratch / "programs" / program)
                if package.libraries:
                    (scratch / "prefix").rename(scratch / "programs" / "prefix")
                shutil.rmtree(folder, ignore_errors=True)
                (scratch / "programs").rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder


def _download(package: Package, versions: tuple[str, ...], scratch: Path) -> None:
    print(f"\nkubeproof: fetching {package.name} {versions[0]} into {scratch.parent} (only this once)", file=sys.stderr)
    guard = Guard(["kill", "-KILL", "0"])
    names = ",".join((package.name, *package.libraries))
    try:
        command = [sys.executable, "-P", "-m", f"{__package__}.download", str(scratch), names, *versions]
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, process_group=guard.group
        )
    finally:
        guard.dismiss()
    if result.returncode:
        raise ClusterError(
            f"Could not fetch {package.name}: {result.stdout.strip() or f'status {result.returncode}'}\n"
            f"Check the network and the version, or name a folder that has the programs in {_ASSETS}."
        )
