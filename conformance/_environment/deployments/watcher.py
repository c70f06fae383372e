"""Calling a function again whenever objects that it depends on have changed."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack

from kubeproof._formats.objects import Obj
from kubeproof.cluster._internal import REQUEST_ERRORS, Api, Listing, Query, Reflector

_RETRY_PAUSE = 0.5
_log = logging.getLogger(__name__)


class Watcher:
    """Calls `update` from a thread of its own, and again after a failed request."""

    def __init__(self, api: Api, update: Callable[[], object]) -> None:
        self._api, self._update = api, update
        self._is_due, self._is_closed = threading.Event(), threading.Event()
        self._reflectors = ExitStack()
        self._thread = threading.Thread(target=self._run, name="deployment watcher", daemon=True)
        self._thread.start()

    def watch(self, query: Query, matters: Callable[[Obj], object] = bool) -> None:
        """`matters` sees each version of each object, and its last one again when the object is deleted."""

        def on_list(listing: Listing) -> None:
            for obj in listing.items:
                matters(obj)
            self._is_due.set()

        def on_event(_: str, obj: Obj) -> None:
            if matters(obj):
                self._is_due.set()

        reflector = Reflector(self._api, query, on_list=on_list, on_event=on_event)
        reflector.start()
        self._reflectors.callback(reflector.stop)

    def close(self) -> None:
        self._is_closed.set()
        self._is_due.set()
        self._reflectors.close()
        self._thread.join()

    def _run(self) -> None:
        while self._is_due.wait() and not self._is_closed.is_set():
            self._is_due.clear()
            try:
                self._update()
            except REQUEST_ERRORS:
                self._is_closed.wait(_RETRY_PAUSE)
                self._is_due.set()
            except (OSError, ValueError, LookupError) as error:
                _log.warning("kubeproof could not update a Deployment's volumes or Services: %s", error)
