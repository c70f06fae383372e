"""Finding the manifests that install a project's controller."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from kubeproof._formats.names import MAX_LABEL, slug
from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster import ManifestError
from kubeproof.cluster._internal import HelmRelease, find_kustomization, is_crd, read_source
from kubeproof.conformance._implementation.project.custom_kinds import CustomKind, mappings, scaffolded_kinds
from kubeproof.conformance._implementation.project.source_tree import SourceTree, is_auxiliary
from kubeproof.conformance._implementation.project.workloads import controller_likeness, is_workload

_KUBEBUILDER_DEFAULT = PurePosixPath("config/default")
_RBAC_GROUP = "rbac.authorization.k8s.io/"


@dataclass(frozen=True)
class Layout:
    description: str
    # The entries of the implementation file's `install`.
    install: list[str | dict[str, str]]
    objects: list[Obj]
    name: str | None = None
    version: str | None = None
    # Writes the manifests that are generated and not there yet. Until then `objects` is incomplete.
    generate: list[str] = field(default_factory=list)
    # Why `install` cannot be read as it is.
    problem: str | None = None
    # The plain manifests that are installed.
    files: tuple[PurePosixPath, ...] = ()


def find_layout(tree: SourceTree) -> Layout | None:
    """The first layout that runs a workload. Failing that the first that is broken, and then CRDs alone."""
    broken = None
    for find in (_kubebuilder, _charts, _kustomizations, _plain_manifests):
        for layout in find(tree):
            if layout.problem:
                broken = broken or layout
            elif any(map(is_workload, layout.objects)):
                return layout if layout.generate else _with_crds(tree, layout)
        if broken and find is _kubebuilder:
            return broken  # other manifests of such a project are generated from these, or are its operand's
    crds_alone = _with_crds(tree, Layout("CRDs without a Deployment", [], []))
    return broken or (crds_alone if crds_alone.install else None)


def _kubebuilder(tree: SourceTree) -> Iterator[Layout]:
    if not find_kustomization(tree.folder / _KUBEBUILDER_DEFAULT):
        return
    name = dig(tree.yaml("PROJECT"), "projectName")
    layout = _read(tree, _KUBEBUILDER_DEFAULT, "a kubebuilder or Operator SDK project")
    layout = replace(layout, name=name if isinstance(name, str) else None)
    generated = {CustomKind.of(crd).kind for crd in filter(is_crd, layout.objects)}
    is_stale = layout.problem or any(kind.kind not in generated for kind in scaffolded_kinds(tree))
    makefile = tree.text("Makefile")
    targets = [target for target in ("manifests", "generate") if re.search(rf"^{target}:", makefile, re.MULTILINE)]
    if is_stale and "manifests" in targets:
        layout = replace(layout, generate=["make", *targets])
        if layout.problem and re.search(r"config/(crd/bases|webhook/manifests|rbac/role)", layout.problem):
            layout = replace(layout, objects=_manager_objects(tree), problem=None)
    yield layout


def _manager_objects(tree: SourceTree) -> list[Obj]:
    """The Deployment under the name that config/default will give it once its generated parts exist."""
    default = tree.yaml(_KUBEBUILDER_DEFAULT / "kustomization.yaml")
    prefix, suffix = (dig(default, key, default="") for key in ("namePrefix", "nameSuffix"))
    return [
        obj
        | {"metadata": {"name": f"{prefix}{obj['metadata']['name']}{suffix}", "namespace": dig(default, "namespace")}}
        for obj in filter(is_workload, _read(tree, PurePosixPath("config/manager"), "").objects)
    ]


def _charts(tree: SourceTree) -> Iterator[Layout]:
    folders = [file.parent for file in tree.sources("Chart.yaml")]
    layouts = []
    for folder in folders:
        chart = tree.yaml(folder / "Chart.yaml")
        is_subchart = folder.parent.name == "charts" and folder.parent.parent in folders
        if is_subchart or dig(chart, "type") == "library":
            continue
        name = slug(str(dig(chart, "name", default=folder.name)), MAX_LABEL - len("-system")) or "operator"
        namespace, version = f"{name}-system", dig(chart, "appVersion") or dig(chart, "version")
        layout = _read(tree, folder, "a Helm chart", HelmRelease(namespace=namespace))
        entry = {"chart": str(folder), "namespace": namespace}
        layouts.append(replace(layout, install=[entry], name=name, version=version and str(version)))
    return _best_first(layouts)


def _kustomizations(tree: SourceTree) -> Iterator[Layout]:
    folders = [file.parent for file in tree.sources("kustomization.yaml", "kustomization.yml", "Kustomization")]
    # An overlay adds little to what a test needs, but may add what only one site has.
    folders.sort(key=lambda folder: "overlays" in folder.parts)
    # Building a kustomization fetches its remote bases, which a guess must not do unasked for every folder.
    return _best_first(_read(tree, folder, "a kustomization") for folder in folders if not _is_remote(tree, folder))


def _is_remote(tree: SourceTree, folder: PurePosixPath) -> bool:
    """Whether the kustomization, or one that it includes, names anything but the project's files."""
    folders = [folder]
    for each in folders:  # grows as it is read
        if not (file := find_kustomization(tree.folder / each)):
            continue
        kustomization = tree.yaml(each / file.name)
        lists = (dig(kustomization, key) for key in ("resources", "bases", "components"))
        entries = [str(entry) for entries in lists if isinstance(entries, list) for entry in entries]
        charts = mappings(dig(kustomization, "helmCharts"))
        if any(re.search(r"://|^git@|^github\.com", entry) for entry in entries) or any("repo" in c for c in charts):
            return True
        folders += {PurePosixPath(os.path.normpath(each / entry)) for entry in entries} - set(folders)
    return False


def _plain_manifests(tree: SourceTree) -> Iterator[Layout]:
    files = tree.manifest_files()
    with_workloads = [file for file in files if any(map(is_workload, tree.objects(file)))]
    layouts = []
    for folder in dict.fromkeys(file.parent for file in with_workloads):
        chosen = _installable(tree, [file for file in files if _belongs_to(tree, folder, file)])
        objects = [obj for file in chosen for obj in tree.objects(file)]
        # Among examples and tests, only a workload with permissions of its own can be the controller.
        if not is_auxiliary(folder / "_") or any(obj["apiVersion"].startswith(_RBAC_GROUP) for obj in objects):
            layouts.append(Layout("plain manifests", _entries(tree, chosen), objects, files=tuple(chosen)))
    return iter(sorted(_best_first(layouts), key=lambda layout: any(map(is_auxiliary, layout.files))))


def _belongs_to(tree: SourceTree, folder: PurePosixPath, file: PurePosixPath) -> bool:
    """Whether the file is in the workload's folder, or has its RBAC or webhooks in a folder below or beside it."""
    if file.parent == folder:
        return True
    is_near = folder in file.parents or (bool(folder.parent.parts) and folder.parent in file.parents)
    kinds = {obj["kind"] for obj in tree.objects(file)}
    is_support = any(re.fullmatch(r"ServiceAccount|(Cluster)?Role(Binding)?|.*WebhookConfiguration", k) for k in kinds)
    return is_near and is_support and not is_auxiliary(file) and not any(map(is_workload, tree.objects(file)))


def _installable(tree: SourceTree, files: list[PurePosixPath]) -> list[PurePosixPath]:
    """The files without samples, and without those that repeat a larger one, as parts of an all-in-one file do."""
    seen: set[tuple[str, str]] = set()
    chosen = []
    for file in sorted(files, key=lambda file: -len(tree.objects(file))):
        objects = tree.objects(file)
        names = {(obj["kind"], dig(obj, "metadata", "name")) for obj in objects}
        is_sample = re.search("sample|example", file.stem) and not any(map(_is_part_of_a_controller, objects))
        if any(map(_is_built_in, objects)) and not is_sample and not names <= seen:
            seen |= names
            chosen.append(file)
    return sorted(chosen)


def _is_built_in(obj: Obj) -> bool:
    group = obj["apiVersion"].rpartition("/")[0]
    return "." not in group or group.endswith((".k8s.io", "cert-manager.io"))


def _is_part_of_a_controller(obj: Obj) -> bool:
    return is_workload(obj) or is_crd(obj) or obj["apiVersion"].startswith(_RBAC_GROUP)


def _with_crds(tree: SourceTree, layout: Layout) -> Layout:
    """If the layout has no CRDs, add those that the project keeps elsewhere."""
    if any(map(is_crd, layout.objects)):
        return layout
    files = [file for file in tree.manifest_files() if not is_auxiliary(file) and any(map(is_crd, tree.objects(file)))]
    files = _installable(tree, [file for file in files if not any(map(is_workload, tree.objects(file)))])
    return replace(
        layout,
        install=[*_entries(tree, files), *layout.install],
        objects=[*(obj for file in files for obj in tree.objects(file)), *layout.objects],
        files=(*files, *layout.files),
    )


def _entries(tree: SourceTree, files: list[PurePosixPath]) -> list[str | dict[str, str]]:
    """The files' paths, with a folder in place of its files if they are all that `install` would read there."""
    entries: list[str | dict[str, str]] = []
    for folder in dict.fromkeys(file.parent for file in files):
        inside = [file for file in files if file.parent == folder]
        found = {file.name for file in (tree.folder / folder).iterdir() if file.suffix in (".yaml", ".yml", ".json")}
        is_whole = folder.parts and found == {file.name for file in inside}
        entries += [str(folder)] if is_whole else map(str, inside)
    return entries


def _read(tree: SourceTree, path: PurePosixPath, description: str, release: HelmRelease | None = None) -> Layout:
    try:
        return Layout(description, [str(path)], [obj for obj, _ in read_source(tree.folder / path, release)])
    except ManifestError as error:
        return Layout(description, [str(path)], [], problem=str(error))


def _best_first(layouts: Iterable[Layout]) -> Iterator[Layout]:
    def rank(layout: Layout) -> tuple[int, bool]:
        likeness = (controller_likeness(obj, layout.objects) for obj in filter(is_workload, layout.objects))
        return -max(likeness, default=0), not any(map(is_crd, layout.objects))

    return iter(sorted(layouts, key=rank))
