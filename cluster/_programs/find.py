"""Finding the programs that kubeproof runs, and fetching those that are missing."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._programs.fetch import fetch, is_cached
from kubeproof.cluster._programs.inspection import version_of, version_of_cached
from kubeproof.cluster._programs.sources import (
    BUBBLEWRAP,
    ETCD,
    ETCD_ON_CONDA_FORGE,
    HELM,
    KIND,
    KUBECTL,
    KUBERNETES_SERVER,
    Package,
)
from kubeproof.cluster._programs.versions import Version, dotted, is_release, parse_version, require_supported

_ASSETS = "KUBEBUILDER_ASSETS"


@dataclass(frozen=True)
class ControlPlanePrograms:
    etcd: Path
    api_server: Path
    controller_manager: Path
    scheduler: Path
    # Empty if it is unknown.
    etcd_version: Version


def find_control_plane(version: str | None) -> ControlPlanePrograms:
    if assets := os.environ.get(_ASSETS):
        return _from_assets(Path(assets).absolute(), version)
    version = version or KUBERNETES_SERVER.default_version
    require_supported(parse_version(version), found_in="--kube-version")
    api_server, controller_manager, scheduler = _from_cache(KUBERNETES_SERVER, version)
    [etcd] = _from_cache(ETCD, _etcd_version_for(version))
    return ControlPlanePrograms(etcd, api_server, controller_manager, scheduler, version_of_cached(etcd))


def find_kubectl() -> Path:
    return _from_path_or_cache(KUBECTL)


def fetch_kubectl() -> Path:
    """The default release, whatever is on PATH."""
    return _from_cache(KUBECTL)[0]


def find_kind(version_to_fetch: str | None = None) -> Path:
    return _from_path_or_cache(KIND, version_to_fetch)


def find_helm() -> Path:
    return _from_path_or_cache(HELM)


def find_bubblewrap() -> Path:
    """Raises ClusterError where there is no build, as on macOS."""
    return _from_path_or_cache(BUBBLEWRAP)


def _from_path_or_cache(package: Package, version: str | None = None) -> Path:
    return Path(shutil.which(package.programs[0]) or _from_cache(package, version)[0])


def _from_cache(package: Package, version: str | None = None) -> list[Path]:
    folder = fetch(package, version)
    programs = [folder / name for name in package.programs]
    for program in programs:
        version_of_cached(program)  # raises if it is damaged
    return programs


def _etcd_version_for(kubernetes: str) -> str:
    """conda-forge's etcd is old, so it is used only where the whole cluster can then come from conda-forge."""
    if KUBERNETES_SERVER.is_on_conda_forge(kubernetes) and ETCD.is_on_conda_forge(ETCD_ON_CONDA_FORGE):
        return ETCD_ON_CONDA_FORGE
    return ETCD.default_version


def _from_assets(folder: Path, wanted: str | None) -> ControlPlanePrograms:
    cure = f"Correct {_ASSETS}, or unset it."
    if missing := [name for name in ("etcd", "kube-apiserver") if not (folder / name).is_file()]:
        raise ClusterError(f"{_ASSETS} names {folder}, which has no {' and no '.join(missing)}. {cure}")
    names = KUBERNETES_SERVER.programs
    versions = {name: version_of(folder / name, cure=cure) for name in ("etcd", *names) if (folder / name).is_file()}
    release, is_complete = versions["kube-apiserver"], versions.keys() >= set(names)
    require_supported(release, found_in=f"{_ASSETS} ({folder})")
    if not release and (wanted or not is_complete):
        raise ClusterError(f"`{folder / 'kube-apiserver'} --version` names no release. {cure}")
    if wanted and not is_release(dotted(release), wanted):
        raise ClusterError(
            f"Kubernetes {wanted} was asked for, but {_ASSETS} holds {dotted(release)}. Drop one of the two."
        )
    fetched = {} if is_complete else {path.name: path for path in _servers_to_match(release)}
    api_server, controller_manager, scheduler = (folder / name if name in versions else fetched[name] for name in names)
    return ControlPlanePrograms(folder / "etcd", api_server, controller_manager, scheduler, versions["etcd"])


def _servers_to_match(release: Version) -> list[Path]:
    """conda-forge skips many patch releases, and the managers may differ from the API server in that number."""
    exact = dotted(release)
    may_be_skipped = KUBERNETES_SERVER.is_on_conda_forge(exact) and not is_cached(KUBERNETES_SERVER, exact)
    return _from_cache(KUBERNETES_SERVER, dotted(release[:2]) if may_be_skipped else exact)
