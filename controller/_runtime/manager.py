"""Holds the informers, loops and webhooks that the features ask for, and starts and stops them together."""

import threading
import time
from collections.abc import Mapping

from kubeproof._formats.objects import Obj
from kubeproof.cluster._client import Api
from kubeproof.controller._model.kinds import NAMESPACE, Kind
from kubeproof.controller._model.meta import Key, name_of
from kubeproof.controller._runtime.events import Events
from kubeproof.controller._runtime.informer import Informer
from kubeproof.controller._runtime.loop import Loop, Reconcile
from kubeproof.controller._runtime.webhooks import Webhooks

_GRACE = 0.25
_STOP_CHECK = 0.05


class Manager:
    """With a selector, it acts only in the namespaces, and on the cluster-scoped objects, that have those labels."""

    def __init__(self, api: Api, *, selector: Mapping[str, str]) -> None:
        self.api = api
        self.events = Events(api)
        self.webhooks = Webhooks(self._admits_in)
        self._selector = selector
        self._informers: dict[Kind, Informer] = {}
        self._loops: list[Loop] = []
        self._started: list[Informer] = []
        if selector:
            self.informer(NAMESPACE).listen(self._on_namespace)

    def informer(self, kind: Kind) -> Informer:
        """The one informer of a kind, which all features share."""
        if kind not in self._informers:
            self._informers[kind] = Informer(self.api, kind, self._selector)
        return self._informers[kind]

    def loop(self, name: str, reconcile: Reconcile, *, workers: int = 2, max_backoff: float = 15.0) -> Loop:
        loop = Loop(name, reconcile, in_scope=self._in_scope, workers=workers, max_backoff=max_backoff)
        self._loops.append(loop)
        return loop

    def start(self, stop: threading.Event) -> bool:
        """Fill the caches, then start the workers. Gives up, with False, if `stop` is set first."""
        for informer in self._informers.values():
            informer.start()
            self._started.append(informer)
        for informer in self._started:
            while not informer.synced.wait(_STOP_CHECK):
                if stop.is_set():
                    return False
        self.events.start()
        for loop in self._loops:
            loop.start()
        return True

    def stop(self) -> None:
        """Give running reconciles a moment to finish. It is safe to stop after any write."""
        deadline = time.monotonic() + _GRACE
        for loop in self._loops:
            loop.stop()
        for loop in self._loops:
            loop.join(deadline)
        self.events.stop(deadline)
        # Each waits for its thread, which may be stuck in a request, so none may wait for another.
        stoppers = [threading.Thread(target=informer.stop, daemon=True) for informer in self._started]
        for stopper in stoppers:
            stopper.start()
        for stopper in stoppers:
            stopper.join(max(0, deadline - time.monotonic()))

    def _in_scope(self, namespace: str) -> bool:
        return not (self._selector and namespace) or self.informer(NAMESPACE).named(namespace) is not None

    def _admits_in(self, namespace: str) -> bool:
        # A webhook is asked only once, so it cannot wait for a new namespace to reach the cache.
        return self._in_scope(namespace) or self.informer(NAMESPACE).fetch(Key(namespace)) is not None

    def _on_namespace(self, before: Obj | None, after: Obj | None) -> None:
        if after and not before:
            for loop in self._loops:
                loop.revisit(name_of(after))
