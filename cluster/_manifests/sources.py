"""Reading any source of manifests: a file, a folder, a kustomization or a Helm chart."""

import os
from pathlib import Path

from kubeproof._formats.objects import Obj
from kubeproof._formats.yaml_reader import ManifestError
from kubeproof.cluster._manifests.files import SUFFIXES, Manifest, read_files
from kubeproof.cluster._manifests.helm import Capabilities, HelmRelease, find_chart, render_chart
from kubeproof.cluster._manifests.kustomize import build_kustomization, find_kustomization

__all__ = ["ManifestError", "load_manifests", "read_source"]

# pytest prints the arguments of the frames that it shows, and ours may hold a Secret.
__tracebackhide__ = True


def load_manifests(path: str | os.PathLike[str]) -> list[Obj]:
    """The objects of a YAML or JSON file, a folder of such files, a kustomization or a Helm chart.

    Lists are flattened. Raises ManifestError, naming the file and line, if one cannot be read or there are no objects.
    """
    return [manifest.obj for manifest in read_source(Path(path))]


def read_source(
    path: Path, release: HelmRelease | None = None, capabilities: Capabilities | None = None
) -> list[Manifest]:
    """`release` and `capabilities` matter only if `path` is a chart."""
    hint = ""
    if kustomization := find_kustomization(path):
        manifests = build_kustomization(kustomization)
    elif chart := find_chart(path):
        manifests = render_chart(chart, release or HelmRelease(), capabilities)
    else:
        manifests = read_files(path)
        hint = f"; only the {', '.join(SUFFIXES)} files directly inside it are read" if path.is_dir() else ""
    if not manifests:
        raise ManifestError(f"{path}: it holds no objects{hint}")
    return manifests
