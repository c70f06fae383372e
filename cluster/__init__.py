"""Reach a cluster: the client behind the `kube` fixture, manifests and simulated Nodes."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kubeproof._formats.yaml_reader import ManifestError
    from kubeproof.cluster._client import ApiError, UnknownKind
    from kubeproof.cluster._errors import ClusterError
    from kubeproof.cluster._handles import Handle, Selection
    from kubeproof.cluster._kube import Kube
    from kubeproof.cluster._ledger import CleanupWarning
    from kubeproof.cluster._manifests import load_manifests
    from kubeproof.cluster._nodes import Nodes
    from kubeproof.cluster._proxy import Fault, FaultProxy

__all__ = [
    "ApiError",
    "CleanupWarning",
    "ClusterError",
    "Fault",
    "FaultProxy",
    "Handle",
    "Kube",
    "ManifestError",
    "Nodes",
    "Selection",
    "UnknownKind",
    "load_manifests",
]

# Each name is imported on first use: the official client alone takes a third of a second.
_HOMES = {
    "ApiError": "_client",
    "CleanupWarning": "_ledger",
    "ClusterError": "_errors",
    "Fault": "_proxy",
    "FaultProxy": "_proxy",
    "Handle": "_handles",
    "Kube": "_kube",
    "ManifestError": "_manifests",
    "Nodes": "_nodes",
    "Selection": "_handles",
    "UnknownKind": "_client",
    "load_manifests": "_manifests",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
