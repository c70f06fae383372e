"""The control loop that each simulation runs in."""

import heapq
import logging
import threading
import time
from collections.abc import Callable
from typing import Self

from kubeproof._formats.objects import Obj, title_of
from kubeproof.cluster._client import REQUEST_ERRORS, Api, Listing, Query, Reflector, ignoring

_RETRY_DELAY = 1.0
_STOP_WAIT = 1.0
_log = logging.getLogger(__name__)


class Reconciler:
    """Calls `reconcile` with the newest version of each object that changes, one at a time.

    `reconcile` may return the seconds after which it wants the object again, and a failed request is tried again.
    `on_delete` gets the UID of each object that has gone, from the same thread.
    """

    def __init__(
        self,
        api: Api,
        query: Query,
        reconcile: Callable[[Obj], float | None],
        *,
        on_delete: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._reconcile, self._on_delete = reconcile, on_delete
        self._objects: dict[str, Obj] = {}
        self._queue: dict[str, None] = {}  # an ordered set of UIDs
        self._timers: list[tuple[float, str]] = []  # a heap
        self._due: dict[str, float] = {}  # the one timer of each UID that still counts
        self._changed = threading.Condition()
        self._is_stopped = False
        self._reflector = Reflector(api, query, on_list=self._on_list, on_event=self._on_event)
        self._worker = threading.Thread(target=self._work, name=f"simulate {query.resource.plural}", daemon=True)

    def __enter__(self) -> Self:
        self._worker.start()
        self._reflector.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify()
        self._reflector.stop()
        self._worker.join(_STOP_WAIT)

    def objects(self) -> list[Obj]:
        with self._changed:
            return list(self._objects.values())

    def requeue_all(self) -> None:
        with self._changed:
            self._queue |= dict.fromkeys(self._objects)
            self._changed.notify()

    def _on_list(self, listing: Listing) -> None:
        with self._changed:
            self.requeue_all()  # so that those which are no longer there count as deleted
            self._objects = {obj["metadata"]["uid"]: obj for obj in listing.items}
            self.requeue_all()

    def _on_event(self, event_type: str, obj: Obj) -> None:
        uid = obj["metadata"]["uid"]
        with self._changed:
            if event_type == "DELETED":
                self._objects.pop(uid, None)
            else:
                self._objects[uid] = obj
            self._queue[uid] = None
            self._changed.notify()

    def _work(self) -> None:
        while uid := self._next():
            self._due.pop(uid, None)
            if (obj := self._objects.get(uid)) is None:
                self._on_delete(uid)
            elif (delay := self._try(obj)) is not None:
                self._due[uid] = time.monotonic() + delay
                heapq.heappush(self._timers, (self._due[uid], uid))

    def _next(self) -> str | None:
        with self._changed:
            while not self._is_stopped:
                while self._timers and self._timers[0][0] <= time.monotonic():
                    due, uid = heapq.heappop(self._timers)
                    if self._due.get(uid) == due:
                        self._queue[uid] = None
                if self._queue:
                    uid = next(iter(self._queue))
                    del self._queue[uid]
                    return uid
                self._changed.wait(self._timers[0][0] - time.monotonic() if self._timers else None)
        return None

    def _try(self, obj: Obj) -> float | None:
        try:
            # After either, an event with the newer state is on its way.
            with ignoring("NotFound", "Conflict"):
                return self._reconcile(obj)
        except REQUEST_ERRORS as error:
            if not self._is_stopped:
                _log.warning("The simulation could not update %s: %s", title_of(obj), error)
            return _RETRY_DELAY
        except Exception:  # one odd object must not stop the simulation of all others
            _log.exception("The simulation failed on %s", title_of(obj))
        return None
