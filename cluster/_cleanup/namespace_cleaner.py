"""Emptying the namespaces of finished tests, many at a time.

Kubernetes asks twice about every kind for each deleted namespace, which costs more than most tests do, and would fall
ever further behind a quick suite. It begins only after 5 s. So we ask once about every kind for all of them, and leave
to it only those that are not empty by then.
"""

import json
import queue
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from kubeproof._formats.objects import Obj
from kubeproof.cluster._client import REQUEST_ERRORS, Api, ApiError, Query, Resource, UnknownKind, ignoring

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_PAUSE = 1.0
# A namespace that was deleted a moment ago may still gain an object, from a request that was under way.
_GRACE = 0.25
_TRIES = 3
# With one request at a time, a quick suite deletes namespaces faster than they are emptied.
_WORKERS = 4
_NAMES_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"}
_CASCADE = {"propagationPolicy": "Background"}


class NamespaceCleaner:
    def __init__(self, kubeconfig: Path) -> None:
        self._api = Api(kubeconfig)  # of its own, so that what a test knows of the kinds does not change under it
        self._new_namespaces: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._work, name="namespace cleaner", daemon=True)
        self._thread.start()

    def add(self, namespace: str) -> None:
        """Queue a namespace that has been deleted, and whose name will not be used again."""
        self._new_namespaces.put(namespace)

    def close(self) -> None:
        self._stopped.set()
        self._thread.join(_PAUSE)
        self._api.close()

    def _work(self) -> None:
        tries: dict[str, int] = {}
        while not self._stopped.wait(_PAUSE):
            tries |= {self._new_namespaces.get(): 0 for _ in range(self._new_namespaces.qsize())}
            done: set[str] = set()
            if tries and not self._stopped.wait(_GRACE):
                with suppress(*REQUEST_ERRORS, UnknownKind, CancelledError):
                    done = self._empty(set(tries))
            tries = {name: count + 1 for name, count in tries.items() if name not in done and count + 1 < _TRIES}

    def _empty(self, names: set[str]) -> set[str]:
        """Delete what is in the namespaces, and finalize those that are then empty."""
        kinds = [it for it in self._api.discovery.preferred() if it.namespaced and {"list", "delete"} <= it.verbs]
        found = self._contents(kinds, names)
        self._each(self._delete_all, found)
        # Nothing can be added to a deleted namespace, so the other kinds need no second look.
        empty = names - {name for _, name in self._contents(list({kind for kind, _ in found}), names)}
        namespaces = self._api.list(Query(self._api.resource("Namespace", "v1"))).items
        self._each(self._finalize, [it for it in namespaces if it["metadata"]["name"] in empty])
        return empty

    def _each(self, action: Callable[[_Item], _Result], items: list[_Item]) -> list[_Result]:
        def unless_stopped(item: _Item) -> _Result:
            if self._stopped.is_set():
                raise CancelledError
            return action(item)

        with ThreadPoolExecutor(_WORKERS, "namespace cleaner") as workers:
            return list(workers.map(unless_stopped, items))

    def _contents(self, kinds: list[Resource], names: set[str]) -> list[tuple[Resource, str]]:
        holders = zip(kinds, self._each(self._namespaces_with, kinds), strict=True)
        return [(kind, name) for kind, namespaces in holders for name in namespaces & names]

    def _namespaces_with(self, kind: Resource) -> set[str]:
        _, reply = self._api.transport.send("GET", kind.path(), headers=_NAMES_ONLY)
        return {item["metadata"]["namespace"] for item in json.loads(reply)["items"] or []}

    def _delete_all(self, contents: tuple[Resource, str]) -> None:
        kind, name = contents
        with suppress(ApiError):  # a refusal in one namespace must not block the others
            self._api.transport.send("DELETE", kind.path(name), body=_CASCADE, headers=_NAMES_ONLY)

    def _finalize(self, namespace: Obj) -> None:
        if "deletionTimestamp" in namespace["metadata"]:
            others = [each for each in namespace["spec"].get("finalizers", []) if each != "kubernetes"]
            with ignoring("NotFound", "Conflict"):
                self._api.replace(namespace | {"spec": {"finalizers": others}}, subresource="finalize")
