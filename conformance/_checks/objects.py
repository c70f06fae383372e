"""What the checks themselves do to objects, as the cluster's administrator."""

import secrets

from kubeproof._formats.objects import Obj, dig, holding_finalizers
from kubeproof.cluster import ApiError
from kubeproof.cluster._internal import Api, Resource, ignoring
from kubeproof.conformance._checks.specimen import Key

_LONG_AGO = "2000-01-01T00:00:00.000000Z"


class Objects:
    def __init__(self, api: Api) -> None:
        self.api = api

    def get(self, key: Key) -> Obj | None:
        with ignoring("NotFound"):
            return self.api.get(*self._address(key))
        return None

    def patch(self, key: Key, patch: Obj) -> Obj:
        return self.api.patch(*self._address(key), patch)

    def delete(self, key: Key, uid: str) -> None:
        with ignoring("NotFound", "Conflict"):
            self.api.delete(*self._address(key), uid=uid)

    def destroy(self, key: Key, uid: str) -> None:
        """Delete, and take off the finalizers."""
        with ignoring("NotFound", "Conflict", "Invalid"):
            if dig(self.api.delete(*self._address(key), uid=uid), "metadata", "finalizers"):
                self.patch(key, {"metadata": {"uid": uid, "finalizers": None}})

    def nudge(self, key: Key) -> None:
        """Give an object a new version and nothing else, by adding a field manager that manages no real field."""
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

    def release(self, lease: Key) -> None:
        """Spare a controller's successor the wait for its Lease to run out."""
        with ignoring("NotFound"):
            self.patch(lease, {"spec": {"holderIdentity": "", "renewTime": _LONG_AGO}})

    def _address(self, key: Key) -> tuple[Resource, str | None, str]:
        return self.api.resource(key.kind, key.api_version), key.namespace, key.name


def is_as_good_as_gone(obj: Obj) -> bool:
    return bool(dig(obj, "metadata", "deletionTimestamp")) and not holding_finalizers(obj)
