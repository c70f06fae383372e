"""A sample file: one object for the controller to act on, and those that it depends on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kubeproof._formats.objects import Obj, dig, in_namespace, title_of
from kubeproof._formats.yaml_reader import ManifestError
from kubeproof.cluster import load_manifests
from kubeproof.conformance._checks.keys import RBAC_GROUP, GroupKind

MARK = "kubeproof.test/sample"

# Kinds that are nearly always there to be used by something else.
_SUPPORTING = {
    *(GroupKind("", kind) for kind in ("ConfigMap", "Secret", "Namespace", "ServiceAccount", "Node")),
    *(GroupKind(RBAC_GROUP, kind) for kind in ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")),
    GroupKind("scheduling.k8s.io", "PriorityClass"),
    GroupKind("storage.k8s.io", "StorageClass"),
    GroupKind("apiextensions.k8s.io", "CustomResourceDefinition"),
}
# What a sample saved with `kubectl get -o yaml` carries, and a new object cannot.
SERVER_SET = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "generateName")


@dataclass(frozen=True)
class Sample:
    path: Path
    subject: Obj
    dependencies: list[Obj]

    @classmethod
    def load(cls, path: Path) -> Self:
        objects = [_as_new(obj, path) for obj in load_manifests(path)]
        subject = _subject_among(objects, path)
        return cls(path, subject, [obj for obj in objects if _identity(obj) != _identity(subject)])

    @property
    def kind(self) -> GroupKind:
        return GroupKind.of(self.subject)

    @property
    def name(self) -> str:
        return str(self.subject["metadata"]["name"])

    @property
    def namespace(self) -> str:
        """The namespace that the file gives the subject."""
        return str(dig(self.subject, "metadata", "namespace", default="default"))

    def moved(self, obj: Obj, namespace: str | None) -> Obj:
        """A copy for another namespace. Each `namespace` field that named the subject's is changed too."""
        return in_namespace(_with_namespace_replaced(obj, self.namespace, namespace or self.namespace), namespace)


def _identity(obj: Obj) -> tuple[str, ...]:
    """The same for every version of an object, as kubebuilder's config/samples has them."""
    return obj["apiVersion"].rpartition("/")[0], title_of(obj)


def _as_new(obj: Obj, path: Path) -> Obj:
    metadata = obj.get("metadata") or {}
    name = metadata.get("name") or str(metadata.get("generateName") or "").rstrip("-.")
    if not (name and isinstance(name, str)):
        raise ManifestError(f"{path}: {title_of(obj)} needs metadata.name")
    if obj.get("spec", {}) is None:  # as kubebuilder scaffolds it, though its CRD requires one
        obj = obj | {"spec": {}}
    return obj | {"metadata": {key: value for key, value in metadata.items() if key not in SERVER_SET} | {"name": name}}


def _subject_among(objects: list[Obj], path: Path) -> Obj:
    """The annotated object, or else the last that is not of a supporting kind and that no other refers to."""
    marked = [obj for obj in objects if dig(obj, "metadata", "annotations", MARK) == "true"]
    if len(marked) > 1:
        raise ManifestError(f"{path}: only one object may have the annotation {MARK}; give each sample its own file")
    candidates = marked or [obj for obj in objects if GroupKind.of(obj) not in _SUPPORTING] or objects
    unnamed = [obj for obj in candidates if not any(_refers_to(other, obj) for other in candidates if other is not obj)]
    return (unnamed or candidates)[-1]


def _refers_to(obj: Obj, other: Obj) -> bool:
    return other["metadata"]["name"] in _strings([obj.get("spec"), obj["metadata"].get("labels")])


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _with_namespace_replaced(value: Any, old: str, new: str) -> Any:
    if isinstance(value, list):
        return [_with_namespace_replaced(item, old, new) for item in value]
    if not isinstance(value, dict):
        return value
    return {k: new if (k, v) == ("namespace", old) else _with_namespace_replaced(v, old, new) for k, v in value.items()}
