"""Choosing the sample that a first test uses, and finding the objects that it refers to."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from kubeproof._formats.objects import Obj, dig, in_namespace, namespace_of
from kubeproof.conformance._implementation.project.custom_kinds import CustomKind, scaffolded_kinds
from kubeproof.conformance._implementation.project.source_tree import SourceTree

_FOLDERS = (re.compile("samples?"), re.compile("examples?|demos?"))
_SIMPLE_NAME = re.compile("basic|simple|minimal|quickstart|hello")
_COMMON_DOMAINS = re.compile(r"(^|\.)(kubernetes\.io|k8s\.io|helm\.sh|prometheus\.io|cert-manager\.io)$")
_CLUSTER_SCOPED = ("Namespace", "Node", "PersistentVolume", "StorageClass", "ClusterRole", "ClusterRoleBinding")


@dataclass(frozen=True)
class SampleFile:
    file: PurePosixPath
    subject: Obj
    dependencies: list[Obj]
    # None for a built-in kind.
    kind: CustomKind | None
    # Whether `file` has all of it, with the subject last. If not, it needs a file of its own.
    is_whole: bool

    @property
    def namespaced(self) -> bool:
        return self.kind.namespaced if self.kind else self.subject["kind"] not in _CLUSTER_SCOPED


def find_sample(
    tree: SourceTree, kinds: list[CustomKind], installed: tuple[PurePosixPath, ...], reconciled: set[str]
) -> SampleFile | None:
    """An object of the project's own kinds, or if it has none, one with an annotation or label of the project's."""
    files = [file for file in tree.manifest_files() if file not in installed]
    is_subject: Callable[[Obj], bool] = (lambda obj: _kind_of(obj, kinds) is not None) if kinds else _is_marked(tree)

    # A project's first kind is usually its main one.
    order = {kind.kind: index for index, kind in enumerate(scaffolded_kinds(tree))}

    def rank(candidate: tuple[PurePosixPath, Obj]) -> tuple[object, ...]:
        file, obj = candidate
        kind = _kind_of(obj, kinds)
        return (
            obj["kind"].lower() not in reconciled,
            order.get(obj["kind"], len(order)),
            [not any(map(pattern.fullmatch, file.parent.parts)) for pattern in _FOLDERS],
            kind is not None and obj["apiVersion"] != kind.api_versions[0],
            not _SIMPLE_NAME.search(file.stem),
            len(tree.objects(file)),
            len(str(obj)),
        )

    named = [(file, obj) for file in files for obj in tree.objects(file) if dig(obj, "metadata", "name")]
    if not (candidates := [(file, obj) for file, obj in named if is_subject(obj)]):
        return None
    file, subject = min(candidates, key=rank)
    dependencies = [obj for obj in tree.objects(file) if obj is not subject]
    nearby = [obj for other, obj in named if other.parent == file.parent and other != file]
    dependencies = [*_referred_to([subject, *dependencies], nearby), *dependencies]
    is_whole = [*dependencies, subject] == tree.objects(file)
    if not is_whole and not dig(subject, "metadata", "namespace") and any(map(namespace_of, dependencies)):
        # `kubeproof check` copies what shares the subject's namespace, and a reference by namespace would not follow.
        subject = in_namespace(subject, "sample")
        dependencies = [obj if namespace_of(obj) else in_namespace(obj, "sample") for obj in dependencies]
    return SampleFile(file, subject, dependencies, _kind_of(subject, kinds), is_whole)


def _referred_to(objects: list[Obj], nearby: list[Obj]) -> list[Obj]:
    """Those of `nearby` that the objects name, directly or not, and a Node for each `nodeName`."""
    known = list(objects)
    for obj in known:  # grows as it is read
        for key, text in _texts([obj.get("spec"), obj.get("metadata", {}).get("annotations")], ""):
            namespace, _, name = text.rpartition("/")
            if any(dig(each, "metadata", "name") == name for each in known):
                continue
            if key == "nodeName":
                known.append({"apiVersion": "v1", "kind": "Node", "metadata": {"name": text}})
            elif found := next((each for each in nearby if each["metadata"]["name"] == name), None):
                if re.fullmatch("[-a-z0-9]+", namespace):
                    known.append(in_namespace(found, namespace))
                elif not namespace and found["kind"] != obj["kind"]:
                    known.append(found)
    return known[len(objects) :][::-1]


def _texts(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and value:
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _texts(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, key)


def _is_marked(tree: SourceTree) -> Callable[[Obj], bool]:
    """A test of whether an object has an annotation or label whose domain the project's source mentions."""
    mentioned: dict[str, bool] = {}

    def is_mentioned(domain: str) -> bool:
        if domain not in mentioned:
            sources = tree.sources("*.go", "*.rs", "*.java", "*.kt", "*.py")
            mentioned[domain] = not _COMMON_DOMAINS.search(domain) and any(domain in tree.text(f) for f in sources)
        return mentioned[domain]

    def is_marked(obj: Obj) -> bool:
        keys = [key for field in ("annotations", "labels") for key in dig(obj, "metadata", field, default={})]
        return any(is_mentioned(key.partition("/")[0]) for key in keys if "/" in key)

    return is_marked


def _kind_of(obj: Obj, kinds: list[CustomKind]) -> CustomKind | None:
    return next((kind for kind in kinds if kind.includes(obj)), None)
