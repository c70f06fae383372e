"""Building a kustomization with `kubectl kustomize`."""

import os
from pathlib import Path

from kubeproof._formats.yaml_reader import ManifestError
from kubeproof.cluster._manifests.files import Manifest, read_data
from kubeproof.cluster._manifests.programs import output_of
from kubeproof.cluster._programs.find import find_helm, find_kubectl

__tracebackhide__ = True

_FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


def find_kustomization(path: Path) -> Path | None:
    """The kustomization file that `path` is, or holds."""
    candidates = [path] if path.name in _FILE_NAMES else [path / name for name in _FILE_NAMES]
    return next(filter(os.path.isfile, candidates), None)


def build_kustomization(file: Path) -> list[Manifest]:
    command = [find_kubectl(), "kustomize", file.parent.absolute()]
    failure = f"`kubectl kustomize {file.parent}` failed"
    try:
        built = output_of(command, failure=failure)
    except ManifestError as error:
        # Helm is looked for, and perhaps fetched, only if the kustomization or one of its bases has `helmCharts`.
        if "--enable-helm" not in str(error):
            raise
        built = output_of([*command, "--enable-helm", f"--helm-command={find_helm()}"], failure=failure)
    return list(read_data(built, f"{file} (as built)"))
