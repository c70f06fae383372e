"""A control loop: changes become keys, and workers reconcile each key with what is true by then."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from typing import TypeAlias

from kubeproof._formats.objects import Obj
from kubeproof.cluster._client import REQUEST_ERRORS, ApiError
from kubeproof.controller._model.meta import Key, key_of
from kubeproof.controller._runtime import metrics
from kubeproof.controller._runtime.informer import Informer
from kubeproof.controller._runtime.work_queue import WorkQueue

log = logging.getLogger(__name__)

#: Brings one key's objects closer to what they should be. It may return the seconds after which to look again.
Reconcile: TypeAlias = Callable[[Key], float | None]
Keys: TypeAlias = Callable[[Obj], Iterable[Key]]

_STALE = ("Conflict", "AlreadyExists", "NotFound")


class Retry(Exception):
    """The reconciler has said what is wrong, and wants to try again after the usual backoff."""


class Loop:
    def __init__(
        self, name: str, reconcile: Reconcile, *, in_scope: Callable[[str], bool], workers: int, max_backoff: float
    ) -> None:
        self._name, self._reconcile, self._in_scope = name, reconcile, in_scope
        self._queue = WorkQueue(max_backoff=max_backoff)
        self._watches: list[tuple[Informer, Keys]] = []
        self._workers = [threading.Thread(target=self._work, name=name, daemon=True) for _ in range(workers)]
        metrics.QUEUE_DEPTH.labels(name).set_function(self._queue.__len__)

    def watch(self, informer: Informer, keys: Keys = lambda obj: [key_of(obj)]) -> None:
        """When an object changes, reconcile the keys that it concerned before and those that it concerns now."""
        self._watches.append((informer, keys))

        def on_change(before: Obj | None, after: Obj | None) -> None:
            for obj in filter(None, (after, before)):
                self.add(keys(obj))

        informer.listen(on_change)

    def add(self, keys: Iterable[Key]) -> None:
        for key in keys:
            self._queue.add(key)

    def revisit(self, namespace: str) -> None:
        for informer, keys in self._watches:
            for obj in informer.in_namespace.objects(namespace):
                self.add(keys(obj))

    def start(self) -> None:
        for worker in self._workers:
            worker.start()

    def stop(self) -> None:
        self._queue.close()

    def join(self, deadline: float) -> None:
        for worker in filter(threading.Thread.is_alive, self._workers):
            worker.join(max(0, deadline - time.monotonic()))

    def _work(self) -> None:
        while key := self._queue.take():
            with metrics.RECONCILE_SECONDS.labels(self._name).time():
                result = self._attempt(key)
            metrics.RECONCILES.labels(self._name, result).inc()
            self._queue.done(key, failed=result != "success")

    def _attempt(self, key: Key) -> str:
        try:
            if self._in_scope(key.namespace) and (delay := self._reconcile(key)) is not None:
                self._queue.add_after(key, delay)
        except Retry:
            return "retry"
        except REQUEST_ERRORS as error:
            # Routine: the cache was behind. The whole decision is made afresh, never just the write repeated.
            if isinstance(error, ApiError) and error.reason in _STALE:
                return "conflict"
            log.warning("%s %s will be tried again: %s", self._name, key, error)
            return "error"
        except Exception:
            log.exception("%s %s will be tried again", self._name, key)
            return "error"
        return "success"
