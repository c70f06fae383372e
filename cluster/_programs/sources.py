"""The table of where each program comes from, by platform and version."""

import platform
import sys
from dataclasses import dataclass

from kubeproof.cluster._programs.versions import DEFAULT_VERSION, Version, parse_version

# Platforms are named as Go names them. The values are conda's names.
CONDA_SUBDIRS = {
    "linux-amd64": "linux-64",
    "linux-arm64": "linux-aarch64",
    "darwin-amd64": "osx-64",
    "darwin-arm64": "osx-arm64",
}
_LINUX = ("linux-amd64", "linux-arm64")
_MACOS = ("darwin-amd64", "darwin-arm64")
_GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


class NotOffered(Exception):
    """A source answered that it has no such build, so the next source may be asked."""


@dataclass(frozen=True)
class CondaForge:
    platforms: tuple[str, ...]
    # The last minor release that it has, if it has stopped following the makers.
    last_minor: Version | None = None
    # Packages with shared libraries that the programs load.
    libraries: tuple[str, ...] = ()


@dataclass(frozen=True)
class Releases:
    """The makers' own downloads. Paths are templates with {version}, {os}, {arch} and {program}."""

    platforms: tuple[str, ...]
    url: str
    # The folder of a mirror that stands for `url`.
    mirror_folder: str
    file: str
    checksums: str
    # The program's path inside `file`, if that is an archive.
    member: str | None = None
    # A file that holds the newest patch release of a minor release.
    newest_patch: str | None = None


@dataclass(frozen=True)
class Package:
    """Programs that are fetched together. `name` is conda-forge's name for them."""

    name: str
    programs: tuple[str, ...]
    default_version: str
    # In order of preference.
    sources: tuple[CondaForge | Releases, ...]
    # What to do if there is no build, or it cannot be fetched.
    alternative: str

    def sources_for(self, version: str) -> list[CondaForge | Releases]:
        minor = parse_version(version)[:2]
        return [
            source
            for source in self.sources
            if this_platform() in source.platforms
            and not (isinstance(source, CondaForge) and source.last_minor and minor > source.last_minor)
        ]

    def is_on_conda_forge(self, version: str) -> bool:
        return any(isinstance(source, CondaForge) for source in self.sources_for(version))


def this_platform() -> str:
    machine = platform.machine()
    return f"{sys.platform}-{_GO_ARCHITECTURES.get(machine, machine)}"


def _kubernetes_releases(platforms: tuple[str, ...]) -> Releases:
    file = "v{version}/bin/{os}/{arch}/{program}"
    url = "https://dl.k8s.io/release"
    return Releases(platforms, url, "kubernetes", file, f"{file}.sha256", newest_patch="stable-{version}.txt")


def _etcd_releases(platforms: tuple[str, ...], suffix: str) -> Releases:
    url, name = "https://github.com/etcd-io/etcd/releases/download", "etcd-v{version}-{os}-{arch}"
    return Releases(platforms, url, "etcd", f"v{{version}}/{name}{suffix}", "v{version}/SHA256SUMS", f"{name}/etcd")


_KUBERNETES_ON_CONDA_FORGE = CondaForge(("linux-amd64", "darwin-arm64"), last_minor=(1, 34))

KUBERNETES_SERVER = Package(
    "kubernetes-server",
    ("kube-apiserver", "kube-controller-manager", "kube-scheduler"),
    DEFAULT_VERSION,
    (_KUBERNETES_ON_CONDA_FORGE, _kubernetes_releases(_LINUX)),
    "use --kube-cluster=kind, or name a folder with etcd and Kubernetes' three programs in KUBEBUILDER_ASSETS",
)
KUBECTL = Package(
    "kubernetes-client",
    ("kubectl",),
    DEFAULT_VERSION,
    (_KUBERNETES_ON_CONDA_FORGE, _kubernetes_releases(_LINUX + _MACOS)),
    "put kubectl on PATH",
)
ETCD = Package(
    "etcd",
    ("etcd",),
    "3.6.14",
    (
        CondaForge(("linux-amd64", "darwin-amd64"), last_minor=(3, 4)),
        _etcd_releases(_LINUX, ".tar.gz"),
        _etcd_releases(_MACOS, ".zip"),
    ),
    "use --kube-cluster=kind, or name a folder with etcd and kube-apiserver in KUBEBUILDER_ASSETS",
)
ETCD_ON_CONDA_FORGE = "3.4.16"
KIND = Package(
    "kubernetes-kind",
    ("kind",),
    "0.31.0",
    (
        CondaForge(_LINUX + _MACOS),
        Releases(
            _LINUX + _MACOS,
            url="https://github.com/kubernetes-sigs/kind/releases/download",
            mirror_folder="kind",
            file="v{version}/kind-{os}-{arch}",
            checksums="v{version}/kind-{os}-{arch}.sha256sum",
        ),
    ),
    "put kind on PATH",
)
HELM = Package(
    "kubernetes-helm",
    ("helm",),
    "3.19.0",
    (
        CondaForge(_LINUX + _MACOS),
        Releases(
            _LINUX + _MACOS,
            url="https://get.helm.sh",
            mirror_folder="helm",
            file="helm-v{version}-{os}-{arch}.tar.gz",
            checksums="helm-v{version}-{os}-{arch}.tar.gz.sha256",
            member="{os}-{arch}/helm",
        ),
    ),
    "put helm on PATH",
)
BUBBLEWRAP = Package(
    "bubblewrap",
    ("bwrap",),
    "0.11.1",
    (CondaForge(_LINUX, libraries=("libcap",)),),
    "put bwrap on PATH (it runs on Linux only)",
)
