"""What identifies a kind, an object and a type of write. A kind always goes with its API group."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

from kubeproof._formats.objects import Obj, title

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Exchange


class GroupKind(NamedTuple):
    group: str
    name: str

    @classmethod
    def of(cls, obj: Obj) -> Self:
        return cls(obj.get("apiVersion", "").rpartition("/")[0], obj.get("kind", ""))

    @classmethod
    def at(cls, exchange: Exchange) -> Self:
        return cls(exchange.group, exchange.kind or exchange.resource)  # an API that is not served has no kind

    @property
    def qualified(self) -> str:
        """As kubectl writes it: `Deployment.apps`."""
        return f"{self.name}.{self.group}" if self.group else self.name

    def __str__(self) -> str:
        return self.name


RBAC_GROUP = "rbac.authorization.k8s.io"

CONFIG_MAP = GroupKind("", "ConfigMap")
NAMESPACE = GroupKind("", "Namespace")
CLAIM = GroupKind("", "PersistentVolumeClaim")
NODE = GroupKind("", "Node")
POD = GroupKind("", "Pod")
STATEFUL_SET = GroupKind("apps", "StatefulSet")
SECRET = GroupKind("", "Secret")
LEASE = GroupKind("coordination.k8s.io", "Lease")
OUR_FINALIZER = "kubeproof.test/hold"


@dataclass(frozen=True)
class Key:
    kind: GroupKind
    namespace: str | None
    name: str
    api_version: str = field(compare=False)

    @classmethod
    def of(cls, obj: Obj) -> Self:
        return cls(GroupKind.of(obj), obj["metadata"].get("namespace"), obj["metadata"]["name"], obj["apiVersion"])

    @classmethod
    def at(cls, exchange: Exchange) -> Self:
        return cls(GroupKind.at(exchange), exchange.namespace, exchange.name or "", exchange.api_version)

    @classmethod
    def of_namespace(cls, name: str) -> Self:
        return cls(NAMESPACE, None, name, "v1")

    def __str__(self) -> str:
        return title(self.kind.name, self.namespace, self.name)


class WriteType(NamedTuple):
    """What a write has in common with its counterpart in another run."""

    verb: str
    kind: GroupKind
    subresource: str

    @classmethod
    def of(cls, exchange: Exchange) -> Self:
        return cls(exchange.verb, GroupKind.at(exchange), exchange.subresource)

    def __str__(self) -> str:
        return f"{self.verb} of {self.kind}" + (f" {self.subresource}" if self.subresource else "")
