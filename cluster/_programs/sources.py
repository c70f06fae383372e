"""The table of where each program comes from."""

from dataclasses import dataclass

from kubeproof.cluster._programs.versions import DEFAULT_VERSION


@dataclass(frozen=True)
class Package:
    """Programs that are fetched together. `name` is conda-forge's name for them."""

    name: str
    programs: tuple[str, ...]
    # In order of preference. "3" means the newest 3.x.
    versions: tuple[str, ...]
    # conda-forge packages with shared libraries that the programs load.
    libraries: tuple[str, ...] = ()


KUBERNETES_SERVER = Package(
    "kubernetes-server", ("kube-apiserver", "kube-controller-manager", "kube-scheduler"), (DEFAULT_VERSION,)
)
ETCD = Package("etcd", ("etcd",), ("3.4.16", "3"))
KUBECTL = Package("kubernetes-client", ("kubectl",), (DEFAULT_VERSION,))
KIND = Package("kubernetes-kind", ("kind",), ("0.31.0", "0"))
HELM = Package("kubernetes-helm", ("helm",), ("3.19.0", "3"))
BUBBLEWRAP = Package("bubblewrap", ("bwrap",), ("0.11.1", "0"), libraries=("libcap",))
