"""A sample file: one object for the controller to act on, and those that it depends on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kubeproof._formats.objects import Obj, dig, in_namespace, title_of
from kubeproof._formats.yaml_reader import ManifestError
from kubeproof.cluster import load_manifests

MARK = "kubeproof.test/sample"

# Kinds that are nearly always there to be used by something else.
_SUPPORTING = {
    *("ConfigMap", "Secret", "Namespace", "ServiceAccount", "PriorityClass", "StorageClass", "Node"),
    *("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition"),
}
# What a sample saved with `kubectl get -o yaml` carries, and a new object cannot.
_SERVER_SET = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "generateName")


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
    def kind(self) -> str:
        return str(self.subject["kind"])

    @property
    def name(self) -> str:
        return str(self.subject["metadata"]["name"])

    @property
    def home(self) -> str:
        """The namespace that the file gives the subject."""
        return str(dig(self.subject, "metadata", "namespace", default="default"))

    def moved(self, obj: Obj, namespace: str | None) -> Obj:
        """A copy for another namespace. Whatever named the subject's own namespace follows it there."""
        return in_namespace(_renamespaced(obj, self.home, namespace or self.home), namespace)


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
    return obj | {
        "metadata": {key: value for key, value in metadata.items() if key not in _SERVER_SET} | {"name": name}
    }


def _subject_among(objects: list[Obj], path: Path) -> Obj:
    """The marked object; or else the last that is of no supporting kind and that no other such object names."""
    marked = [obj for obj in objects if dig(obj, "metadata", "annotations", MARK) == "true"]
    if len(marked) > 1:
        raise ManifestError(f"{path}: only one object may have the annotation {MARK}; give each sample its own file")
    candidates = marked or [obj for obj in objects if obj["kind"] not in _SUPPORTING] or objects
    unnamed = [obj for obj in candidates if not any(_names(other, obj) for other in candidates if other is not obj)]
    return (unnamed or candidates)[-1]


def _names(obj: Obj, other: Obj) -> bool:
    return other["metadata"]["name"] in _strings([obj.get("spec"), obj["metadata"].get("labels")])


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _renamespaced(value: Any, old: str, new: str) -> Any:
    if isinstance(value, list):
        return [_renamespaced(item, old, new) for item in value]
    if not isinstance(value, dict):
        return value
    return {k: new if (k, v) == ("namespace", old) else _renamespaced(v, old, new) for k, v in value.items()}
