"""What the checks themselves do to objects, as the cluster's administrator."""

import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster import ApiError
from kubeproof.cluster._internal import Api, Query, Resource, ignoring, pulling_only
from kubeproof.conformance._checks.keys import GroupKind, Key
from kubeproof.conformance._checks.sample import SERVER_SET

_CRD = GroupKind("apiextensions.k8s.io", "CustomResourceDefinition")
_WORTH_A_LIST = 3


class Objects:
    def __init__(self, api: Api) -> None:
        self._api = api

    def get(self, key: Key) -> Obj | None:
        with ignoring("NotFound"):
            return self._api.get(*self._address(key))
        return None

    def get_all(self, keys: Iterable[Key], *, small_namespace: str | None) -> dict[Key, Obj]:
        """Those that exist, in order. In a namespace that has little else, one list takes the place of many gets."""
        keys = [*keys]
        counts = Counter((key.kind, key.api_version) for key in keys if key.namespace == small_namespace)
        kinds = [kind for kind, count in counts.items() if small_namespace and count >= _WORTH_A_LIST]
        listed = {Key.of(obj): obj for kind in kinds for obj in self.list(*kind, small_namespace)}

        def read(key: Key) -> Obj | None:
            is_listed = key.namespace == small_namespace and (key.kind, key.api_version) in kinds
            return listed.get(key) if is_listed else self.get(key)

        return {key: obj for key in keys if (obj := read(key))}

    def list(self, kind: GroupKind, api_version: str, namespace: str | None) -> Sequence[Obj]:
        return self._api.list(Query(self._api.resource(kind.name, api_version), namespace)).items

    def version(self) -> str:
        """The cluster's present resourceVersion."""
        return self._api.list(Query(self._api.resource("Namespace", "v1"), fields="metadata.name=default")).version

    def schema_of(self, obj: Obj) -> Obj:
        """That of its version in its CRD. A built-in kind gets an empty one."""
        group, _, version = obj["apiVersion"].rpartition("/")
        name = f"{self._api.resource_of(obj).plural}.{group}"
        crd = self.get(Key(_CRD, None, name, f"{_CRD.group}/v1")) if group else None
        versions = (it for it in dig(crd, "spec", "versions", default=[]) if it["name"] == version)
        return next((dig(it, "schema", "openAPIV3Schema", default={}) for it in versions), {})

    def patch(self, key: Key, patch: Obj, *, subresource: str | None = None, dry_run: bool = False) -> Obj:
        return self._api.patch(*self._address(key), patch, subresource=subresource, dry_run=dry_run)

    def add_finalizer(self, key: Key, name: str) -> None:
        while obj := self.get(key):
            finalizers = [*obj["metadata"].get("finalizers", []), name]
            with ignoring("Conflict"):
                self.patch(
                    key, {"metadata": {"finalizers": finalizers, "resourceVersion": obj["metadata"]["resourceVersion"]}}
                )
                return

    def delete(self, key: Key, uid: str) -> Obj | None:
        with ignoring("NotFound", "Conflict"):
            return self._api.delete(*self._address(key), uid=uid)
        return None

    def force_delete(self, key: Key, uid: str) -> None:
        """Delete, and take off the finalizers."""
        with ignoring("NotFound", "Conflict", "Invalid"):
            if dig(self._api.delete(*self._address(key), uid=uid), "metadata", "finalizers"):
                self.patch(key, {"metadata": {"uid": uid, "finalizers": None}})

    def restore(self, key: Key, obj: Obj | None, *, with_status: bool) -> None:
        """Make an object as it once was. With None, it did not exist."""
        while True:
            with ignoring("Conflict"):
                return self._restore(key, obj, self.get(key), with_status=with_status)

    def touch(self, key: Key) -> None:
        """Change only an object's resourceVersion, by adding a field manager that manages no real field."""
        while obj := self.get(key):
            mark = f"kubeproof-{secrets.token_hex(4)}"
            entry = {"manager": mark, "operation": "Update", "apiVersion": obj["apiVersion"], "fieldsType": "FieldsV1"}
            entry["fieldsV1"] = {"f:metadata": {"f:annotations": {f"f:{mark}": {}}}}
            managers = [*obj["metadata"].get("managedFields", []), entry]
            metadata = {"resourceVersion": obj["metadata"]["resourceVersion"], "managedFields": managers}
            try:
                self.patch(key, {"metadata": metadata})
            except ApiError as error:
                if error.reason == "Conflict":
                    continue
            return

    def pulling_only(self, images: Iterable[str]) -> AbstractContextManager[None]:
        return pulling_only(self._api, images)

    def has_status_subresource(self, key: Key) -> bool:
        """Whether the status is written apart from the rest, and so perhaps by Kubernetes."""
        return "status" in self._address(key)[0].subresources

    def _restore(self, key: Key, obj: Obj | None, current: Obj | None, *, with_status: bool) -> None:
        if obj is None:
            return self.force_delete(key, current["metadata"]["uid"]) if current else None

        def replacing(old: Obj) -> Obj:
            """The object, with the metadata that the server has set on `old`."""
            own = {name: value for name, value in obj["metadata"].items() if name not in SERVER_SET}
            return obj | {"metadata": own | {name: dig(old, "metadata", name) for name in ("uid", "resourceVersion")}}

        restored = self._api.replace(replacing(current)) if current else self._api.create(replacing({}))
        if (with_status or not current) and self.has_status_subresource(key):
            self._api.replace(replacing(restored), subresource="status")
        return None

    def _address(self, key: Key) -> tuple[Resource, str | None, str]:
        return self._api.resource(key.kind.name, key.api_version), key.namespace, key.name
