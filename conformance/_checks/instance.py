"""One copy of a sample in the cluster, and the record of what the controller has done for it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kubeproof._formats.objects import Obj, dig
from kubeproof.conformance._checks.keys import GroupKind, Key, WriteType

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Exchange


@dataclass
class WriteLog:
    """The controller's writes for one instance in one phase. `changes` are those that altered something."""

    began: float = 0.0
    writes: list[Exchange] = field(default_factory=list)
    changes: list[Exchange] = field(default_factory=list)
    new_kinds: set[GroupKind] = field(default_factory=set)
    """The kinds of the children that it created for the first time."""

    def count(self, write_type: WriteType) -> int:
        return sum(WriteType.of(change) == write_type for change in self.changes)

    @property
    def creates(self) -> Counter[GroupKind]:
        return Counter(GroupKind.at(change) for change in self.changes if is_creation(change))

    @property
    def deletes(self) -> Counter[GroupKind]:
        return Counter(GroupKind.at(change) for change in self.changes if change.verb == "delete")


@dataclass(eq=False)
class SampleInstance:
    manifest: Obj
    dependencies: list[Key]
    """Its namespace, and the copies of the sample's dependencies in it."""
    has_unique_name: bool
    has_own_namespace: bool = True
    admitted: Obj = field(default_factory=dict)
    """The subject as the server first stored it."""
    children: dict[Key, str] = field(default_factory=dict)
    """All that the controller created for it, with the UIDs."""
    creations: dict[Key, Exchange] = field(default_factory=dict)
    """The request that created each child."""
    modified: dict[Key, Obj] = field(default_factory=dict)
    """The other objects that the controller wrote to for it, as they were before."""
    status_written: set[Key] = field(default_factory=set)
    edited_at: str = ""
    deleted_at: str = ""
    """The resourceVersions of the latest edit and of the deletion, where the server told them."""
    log: WriteLog = field(default_factory=WriteLog)
    """The writes of the current phase."""

    @property
    def key(self) -> Key:
        return Key.of(self.manifest)

    @property
    def uid(self) -> str:
        return str(dig(self.admitted, "metadata", "uid", default=""))

    @property
    def own_namespace(self) -> str | None:
        return self.key.namespace if self.has_own_namespace else None

    @property
    def keys(self) -> list[Key]:
        return [self.key, *self.dependencies, *self.children]

    @property
    def placeholders(self) -> dict[str, str]:
        """The strings that are unique to this instance, each with what replaces it in a comparison."""
        name = self.key.name if self.has_unique_name else None
        words = {self.own_namespace: "<namespace>", name: "<name>", self.uid: "<uid>"}
        return {word: placeholder for word, placeholder in words.items() if word}

    def has(self, key: Key) -> bool:
        return key in self.children or key in self.dependencies or key == self.key

    def is_named_in(self, exchange: Exchange) -> bool:
        """Whether the request itself shows that it is made for this instance."""
        request = exchange.path.encode() + exchange.payload
        return any(word.encode() in request for word in self.placeholders)

    def __str__(self) -> str:
        return str(self.key)


def is_creation(exchange: Exchange) -> bool:
    return exchange.code == 201 and not exchange.subresource and bool(dig(exchange.reply, "metadata", "uid"))
