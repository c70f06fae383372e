"""Which kinds the server serves, and at which URLs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.objects import Obj
from kubeproof.cluster._client.errors import UnknownKind
from kubeproof.cluster._client.transport import Transport

__tracebackhide__ = True

_AGGREGATED = {"Accept": "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}


@dataclass(frozen=True)
class Resource:
    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool
    verbs: frozenset[str]
    subresources: frozenset[str]

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def path(self, namespace: str | None = None, name: str | None = None, subresource: str | None = None) -> str:
        parts = ["/apis" if self.group else "/api", self.api_version]
        if self.namespaced and namespace is not None:
            parts += ["namespaces", _segment(namespace)]
        parts.append(self.plural)
        parts += [_segment(part) for part in (name, subresource) if part is not None]
        return "/".join(parts)


class Discovery:
    """The server's kinds, read again whenever a kind is not found."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._by_kind: dict[str, list[Resource]] = {}

    def refresh(self) -> None:
        by_kind: dict[str, list[Resource]] = {}
        for root in ("/api", "/apis"):
            _, reply = self._transport.send("GET", root, headers=_AGGREGATED)
            for resource in _resources_in(json.loads(reply)):
                by_kind.setdefault(resource.kind, []).append(resource)
        self._by_kind = by_kind

    def preferred(self) -> list[Resource]:
        """Each kind that is served now, in its group's preferred version."""
        self.refresh()
        return [resource for kind in self._by_kind for resource in self._candidates(kind, None)]

    def served(self) -> list[Resource]:
        """Each kind that is served now, in each of its versions."""
        self.refresh()
        return [resource for resources in self._by_kind.values() for resource in resources]

    def find(self, kind: str, api_version: str | None = None) -> Resource:
        if len(self._candidates(kind, api_version)) != 1:
            self.refresh()
        match self._candidates(kind, api_version):
            case [resource]:
                return resource
            case []:
                raise UnknownKind(self._explain_miss(kind, api_version))
            case several:
                choices = " or ".join(f'api_version="{resource.api_version}"' for resource in several)
                raise UnknownKind(f"Several groups serve the kind {kind}. Choose one: {choices}.")

    def _candidates(self, kind: str, api_version: str | None) -> list[Resource]:
        served = self._by_kind.get(kind, [])
        if api_version:
            return [resource for resource in served if resource.api_version == api_version]
        by_group: dict[str, Resource] = {}
        for resource in served:
            by_group.setdefault(resource.group, resource)
        if kind == "Event":
            by_group.pop("events.k8s.io", None)  # a second view of the same objects
        return list(by_group.values())

    def _explain_miss(self, kind: str, api_version: str | None) -> str:
        if served := self._by_kind.get(kind):
            versions = ", ".join(resource.api_version for resource in served)
            return f"The cluster does not serve {kind} in {api_version}, only in {versions}."
        hint = did_you_mean(kind, self._by_kind)
        return f"The cluster does not serve the kind {kind!r}.{hint} A custom kind needs its CRD installed first."


def _resources_in(document: Obj) -> Iterator[Resource]:
    for group in document.get("items") or []:
        for version in group.get("versions") or []:  # the preferred version comes first
            for entry in version.get("resources") or []:
                if kind := (entry.get("responseKind") or {}).get("kind"):
                    yield Resource(
                        group=group["metadata"].get("name", ""),
                        version=version["version"],
                        kind=kind,
                        plural=entry["resource"],
                        namespaced=entry["scope"] == "Namespaced",
                        verbs=frozenset(entry.get("verbs") or []),
                        subresources=frozenset(sub["subresource"] for sub in entry.get("subresources") or []),
                    )


def _segment(name: str) -> str:
    # Each of these would address something else: the whole collection, or a subresource.
    if name in ("", ".", "..") or "/" in name:
        raise ValueError(f"{name!r} cannot be the name of an object or of a namespace.")
    return quote(name, safe="")
