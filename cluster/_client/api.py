"""The API's verbs."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from kubeproof._formats.objects import Obj, namespace_of, title_of
from kubeproof.cluster._client.connection import DEADLINE
from kubeproof.cluster._client.discovery import Discovery, Resource
from kubeproof.cluster._client.errors import ApiError, UnknownKind, is_missing_route
from kubeproof.cluster._client.query import Query
from kubeproof.cluster._client.transport import Transport

__tracebackhide__ = True

_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
}


class Listing(NamedTuple):
    items: list[Obj]
    version: str


class Api:
    """One identity's access to one cluster. Safe to share between threads; it never repeats a refused request."""

    def __init__(self, kubeconfig: Path | None, *, field_manager: str = "kubeproof") -> None:
        self.transport = Transport(kubeconfig)
        self.discovery = Discovery(self.transport)
        self._write_options = {"fieldManager": field_manager, "fieldValidation": "Strict"}

    @classmethod
    def from_environment(cls, *, field_manager: str) -> Self:
        """Use the file that `KUBECONFIG` names, else the Pod's own ServiceAccount; never `~/.kube/config`."""
        kubeconfig = os.environ.get("KUBECONFIG")
        return cls(Path(kubeconfig) if kubeconfig else None, field_manager=field_manager)

    def close(self) -> None:
        self.transport.close()

    def server_version(self) -> str:
        """Such as `v1.34.3`."""
        return str(json.loads(self.transport.send("GET", "/version")[1])["gitVersion"])

    def resource(self, kind: str, api_version: str | None = None) -> Resource:
        return self.discovery.find(kind, api_version)

    def resource_of(self, obj: Obj) -> Resource:
        if not (obj.get("kind") and obj.get("apiVersion")):
            raise ValueError(f"{title_of(obj)} needs both apiVersion and kind.")
        return self.resource(obj["kind"], obj["apiVersion"])

    def get(self, resource: Resource, namespace: str | None, name: str, *, timeout: float = DEADLINE) -> Obj:
        return self._call("GET", resource, namespace, name, timeout=timeout)[1]

    def list(self, query: Query, *, timeout: float = DEADLINE) -> Listing:
        resource = query.resource
        _, reply = self._call("GET", resource, query.namespace, query=query.parameters, timeout=timeout)
        # Items of built-in lists do not say what they are.
        identity = {"apiVersion": resource.api_version, "kind": resource.kind}
        return Listing([identity | item for item in reply["items"] or []], reply["metadata"].get("resourceVersion", ""))

    def create(self, obj: Obj, *, dry_run: bool = False) -> Obj:
        options = self._write_options | ({"dryRun": "All"} if dry_run else {})
        return self._call("POST", self.resource_of(obj), namespace_of(obj), query=options, body=obj)[1]

    def post(self, resource: Resource, namespace: str | None, name: str, subresource: str, body: Obj) -> Obj:
        """Create a subresource, such as a Pod's binding or a ServiceAccount's token."""
        return self._call("POST", resource, namespace, name, subresource, body=body)[1]

    def replace(self, obj: Obj, *, subresource: str | None = None) -> Obj:
        address = (self.resource_of(obj), namespace_of(obj), obj["metadata"]["name"], subresource)
        return self._call("PUT", *address, query=self._write_options, body=obj)[1]

    def patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        patch: object,
        *,
        subresource: str | None = None,
        style: Literal["merge", "json", "strategic"] = "merge",
        dry_run: bool = False,
    ) -> Obj:
        address = (resource, namespace, name, subresource)
        headers = {"Content-Type": _PATCH_TYPES[style]}
        options = self._write_options | ({"dryRun": "All"} if dry_run else {})
        return self._call("PATCH", *address, query=options, body=patch, headers=headers)[1]

    def apply(self, obj: Obj) -> tuple[Obj, bool]:
        """Apply on the server. Returns the object, and whether this call created it."""
        address = (self.resource_of(obj), namespace_of(obj), obj["metadata"]["name"])
        options = self._write_options | {"force": "true"}
        headers = {"Content-Type": "application/apply-patch+yaml"}
        code, applied = self._call("PATCH", *address, query=options, body=obj, headers=headers)
        return applied, code == 201

    def delete(
        self, resource: Resource, namespace: str | None, name: str, *, uid: str | None = None, grace: int | None = None
    ) -> Obj:
        """Delete, cascading in the background. With `uid`, another object of that name gives Conflict."""
        options = {"propagationPolicy": "Background", "preconditions": {"uid": uid}, "gracePeriodSeconds": grace}
        return self._call("DELETE", resource, namespace, name, body=options)[1]

    def _call(
        self,
        method: str,
        resource: Resource,
        namespace: str | None,
        name: str | None = None,
        subresource: str | None = None,
        *,
        query: Mapping[str, str] | None = None,
        **options: Any,
    ) -> tuple[int, Obj]:
        for _ in range(2):
            try:
                path = resource.path(namespace, name, subresource)
                code, reply = self.transport.send(method, path, query=query, **options)
                return code, json.loads(reply)
            except ApiError as error:
                if not is_missing_route(error):
                    raise
            # The kind's CRD has been deleted, or created again with another scope.
            self.discovery.refresh()
            resource = self.resource(resource.kind, resource.api_version)
        raise UnknownKind(f"The cluster does not serve {resource.kind} at {path}. Has its CRD been deleted?")
