"""Applying an object on the server, or as `kubectl apply` does where the server cannot."""

import copy

from kubeproof._formats.objects import Obj, title_of
from kubeproof.cluster._client import Api, ApiError, ignoring

__tracebackhide__ = True

# Server-side apply answers so for a list that repeats or omits a key, such as an `env` name or a port, which every
# other verb accepts. It also does for an unknown or mistyped field, which other verbs explain with a 400.
_NOT_TYPED = "failed to create typed patch object"
_SHARED_MAPS = ("labels", "annotations")


class Applier:
    """Remembers what it has applied, as kubectl does in an annotation, to remove the fields that are later left out."""

    def __init__(self) -> None:
        self._last_applied: dict[tuple[str, str], Obj] = {}
        self._client_side: set[tuple[str, str]] = set()

    def apply(self, api: Api, obj: Obj) -> tuple[Obj, bool]:
        """Returns the object, and whether this call created it."""
        if not obj["metadata"].get("name"):
            return api.create(obj), True
        key = obj["apiVersion"], title_of(obj)
        # The server removes only the fields that came by server-side apply, so an object never goes back to that.
        result = None if key in self._client_side else _apply_on_server(api, obj)
        if result is None:
            result = _patch_or_create(api, obj, self._last_applied.get(key, {}))
            self._client_side.add(key)
        self._last_applied[key] = copy.deepcopy(obj)
        return result


def _apply_on_server(api: Api, obj: Obj) -> tuple[Obj, bool] | None:
    try:
        return api.apply(obj)
    except ApiError as error:
        if error.status == 500 and _NOT_TYPED in error.message:
            return None
        raise


def _patch_or_create(api: Api, obj: Obj, previous: Obj) -> tuple[Obj, bool]:
    address = api.resource_of(obj), obj["metadata"].get("namespace"), obj["metadata"]["name"]
    with ignoring("NotFound"):
        return api.patch(*address, _merge_patch(previous, obj)), False
    return api.create(obj), True


def _merge_patch(previous: Obj, wanted: Obj) -> Obj:
    # Others add labels and annotations too, so those are removed one by one.
    patch: Obj = dict.fromkeys(previous)
    patch |= {key: dict.fromkeys(previous[key]) for key in _SHARED_MAPS if isinstance(previous.get(key), dict)}
    for key, value in wanted.items():
        are_mappings = isinstance(value, dict) and isinstance(previous.get(key), dict)
        patch[key] = _merge_patch(previous[key], value) if are_mappings else value
    return patch
