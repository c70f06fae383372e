"""The manifests that an implementation's `install` names."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster._internal import (
    Capabilities,
    HelmRelease,
    Manifest,
    find_chart,
    is_crd,
    read_source,
    served_versions,
)
from kubeproof.conformance._implementation.file import ChartSettings, Implementation, ImplementationError


def read_install(
    implementation: Implementation, variables: Mapping[str, str], capabilities: Capabilities | None = None
) -> list[Manifest]:
    """The objects of each entry, in order. A chart also finds the CRDs of the entries before it in `.Capabilities`."""
    manifests: list[Manifest] = []
    for entry in implementation.install:
        if isinstance(entry, str):
            path, release = implementation.folder / implementation.expand(entry, variables), None
        else:
            path = implementation.folder / implementation.expand(entry.chart, variables)
            release = _release(entry, implementation, variables)
            if not find_chart(path):
                raise ImplementationError(
                    f"{implementation.source}: chart = {entry.chart!r} is neither a folder with a Chart.yaml nor a "
                    "packaged chart. For a chart in a repository, download it first with `helm pull`."
                )
        manifests += read_source(path, release, capabilities and with_crds(capabilities, (m.obj for m in manifests)))
    return manifests


def with_crds(capabilities: Capabilities, objects: Iterable[Obj]) -> Capabilities:
    """What a cluster serves once the CRDs among these objects are installed."""
    added = set()
    for crd in filter(is_crd, objects):
        for api_version in served_versions(crd):
            added |= {api_version, f"{api_version}/{dig(crd, 'spec', 'names', 'kind')}"}
    return replace(capabilities, api_versions=capabilities.api_versions | added)


def _release(chart: ChartSettings, implementation: Implementation, variables: Mapping[str, str]) -> HelmRelease:
    def expanded(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: expanded(item) for key, item in value.items()}
        if isinstance(value, list):
            return [expanded(item) for item in value]
        return implementation.expand(value, variables) if isinstance(value, str) else value

    values = tuple(implementation.folder / expanded(file) for file in chart.values)
    return HelmRelease(expanded(chart.release_name), expanded(chart.namespace), values, expanded(chart.set))
