"""One copy of a sample in the cluster, and the account of what the controller has done for it."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from kubeproof._formats.objects import Obj, dig, title
from kubeproof.cluster._internal import Exchange


@dataclass(frozen=True)
class Key:
    group: str
    kind: str
    namespace: str | None
    name: str
    api_version: str = field(compare=False)

    @classmethod
    def of(cls, obj: Obj) -> Self:
        metadata, api_version = obj["metadata"], obj["apiVersion"]
        return cls(
            api_version.rpartition("/")[0], obj["kind"], metadata.get("namespace"), metadata["name"], api_version
        )

    @classmethod
    def at(cls, exchange: Exchange) -> Self:
        return cls(exchange.group, exchange.kind, exchange.namespace, exchange.name or "", exchange.api_version)

    def __str__(self) -> str:
        return title(self.kind, self.namespace, self.name)


class Write(NamedTuple):
    """A sort of write, which can be recognised in any run."""

    verb: str
    kind: str
    subresource: str

    @classmethod
    def of(cls, exchange: Exchange) -> Self:
        return cls(exchange.verb, exchange.kind, exchange.subresource)

    def __str__(self) -> str:
        return f"{self.verb} of {self.kind}" + (f" {self.subresource}" if self.subresource else "")


@dataclass
class Phase:
    """The writes that followed a specimen's creation, or its deletion. `changes` are those that altered something."""

    began: float = field(default_factory=time.monotonic)
    writes: list[Exchange] = field(default_factory=list)
    changes: list[Exchange] = field(default_factory=list)

    def count(self, write: Write) -> int:
        return sum(Write.of(change) == write for change in self.changes)

    @property
    def creates(self) -> Counter[str]:
        return Counter(change.kind for change in self.changes if is_creation(change))

    @property
    def deletes(self) -> Counter[str]:
        return Counter(change.kind for change in self.changes if change.verb == "delete")


@dataclass(eq=False)
class Specimen:
    """`surroundings` are its namespace and the dependencies in it. `children` are all that the controller created."""

    manifest: Obj
    surroundings: list[Key]
    has_unique_name: bool
    admitted: Obj = field(default_factory=dict)
    """The subject as the server first stored it."""
    children: dict[Key, str] = field(default_factory=dict)
    status_written: set[Key] = field(default_factory=set)
    phase: Phase = field(default_factory=Phase)

    @property
    def key(self) -> Key:
        return Key.of(self.manifest)

    @property
    def uid(self) -> str:
        return str(dig(self.admitted, "metadata", "uid", default=""))

    @property
    def keys(self) -> list[Key]:
        return [self.key, *self.surroundings, *self.children]

    @property
    def placeholders(self) -> dict[str, str]:
        """The words that are this specimen's alone."""
        name = self.key.name if self.has_unique_name else None
        words = {self.key.namespace: "<namespace>", name: "<name>", self.uid: "<uid>"}
        return {word: placeholder for word, placeholder in words.items() if word}

    def is_named_in(self, exchange: Exchange) -> bool:
        """Whether the request shows by itself that it is made for this specimen."""
        request = exchange.path.encode() + exchange.payload
        return any(word.encode() in request for word in self.placeholders)

    def __str__(self) -> str:
        return str(self.key)


def is_creation(exchange: Exchange) -> bool:
    return exchange.code == 201 and not exchange.subresource and bool(dig(exchange.reply, "metadata", "uid"))
