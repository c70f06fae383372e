"""One kind: its cache, the watch that feeds it, and the requests that bypass the cache."""

import logging
import threading
from collections.abc import Mapping

from kubeproof._formats.objects import Obj, timestamp, title_of
from kubeproof.cluster._client import Api, Listing, Query, Reflector, ignoring, label_selector
from kubeproof.controller._model.kinds import Kind
from kubeproof.controller._model.meta import Key, key_of, labels_of, namespace_of, uid_of
from kubeproof.controller._model.selectors import has_labels
from kubeproof.controller._runtime import metrics
from kubeproof.controller._runtime.patches import merge_patch
from kubeproof.controller._runtime.store import Store

log = logging.getLogger(__name__)


class Informer(Store):
    def __init__(self, api: Api, kind: Kind, selector: Mapping[str, str]) -> None:
        super().__init__()
        self.resource = api.resource(kind.name, kind.api_version)
        self.synced = threading.Event()
        self.in_namespace = self.index(lambda obj: [namespace_of(obj)])
        self._api = api
        self._labels = {} if kind.shared or self.resource.namespaced else selector
        self._query = Query(self.resource, labels=label_selector(self._labels))
        self._reflector = Reflector(
            api, self._query, on_list=self._on_list, on_event=self.take_event, on_error=self._on_error
        )

    def start(self) -> None:
        self._reflector.start()

    def stop(self) -> None:
        self._reflector.stop()

    def fetch(self, key: Key) -> Obj | None:
        """Read from the server, not the cache. Use this before any step that cannot be undone."""
        with ignoring("NotFound"):
            obj = self._api.get(self.resource, key.namespace, key.name)
            if has_labels(labels_of(obj), self._labels):
                self.take_reply(obj)
                return obj
        return None

    def fetch_all(self) -> list[Obj]:
        return self._api.list(self._query).items

    def create(self, obj: Obj) -> Obj:
        identity = {"apiVersion": self.resource.api_version, "kind": self.resource.kind}
        labels = labels_of(obj) | dict(self._labels)
        created = self._api.create(obj | identity | {"metadata": obj["metadata"] | {"labels": labels}})
        self._note("create", created)
        self.take_reply(created)
        return created

    def update(self, before: Obj, after: Obj) -> Obj:
        """Write what differs, the status first; if nothing does, write nothing.

        If the server has moved on from `before`, it answers Conflict: no decision on a stale object ever lands.
        """
        patch = merge_patch(before, after)
        current = before
        if status := patch.pop("status", None):
            current = self._patch(current, {"status": _stamped(status)}, "status")
        if patch:
            current = self._patch(current, patch, None)
        return current

    def delete(self, obj: Obj) -> None:
        """Delete by UID, so that a newer object of the same name is left alone."""
        key = key_of(obj)
        with ignoring("NotFound"):
            self._api.delete(self.resource, key.namespace, key.name, uid=uid_of(obj))
            self._note("delete", obj)

    def _patch(self, obj: Obj, patch: Obj, subresource: str | None) -> Obj:
        key = key_of(obj)
        metadata = patch.get("metadata", {}) | {"resourceVersion": obj["metadata"]["resourceVersion"]}
        body = patch | {"metadata": metadata}
        patched = self._api.patch(self.resource, key.namespace, key.name, body, subresource=subresource)
        self._note("patch", obj, *(f"{part}.{field}" for part in patch for field in patch[part]))
        self.take_reply(patched)
        return patched

    def _note(self, verb: str, obj: Obj, *fields: str) -> None:
        metrics.WRITES.labels(self.resource.kind, verb).inc()
        log.info("%s", " ".join([verb, title_of(obj), *fields]))

    def _on_list(self, listing: Listing) -> None:
        metrics.LISTS.labels(self.resource.kind).inc()
        self.take_list(listing.items, int(listing.version))
        self.synced.set()

    def _on_error(self, error: Exception) -> None:
        log.warning("Cannot watch %s, and will try again: %s", self.resource.plural, error)


def _stamped(status: Obj) -> Obj:
    """Fill in the times of transitions, which decisions leave as None."""

    def stamp(entry: Obj) -> Obj:
        return entry if entry.get("lastTransitionTime", True) else entry | {"lastTransitionTime": timestamp()}

    return {field: list(map(stamp, value)) if isinstance(value, list) else value for field, value in status.items()}
