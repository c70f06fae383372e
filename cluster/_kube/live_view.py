"""A live view of some objects, version by version: what the waits of `kubeproof.matchers` watch."""

import bisect
import queue
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from kubeproof._formats.objects import Obj
from kubeproof.cluster._client import REQUEST_ERRORS, Api, Listing, Query, Reflector, UnknownKind

__tracebackhide__ = True

# A server writes the versions that a new watch has missed right after its headers. So once it has been silent for
# several times as long as it took to answer a list, it has no more.
_LEAST_SILENCE = 0.02
_SILENCE_PER_ROUND_TRIP = 4

_Key = tuple[str, str]


@dataclass(frozen=True)
class Change:
    at: float
    before: Obj | None = None
    after: Obj | None = None


@dataclass(frozen=True)
class _Event:
    type: str
    obj: Obj


@dataclass(frozen=True)
class _Bookmark:
    """The server soon forgets old versions, so a view of quiet objects needs these to be able to resume."""

    version: str


class _Connected:
    """A watch has opened."""


_Notification = Listing | _Event | _Bookmark | _Connected | Exception


def _key(obj: Obj) -> _Key:
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


class _Members:
    """The selected objects, kept in order of their names without sorting again at each change."""

    def __init__(self) -> None:
        self._keys: list[_Key] = []
        self.objects: list[Obj] = []

    def put(self, key: _Key, obj: Obj | None) -> Obj | None:
        """Set or, with None, remove a member. Returns what was there."""
        start = bisect.bisect_left(self._keys, key)
        end = start + (self._keys[start : start + 1] == [key])
        before = self.objects[start] if end > start else None
        self._keys[start:end], self.objects[start:end] = ([], []) if obj is None else ([key], [obj])
        return before


class LiveView:
    """Lists at once, and watches from that version on as soon as a later one is asked for.

    `present` turns the members into the subject's value. Where listing is refused, `read` gives the value instead.
    """

    def __init__(
        self,
        api: Api,
        query: Query,
        *,
        where: Callable[[Obj], object],
        present: Callable[[list[Obj]], Any],
        read: Callable[[float], Any] | None = None,
        timeout: float,
    ) -> None:
        if "watch" not in query.resource.verbs:
            raise TypeError(f"{query.resource.kind} cannot be watched. Wait on a function, as in eventually(it.get).")
        self.gap: str | None = None
        self._api, self._query, self._timeout = api, query, timeout
        self._where, self._present, self._read = where, present, read
        self._members = _Members()
        self._versions: dict[_Key, str] = {}
        self._version: str | None = None
        self._list_failure: Exception | None = None
        self._watch_failure: Exception | None = None
        self._notifications: queue.SimpleQueue[tuple[float, _Notification]] = queue.SimpleQueue()
        self._reflector: Reflector | None = None
        try:
            self._take_listing(api.list(query, timeout=timeout))
        except REQUEST_ERRORS as error:
            self._list_failure = error
            self.gap = f"it could not be listed at the start: {error}"

    def current(self) -> Any:
        failure = self._list_failure or self._watch_failure
        if failure is None:
            return self._present(self._members.objects)
        # What the view holds may be out of date, so it must not be judged.
        if self._read is not None and getattr(failure, "status", None) is not None:
            return self._read(self._timeout)
        raise failure.with_traceback(None)

    def advance(self, timeout: float) -> Change | None:
        if self._reflector is None:
            self._follow()
        deadline = time.monotonic() + timeout
        while notification := self._next_notification(deadline):
            if change := self._take(*notification):
                return change
        return None

    def catch_up(self, timeout: float) -> Iterator[Change]:
        began = time.monotonic()
        try:
            present = self._api.list(self._query, timeout=timeout)
        except REQUEST_ERRORS as error:
            self.gap = self.gap or f"the server could not be asked for its latest state: {error}"
            return
        silence = min(max((time.monotonic() - began) * _SILENCE_PER_ROUND_TRIP, _LEAST_SILENCE), timeout / 2)
        self.close()
        while notification := self._next_notification(0):
            if change := self._take(*notification):
                yield change
        if not self._has_reached(present.version):
            yield from self._replay_until(present, silence, time.monotonic() + timeout)

    def passed_over(self) -> list[str]:
        """The objects that exist but that `where` turned down, which a failed wait names."""
        return sorted(name for _, name in self._versions.keys() - map(_key, self._members.objects))

    def close(self) -> None:
        if self._reflector is not None:
            self._reflector.stop()
            self._reflector = None

    def _replay_until(self, present: Listing, silence: float, deadline: float) -> Iterator[Change]:
        """A watch that says nothing may be stalled rather than idle, so ask a new one for what has been missed."""
        wanted = {_key(obj): obj["metadata"]["resourceVersion"] for obj in present.items}
        self._follow()
        connected = False
        while not self._has_reached(present.version):
            notification = self._next_notification(time.monotonic() + silence)
            if notification is None and connected and self._versions == wanted:
                return
            if notification is not None:
                # An expired version is refused only after the watch has opened.
                connected = isinstance(notification[1], _Connected) or (
                    connected and not isinstance(notification[1], Exception)
                )
                if change := self._take(*notification):
                    yield change
            if time.monotonic() > deadline:
                self.gap = (
                    self.gap or f"the watch did not catch up with the server ({self._watch_failure or 'stalled'})"
                )
                return

    def _has_reached(self, version: str) -> bool:
        return self._version is not None and int(self._version) >= int(version)

    def _follow(self) -> None:
        def post(notification: _Notification) -> None:
            self._notifications.put((time.monotonic(), notification))

        self._reflector = Reflector(
            self._api,
            self._query,
            since=self._version,
            on_list=post,
            on_event=lambda event_type, obj: post(_Event(event_type, obj)),
            on_connect=lambda: post(_Connected()),
            on_bookmark=lambda version: post(_Bookmark(version)),
            on_error=post,
        )
        self._reflector.start()

    def _next_notification(self, deadline: float) -> tuple[float, _Notification] | None:
        try:
            return self._notifications.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            return None

    def _take(self, at: float, notification: _Notification) -> Change | None:
        match notification:
            case _Event():
                return self._take_event(at, notification)
            case Listing():
                self.gap = self.gap or "the watch expired (410 Gone), and the state was read afresh"
                self._take_listing(notification)
                return Change(at)
            case _Bookmark():
                self._version = notification.version
                return None
            case _Connected():
                recovered, self._watch_failure = self._watch_failure, None
                return Change(at) if recovered else None
            case UnknownKind():
                raise notification
            case _:
                # An expired watch is repaired by the list that follows it.
                if getattr(notification, "status", None) != 410:
                    self._watch_failure = notification
                return None

    def _take_listing(self, listing: Listing) -> None:
        self._members = _Members()
        for obj in filter(self._where, listing.items):
            self._members.put(_key(obj), obj)
        self._versions = {_key(obj): obj["metadata"]["resourceVersion"] for obj in listing.items}
        self._version, self._list_failure, self._watch_failure = listing.version, None, None

    def _take_event(self, at: float, event: _Event) -> Change | None:
        key, exists = _key(event.obj), event.type != "DELETED"
        self._version = self._versions[key] = event.obj["metadata"]["resourceVersion"]
        if not exists:
            del self._versions[key]
        after = event.obj if exists and self._where(event.obj) else None
        before = self._members.put(key, after)
        return Change(at, before, after) if before or after else None
