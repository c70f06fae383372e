"""List, then watch, for as long as asked."""

import json
import threading
from collections.abc import Callable

from kubeproof._formats.objects import Obj
from kubeproof.cluster._client.api import Api, Listing
from kubeproof.cluster._client.errors import REQUEST_ERRORS, ApiError, UnknownKind, status_error
from kubeproof.cluster._client.query import Query
from kubeproof.cluster._client.transport import Stream

_WATCH_SECONDS = 240
_SILENCE = _WATCH_SECONDS + 15.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0
_STOP_WAIT = 1.0
# Our resourceVersion has expired, or the URL is gone. Only a new list can tell what is there now.
_RELIST_CODES = (404, 410)


def _ignore(*_: object) -> None:
    pass


class Reflector:
    """Reports every version of what a query selects, in order, from a thread of its own.

    `on_list` gets the whole state: first, unless `since` gives a version to start after, and again whenever our
    version has expired. `on_event` gets "ADDED", "MODIFIED" or "DELETED" with the object. `on_connect` is called when
    a watch opens, `on_bookmark` with a version up to which nothing else has happened, and `on_error` with each failure;
    the reflector pauses and tries again.
    """

    def __init__(
        self,
        api: Api,
        query: Query,
        *,
        on_list: Callable[[Listing], None],
        on_event: Callable[[str, Obj], None],
        on_connect: Callable[[], None] = _ignore,
        on_bookmark: Callable[[str], None] = _ignore,
        on_error: Callable[[Exception], None] = _ignore,
        since: str | None = None,
    ) -> None:
        self.version = since
        self._api, self._query = api, query
        self._on_list, self._on_event, self._on_error = on_list, on_event, on_error
        self._on_connect, self._on_bookmark = on_connect, on_bookmark
        self._stream: Stream | None = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"watch {query.resource.plural}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if stream := self._stream:
            stream.interrupt()
        self._thread.join(_STOP_WAIT)

    def _run(self) -> None:
        pause = _FIRST_PAUSE
        while not self._stopped.is_set():
            try:
                self._watch(self.version or self._list())
                pause = _FIRST_PAUSE
            except (*REQUEST_ERRORS, UnknownKind) as error:
                if self._stopped.is_set():
                    return
                if isinstance(error, ApiError) and error.status in _RELIST_CODES:
                    self.version = None
                self._on_error(error)
                pause = min(pause * 2, _LONGEST_PAUSE)
            self._stopped.wait(pause)

    def _list(self) -> str:
        listing = self._api.list(self._query)
        self.version = listing.version
        self._on_list(listing)
        return listing.version

    def _watch(self, since: str) -> None:
        options = {
            "watch": "true",
            "resourceVersion": since,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(_WATCH_SECONDS),
        }
        path = self._query.resource.path(self._query.namespace)
        stream = self._stream = self._api.transport.stream(path, self._query.parameters | options, silence=_SILENCE)
        if self._stopped.is_set():
            stream.interrupt()
        else:
            self._on_connect()
        for line in stream.lines():
            if self._stopped.is_set():
                return
            event = json.loads(line)
            if event["type"] == "ERROR":
                raise status_error(event["object"])
            version = self.version = event["object"]["metadata"]["resourceVersion"]
            if event["type"] == "BOOKMARK":
                self._on_bookmark(version)
            else:
                self._on_event(event["type"], event["object"])
