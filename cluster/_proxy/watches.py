"""The open watches, and what can be done to them. Everything here runs on the proxy's event loop."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal

from kubeproof._formats.objects import dig
from kubeproof.cluster._proxy.exchange import Exchange, failure, parse_json

_GONE = failure(410, "Expired", "too old resource version (kubeproof injected this fault)")
EXPIRED = json.dumps({"type": "ERROR", "object": _GONE}).encode() + b"\n"

# What becomes of the events that were held.
Release = Literal["deliver", "deliver-latest", "expire"]

# A watch with a selector may never carry the event.
_EVENT_DEADLINE = 0.1
_EVENT_POLL = 0.001
_TIME_TO_READ = 0.005


@dataclass(frozen=True, eq=False)
class Hold:
    """Keeps the events of a kind, or with None those of all kinds, from the client."""

    kind: str | None
    group: str | None = None

    def covers(self, request: Exchange) -> bool:
        return self.kind in (None, request.kind) and self.group in (None, request.group)


class WatchRelay:
    """Passes one watch's events on, each as soon as it is whole, unless they are held."""

    def __init__(self, exchange: Exchange, watches: "Watches") -> None:
        self.exchange = exchange
        self._watches = watches
        self._events: list[bytes] = []
        self._last_sent = b""
        self._drained = False
        # The initial events of a streaming list are a list, and lists are never held.
        self._is_listing = "list" in exchange.verbs
        self._initial_events: list[bytes] = []
        self._last_event: bytes | None = None
        self.wakeup = asyncio.Event()

    @property
    def version(self) -> str | None:
        """The version that the client would resume from."""
        seen: str | None = dig(parse_json(self._last_sent), "object", "metadata", "resourceVersion")
        return seen or self.exchange.query.get("resourceVersion")

    async def fill(self, chunks: AsyncIterator[bytes]) -> None:
        pending = b""
        try:
            async for chunk in chunks:
                *lines, pending = (pending + chunk).split(b"\n")
                for line in lines:
                    (self._initial_events if self._is_listing else self._events).append(line + b"\n")
                    self._is_listing = self._is_listing and not _ends_initial_events(line)
                self.wakeup.set()
        finally:
            self._drained = True
            self.wakeup.set()

    async def output(self) -> AsyncIterator[bytes]:
        while self._last_event is None:
            held = self._watches.holds_back(self.exchange)
            if self._initial_events:
                events, self._initial_events, self._last_sent = self._initial_events, [], self._initial_events[-1]
                yield b"".join(events)
            elif self._events and not held:
                events, self._events, self._last_sent = self._events, [], self._events[-1]
                yield b"".join(events)
            elif self._drained and not self._events:
                return
            else:
                await self.wakeup.wait()
                self.wakeup.clear()
        yield self._last_event

    def drop_overtaken(self) -> None:
        """Of the events that wait, leave out each change to an object that has a later one."""
        events = [parse_json(line) for line in self._events]
        uids = [dig(event, "object", "metadata", "uid") for event in events]
        self._events = [
            line
            for index, line in enumerate(self._events)
            if dig(events[index], "type") != "MODIFIED" or uids[index] not in uids[index + 1 :]
        ]

    def end(self, last_event: bytes) -> None:
        self._last_event = last_event
        self.wakeup.set()


class Watches:
    def __init__(self) -> None:
        self.relays: set[WatchRelay] = set()
        self._holds: set[Hold] = set()
        self._expired: defaultdict[tuple[str, str], set[str | None]] = defaultdict(set)

    def holds_back(self, request: Exchange) -> bool:
        return any(hold.covers(request) for hold in self._holds)

    def hold(self, hold: Hold) -> None:
        self._holds.add(hold)

    def release(self, hold: Hold, then: Release) -> None:
        if then == "expire":
            self._expire(hold.kind)
        self._holds.discard(hold)
        for relay in [relay for relay in self.relays if hold.covers(relay.exchange)]:
            if then == "deliver-latest":
                relay.drop_overtaken()
            relay.wakeup.set()

    async def await_event(self, write: Exchange) -> None:
        """Wait until the client has had the event of its own write, if it is to have one."""
        version = int(dig(write.reply, "metadata", "resourceVersion") or 0)
        relays = [relay for relay in self._of(write.kind) if relay.exchange.namespace in (None, write.namespace)]
        relays = [relay for relay in relays if relay.exchange.group == write.group]
        if version and relays and not self.holds_back(write):
            deadline = time.monotonic() + _EVENT_DEADLINE
            while any(int(relay.version or 0) < version for relay in relays) and time.monotonic() < deadline:
                await asyncio.sleep(_EVENT_POLL)
            await asyncio.sleep(_TIME_TO_READ)

    def cut(self, kind: str | None) -> None:
        for relay in self._take(kind):
            relay.end(b"")

    def resumes_expired(self, watch: Exchange) -> bool:
        """The server still has the versions that we called gone, so a client that ignores the 410 gets it again."""
        version = watch.query.get("resourceVersion") or "0"
        afresh = version == "0" or "list" in watch.verbs
        if afresh:
            self._expired.pop(_scope(watch), None)
        return not afresh and version in self._expired[_scope(watch)]

    def note_list(self, listing: Exchange, reply: bytes) -> None:
        """If nothing has changed, a list gives the expired version again, which makes it good again."""
        if expired := self._expired.get(_scope(listing)):
            expired.discard(dig(parse_json(reply), "metadata", "resourceVersion"))

    def _expire(self, kind: str | None) -> None:
        for relay in self._take(kind):
            self._expired[_scope(relay.exchange)].add(relay.version)
            relay.end(EXPIRED)

    def _of(self, kind: str | None) -> set[WatchRelay]:
        return {relay for relay in self.relays if kind in (None, relay.exchange.kind)}

    def _take(self, kind: str | None) -> set[WatchRelay]:
        chosen = self._of(kind)
        self.relays -= chosen
        return chosen


def _ends_initial_events(line: bytes) -> bool:
    return b"BOOKMARK" in line and dig(parse_json(line), "type") == "BOOKMARK"


def _scope(exchange: Exchange) -> tuple[str, str]:
    return exchange.group, exchange.resource
