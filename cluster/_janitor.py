"""Emptying the namespaces of finished tests, many at a time.

Kubernetes asks twice about every kind for each deleted namespace, which costs more than most tests do, and would fall
ever further behind a quick suite. It begins only after 5 s. So we ask once about every kind for all of them, and leave
to it only those that do not come clean in that time.
"""

import json
import queue
import threading
from contextlib import suppress
from pathlib import Path

from kubeproof.cluster._client import REQUEST_ERRORS, Api, ApiError, Resource, UnknownKind, ignoring

_PAUSE = 1.5
_ROUNDS = 3
_NAMES_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"}
_CASCADE = {"propagationPolicy": "Background"}


class Janitor:
    def __init__(self, kubeconfig: Path) -> None:
        self._api = Api(kubeconfig)  # of its own, so that what a test knows of the kinds does not change under it
        self._arrivals: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._work, name="janitor", daemon=True)
        self._thread.start()

    def add(self, namespace: str) -> None:
        """Take on a namespace that has been deleted, and whose name will not be used again."""
        self._arrivals.put(namespace)

    def close(self) -> None:
        self._stopped.set()
        self._thread.join(_PAUSE)
        self._api.close()

    def _work(self) -> None:
        rounds: dict[str, int] = {}
        while not self._stopped.wait(_PAUSE):
            rounds |= {self._arrivals.get(): 0 for _ in range(self._arrivals.qsize())}
            done: set[str] = set()
            if rounds:
                with suppress(*REQUEST_ERRORS, UnknownKind):
                    done = self._go_round(rounds)
            rounds = {name: count + 1 for name, count in rounds.items() if name not in done and count + 1 < _ROUNDS}

    def _go_round(self, rounds: dict[str, int]) -> set[str]:
        """Delete what is in the namespaces, and let those go that were empty already."""
        # A namespace that was deleted a moment ago may still gain an object, from a request that was under way.
        empty = {name for name, count in rounds.items() if count}
        for resource in self._api.discovery.preferred():
            if self._stopped.is_set():
                return set()
            if resource.namespaced and {"list", "delete"} <= resource.verbs:
                for name in self._namespaces_with(resource) & rounds.keys():
                    empty.discard(name)
                    with suppress(ApiError):  # one namespace's refusal is not to hold up the rest
                        self._api.transport.send("DELETE", resource.path(name), body=_CASCADE, headers=_NAMES_ONLY)
        for name in empty:
            self._release(name)
        return empty

    def _namespaces_with(self, resource: Resource) -> set[str]:
        _, reply = self._api.transport.send("GET", resource.path(), headers=_NAMES_ONLY)
        return {item["metadata"]["namespace"] for item in json.loads(reply)["items"] or []}

    def _release(self, name: str) -> None:
        with ignoring("NotFound", "Conflict"):
            namespace = self._api.get(self._api.resource("Namespace", "v1"), None, name)
            if "deletionTimestamp" in namespace["metadata"]:
                others = [each for each in namespace["spec"].get("finalizers", []) if each != "kubernetes"]
                self._api.replace(namespace | {"spec": {"finalizers": others}}, subresource="finalize")
