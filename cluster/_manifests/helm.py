"""Rendering a Helm chart with `helm template`."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from kubeproof._formats.names import slug
from kubeproof._formats.objects import dig, in_namespace
from kubeproof._formats.yaml_reader import ManifestError
from kubeproof.cluster._client import Api
from kubeproof.cluster._manifests.files import Manifest, read_data, read_values
from kubeproof.cluster._manifests.programs import output_of
from kubeproof.cluster._programs.find import find_helm
from kubeproof.cluster._programs.versions import DEFAULT_VERSION

__tracebackhide__ = True

CHART_FILE = "Chart.yaml"

_MAX_RELEASE_NAME = 53
_ARCHIVE = re.compile(r"(?P<name>.*?)(-v?\d+\.\d+.*)?\.(tgz|tar\.gz)")
_TEMPLATE_HEADER = re.compile(rb"^---\n# Source: [^/\n]*/(.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class HelmRelease:
    """What `helm install` would be told."""

    # None stands for the chart's name.
    name: str | None = None
    # With None the chart is rendered for `default`, and objects that name no namespace still name none.
    namespace: str | None = None
    values: tuple[Path, ...] = ()
    set: Mapping[str, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Capabilities:
    """What a chart finds in `.Capabilities`."""

    kube_version: str
    # Both `group/version` and `group/version/Kind`.
    api_versions: frozenset[str]

    @classmethod
    def of(cls, api: Api, kube_version: str) -> Self:
        served = api.discovery.served()
        kinds = {f"{resource.api_version}/{resource.kind}" for resource in served}
        return cls(kube_version, frozenset(kinds | {resource.api_version for resource in served}))


def find_chart(path: Path) -> Path | None:
    """The chart that `path` stands for: a chart's folder, its Chart.yaml, or a packaged chart."""
    if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a folder that may not be read
        return path.parent if path.name == CHART_FILE else path if _ARCHIVE.fullmatch(path.name) else None
    return path if os.path.isfile(path / CHART_FILE) else None  # noqa: PTH113


def render_chart(chart: Path, release: HelmRelease, capabilities: Capabilities | None) -> list[Manifest]:
    """The chart's CRDs and templates, without its hooks and tests."""
    capabilities = capabilities or Capabilities(DEFAULT_VERSION, frozenset())
    command = [
        *(find_helm(), "template", "--include-crds", "--no-hooks", "--skip-tests"),
        f"--namespace={release.namespace or 'default'}",
        f"--kube-version={capabilities.kube_version}",
        *(f"--api-versions={name}" for name in sorted(capabilities.api_versions)),
        *(f"--values={_as_csv(str(file.absolute()))}" for file in release.values),
        *(option for key, value in release.set.items() for option in _set_options(key, value)),
        *("--", release.name or _default_release_name(chart), chart.absolute()),
    ]
    try:
        rendered = output_of(command, failure=f"`helm template {chart}` failed")
    except ManifestError as error:
        if "missing in charts/ directory" in str(error):
            raise ManifestError(f"{error}\nFetch its dependencies with `helm dependency build {chart}`.") from None
        raise
    _, *parts = _TEMPLATE_HEADER.split(rendered)
    return [
        _in_release(manifest, release)
        for template, data in zip(parts[::2], parts[1::2], strict=True)
        for manifest in read_data(data, f"{chart / os.fsdecode(template)} (as rendered)")
    ]


def _default_release_name(chart: Path) -> str:
    if chart.is_dir():
        name = dig(read_values(chart / CHART_FILE), "name", default="")
    else:
        name = _ARCHIVE.sub(r"\g<name>", chart.name)
    return slug(str(name), _MAX_RELEASE_NAME) or "release"


def _in_release(manifest: Manifest, release: HelmRelease) -> Manifest:
    """`helm install` puts objects that name no namespace in the release's, but `helm template` does not."""
    if release.namespace is None or dig(manifest.obj, "metadata", "namespace"):
        return manifest
    return manifest._replace(obj=in_namespace(manifest.obj, release.namespace))


def _set_options(key: str, value: Any) -> Iterator[str]:
    """Text is typed as by `--set`, so "2" is a number, but it is always one value: commas and braces are escaped."""
    if isinstance(value, Mapping) and value:
        for name, item in value.items():
            yield from _set_options(key + "." + re.sub(r"[\\.,=\[]", r"\\\g<0>", name), item)
    elif isinstance(value, str):
        yield f"--set={key}=" + re.sub(r"[\\,{]", r"\\\g<0>", value)
    elif isinstance(value, int):
        yield f"--set={key}={json.dumps(value)}"
    else:
        yield f"--set-json={key}={json.dumps(value, default=str)}"


def _as_csv(text: str) -> str:
    """Helm reads `--values` as a line of CSV."""
    return '"' + text.replace('"', '""') + '"'
