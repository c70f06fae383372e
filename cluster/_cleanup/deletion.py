"""Deleting objects by UID, and waiting for their finalizers."""

from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from kubeproof._formats.objects import Obj, holding_finalizers, title
from kubeproof.cluster._client import Api, ApiError, Resource, UnknownKind, ignoring
from kubeproof.cluster._polling import holds_within


class CleanupWarning(UserWarning):
    """Something that a test created could not be deleted."""


@dataclass(frozen=True)
class ObjectRef:
    """A reference to one object. Its UID tells it from a later object of the same name."""

    resource: Resource
    namespace: str | None
    name: str
    uid: str

    @classmethod
    def of(cls, api: Api, obj: Obj) -> Self:
        metadata = obj["metadata"]
        return cls(api.resource_of(obj), metadata.get("namespace"), metadata["name"], metadata["uid"])

    def __str__(self) -> str:
        return title(self.resource.kind, self.namespace, self.name)

    def delete(self, api: Api) -> list[str]:
        """Ask for deletion. Returns the finalizers that hold it up."""
        with ignoring("NotFound", "Conflict"), suppress(UnknownKind):
            return _awaited_finalizers(api.delete(self.resource, self.namespace, self.name, uid=self.uid))
        return []

    def finalizers(self, api: Api) -> list[str]:
        with ignoring("NotFound"), suppress(UnknownKind):
            obj = api.get(self.resource, self.namespace, self.name)
            return _awaited_finalizers(obj) if obj["metadata"]["uid"] == self.uid else []
        return []

    def strip_finalizers(self, api: Api) -> None:
        with ignoring("NotFound", "Conflict", "Invalid"), suppress(UnknownKind):
            api.patch(self.resource, self.namespace, self.name, {"metadata": {"uid": self.uid, "finalizers": None}})


def remove(
    api: Api, entries: Iterable[ObjectRef], *, own_namespaces: Container[str | None], patience: float
) -> list[str]:
    """Delete each entry, and give finalizers `patience` seconds. Returns a message for each that remains."""
    problems: list[str] = []
    held: list[ObjectRef] = []
    for entry in entries:
        try:
            held += [entry] if entry.delete(api) else []
        except ApiError as error:
            problems.append(f"{entry} could not be deleted: {error}")

    def all_gone() -> bool:
        while held and not held[-1].finalizers(api):
            held.pop()
        return not held

    holds_within(patience, all_gone)
    for entry in held:
        if finalizers := entry.finalizers(api):
            ours = entry.namespace in own_namespaces
            if ours:
                entry.strip_finalizers(api)
            outcome = "kubeproof removed it" if ours else "it is left in place"
            problems.append(
                f"{entry} was still held by the finalizer {', '.join(finalizers)} after {patience:g}s; {outcome}."
            )
    return problems


def _awaited_finalizers(obj: Obj) -> list[str]:
    """A deletion in the foreground ends by itself, once the object's dependents have been cleaned up too."""
    return [finalizer for finalizer in holding_finalizers(obj) if finalizer != "foregroundDeletion"]
