"""The client that the `kube` fixture gives."""

import os
import secrets
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from kubernetes.client.api_client import ApiClient

from kubeproof._formats.names import MAX_LABEL, is_dns_label
from kubeproof._formats.objects import Obj, dig, in_namespace, title_of
from kubeproof.cluster._cleanup.scope import Scope
from kubeproof.cluster._client import Api, Query, label_selector
from kubeproof.cluster._client.official import OfficialClient
from kubeproof.cluster._kube.handles import Handle, Selection
from kubeproof.cluster._kube.service_accounts import client_with_rules
from kubeproof.cluster._kubeconfig import read_current, write_kubeconfig
from kubeproof.cluster._manifests.helm import Capabilities, HelmRelease, find_chart
from kubeproof.cluster._manifests.sources import read_source

__tracebackhide__ = True

_ALL_NAMESPACES = "*"


class Kube:
    """A client bound to a namespace. What it creates is removed when the test ends."""

    def __init__(self, scope: Scope, api: Api, namespace: str) -> None:
        self._scope, self._api = scope, api
        self.namespace = namespace

    def __repr__(self) -> str:
        return f"<Kube in {self.namespace}>"

    @cached_property
    def kubeconfig(self) -> Path:
        """A kubeconfig file with this client's identity and namespace, for kubectl or any other client."""
        assert self._api.transport.kubeconfig is not None
        cluster, user = read_current(self._api.transport.kubeconfig)
        path = self._scope.access.folder / f"{secrets.token_hex(8)}.kubeconfig"
        self._scope.on_close(path.unlink)
        return write_kubeconfig(path, cluster=cluster, user=user, namespace=self.namespace)

    @cached_property
    def api_client(self) -> ApiClient:
        """An official client of this test's own, with this client's identity."""
        client = OfficialClient(self._api.transport.kubeconfig)
        self._scope.on_close(client.close)
        return client

    def create(self, obj: Mapping[str, Any]) -> Handle:
        """Create an object, in this namespace unless it names another."""
        return self._handle(self._scope.create(self._api, self._placed(_checked(obj))))

    def dry_run(self, obj: Mapping[str, Any]) -> Obj:
        """The object as `create` would store it, with defaults and the work of webhooks. Nothing is stored."""
        return self._api.create(self._scope.labelled(self._placed(_checked(obj))), dry_run=True)

    def apply(
        self,
        source: Mapping[str, Any] | Iterable[Mapping[str, Any]] | str | os.PathLike[str],
        *,
        namespace: str | None = None,
    ) -> list[Handle]:
        """Apply an object, several, or those at a path, as for `load_manifests`. `namespace` moves them there."""
        if isinstance(source, str | os.PathLike):
            source = self._read(Path(source), namespace or self.namespace)
        elif isinstance(source, Mapping):
            source = source["items"] if source.get("kind") == "List" else [source]
        objects = [_checked(obj) for obj in source]
        applied = self._scope.apply(self._api, objects, place=lambda obj: self._placed(obj, namespace))
        return [self._handle(obj) for obj in applied]

    def ref(self, kind: str, name: str, *, api_version: str | None = None, namespace: str | None = None) -> Handle:
        """A handle on an object that need not exist yet."""
        return Handle(self._api, self._scope.resource(self._api, kind, api_version), namespace or self.namespace, name)

    def all(
        self,
        kind: str,
        *,
        labels: Mapping[str, str] | str | None = None,
        where: Callable[[Obj], object] | None = None,
        api_version: str | None = None,
        namespace: str | None = None,
    ) -> Selection:
        """A live selection, in this client's namespace unless `namespace` names another, or is "*" for all.

        `labels` is a dict of exact labels, or a selector as kubectl takes it.
        """
        if namespace not in (None, _ALL_NAMESPACES) and not (isinstance(namespace, str) and is_dns_label(namespace)):
            raise ValueError(f'{namespace!r} is not the name of a namespace. For all namespaces, give namespace="*".')
        selector = labels if isinstance(labels, str) else label_selector(labels or {})
        resource = self._scope.resource(self._api, kind, api_version)
        selected = None if namespace == _ALL_NAMESPACES else namespace or self.namespace
        return Selection(self._api, Query(resource, selected, labels=selector), where)

    def new_namespace(self, suffix: str | None = None) -> "Kube":
        """A client for a further namespace, named with this test's prefix and `suffix`."""
        prefix = self._scope.prefix
        name = f"{prefix}-{secrets.token_hex(3) if suffix is None else suffix}"
        if not is_dns_label(name):
            raise ValueError(
                f"{suffix!r} cannot end a namespace's name: use at most {MAX_LABEL - len(prefix) - 1} lower-case "
                "letters, digits and '-', with no '-' at the end."
            )
        self._scope.add_namespace(name)
        return Kube(self._scope, self._api, name)

    def acting_as(self, *, rules: Iterable[Mapping[str, Any]]) -> "Kube":
        """A client for this namespace that holds only these RBAC rules. They hold in the whole cluster."""
        api = client_with_rules(self._scope, self.namespace, [dict(rule) for rule in rules])
        return Kube(self._scope, api, self.namespace)

    def _read(self, path: Path, namespace: str) -> list[Obj]:
        capabilities = Capabilities.of(self._api, self._scope.access.version) if find_chart(path) else None
        return [manifest.obj for manifest in read_source(path, HelmRelease(namespace=namespace), capabilities)]

    def _placed(self, obj: Obj, namespace: str | None = None) -> Obj:
        home = namespace or dig(obj, "metadata", "namespace") or self.namespace
        is_namespaced = self._scope.resource(self._api, obj["kind"], obj["apiVersion"]).namespaced
        return in_namespace(obj, home if is_namespaced else None)

    def _handle(self, obj: Obj) -> Handle:
        metadata = obj["metadata"]
        return Handle(self._api, self._api.resource_of(obj), metadata.get("namespace"), metadata["name"], written=True)


def _checked(obj: object) -> Obj:
    if not isinstance(obj, Mapping):
        raise TypeError(f"An object is a dict, spelled as in YAML, not a {type(obj).__name__}. For files use apply().")
    if not (obj.get("apiVersion") and obj.get("kind")):
        raise ValueError(f"{title_of(dict(obj))} needs both apiVersion and kind.")
    return dict(obj)
