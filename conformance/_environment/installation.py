"""Putting an implementation's manifests on a cluster."""

import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from kubeproof._formats.objects import Obj, dig, in_namespace
from kubeproof.cluster import ClusterError, load_manifests
from kubeproof.cluster._internal import Scope, find_kubectl, is_crd
from kubeproof.conformance._environment.webhooks import is_webhook_configuration

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet")


def read_manifests(paths: Iterable[Path]) -> list[Obj]:
    return [obj for path in paths for obj in (_kustomized(path) if _has_kustomization(path) else load_manifests(path))]


def runs_in_cluster(obj: Obj) -> bool:
    """Whether the object is there to run the controller, or to get it a certificate; a local command needs neither."""
    return obj["kind"] in _WORKLOAD_KINDS or obj["apiVersion"].startswith("cert-manager.io/")


def install(scope: Scope, objects: list[Obj]) -> list[Obj]:
    """Apply what is missing. A CRD or a Namespace that someone else has made is used as it is."""

    def placed(obj: Obj) -> Obj:
        home = dig(obj, "metadata", "namespace") or "default"
        return in_namespace(obj, home if scope.admin.resource_of(obj).namespaced else None)

    missing = [obj for obj in objects if not (_can_be_shared(obj) and scope.is_foreign(obj))]
    # Webhooks come last: until the controller is up, they may refuse everything after them.
    missing.sort(key=lambda obj: (not _can_be_shared(obj), is_webhook_configuration(obj)))
    return scope.apply(scope.admin, missing, place=placed)


def _can_be_shared(obj: Obj) -> bool:
    return is_crd(obj) or obj["kind"] == "Namespace"


def _has_kustomization(path: Path) -> bool:
    return any((path / name).is_file() for name in _KUSTOMIZATIONS)


def _kustomized(folder: Path) -> list[Obj]:
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch, f"{folder.name}.yaml")
        command = [str(find_kubectl()), "kustomize", str(folder.absolute()), f"--output={built}"]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if result.returncode:
            raise ClusterError(f"`kubectl kustomize {folder}` failed: {result.stderr.strip()}")
        return load_manifests(built)
