"""Making garbage collection work at once for new CRDs."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from kubeproof._formats.objects import Obj, is_true
from kubeproof.cluster._client import REQUEST_ERRORS, Api, Listing, Query, Reflector
from kubeproof.cluster._crds import is_discoverable, served_versions

# CRDs come in batches, and one restart serves a whole batch.
_BATCH_WINDOW = 0.15


class GarbageCollectorRestarter:
    """Restarts the controller manager for new CRDs and versions, which its garbage collector would notice only after
    up to 30 s. It would never collect the children of an owner that went in that time, under a version that it lacked.
    """

    def __init__(self, api: Api, restart_controller_manager: Callable[[], None]) -> None:
        self._api, self._restart = api, restart_controller_manager
        self._seen: dict[str, list[str]] = {}
        self._new: dict[str, Obj] = {}
        self._arrived, self._stopped = threading.Event(), threading.Event()
        crds = Query(api.resource("CustomResourceDefinition", "apiextensions.k8s.io/v1"))
        self._reflector = Reflector(api, crds, on_list=self._on_list, on_event=self._on_event)
        self._restarter = threading.Thread(target=self._restart_for_each_batch, name="new kinds", daemon=True)

    def __enter__(self) -> Self:
        self._reflector.start()
        self._restarter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._reflector.stop()
        self._stopped.set()
        self._arrived.set()
        self._restarter.join()

    def _on_list(self, listing: Listing) -> None:
        self._new.clear()
        self._seen.clear()
        for crd in listing.items:
            self._on_event("ADDED", crd)

    def _on_event(self, event_type: str, crd: Obj) -> None:
        uid = crd["metadata"]["uid"]
        if event_type == "DELETED":
            self._new.pop(uid, None)
        elif is_true(crd, "Established") and self._seen.get(uid) != served_versions(crd):
            self._seen[uid] = served_versions(crd)
            self._new[uid] = crd
            self._arrived.set()

    def _restart_for_each_batch(self) -> None:
        while self._arrived.wait():
            self._arrived.clear()
            if self._stopped.wait(_BATCH_WINDOW):
                return
            batch = dict(self._new)
            if self._arrived.is_set() or not self._are_discoverable(batch):
                self._arrived.set()
            elif batch:
                for uid in batch:
                    self._new.pop(uid, None)
                self._restart()

    def _are_discoverable(self, batch: dict[str, Obj]) -> bool:
        with suppress(*REQUEST_ERRORS):
            self._api.discovery.refresh()
            return all(is_discoverable(self._api, crd) for crd in batch.values())
        return False
