"""The open watches, and what can be done to them. Everything here runs on the proxy's event loop."""

import asyncio
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from kubeproof._formats.objects import dig
from kubeproof.cluster._proxy.exchange import Exchange, failure, parse_json

_GONE = failure(410, "Expired", "too old resource version (kubeproof injected this fault)")
EXPIRED = json.dumps({"type": "ERROR", "object": _GONE}).encode() + b"\n"


@dataclass(frozen=True, eq=False)
class Hold:
    """Keeps the events of a kind, or with None those of all kinds, from the client."""

    kind: str | None


class Relay:
    """Passes one watch's events on, each as soon as it is whole, unless they are held."""

    def __init__(self, exchange: Exchange, watches: "Watches") -> None:
        self.exchange = exchange
        self._watches = watches
        self._events: list[bytes] = []
        self._last_sent = b""
        self._drained = False
        self._farewell: bytes | None = None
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
                self._events += [line + b"\n" for line in lines]
                self.wakeup.set()
        finally:
            self._drained = True
            self.wakeup.set()

    async def output(self) -> AsyncIterator[bytes]:
        while self._farewell is None:
            held = self._watches.holds_back(self.exchange.kind)
            if self._events and not held:
                events, self._events, self._last_sent = self._events, [], self._events[-1]
                yield b"".join(events)
            elif self._drained and not self._events:
                return
            else:
                await self.wakeup.wait()
                self.wakeup.clear()
        yield self._farewell

    def end(self, farewell: bytes) -> None:
        self._farewell = farewell
        self.wakeup.set()


class Watches:
    def __init__(self) -> None:
        self.relays: set[Relay] = set()
        self._holds: set[Hold] = set()
        self._expired: defaultdict[tuple[str, str], set[str | None]] = defaultdict(set)

    def kinds(self) -> set[str]:
        return {relay.exchange.kind for relay in self.relays}

    def holds_back(self, kind: str) -> bool:
        return any(hold.kind in (None, kind) for hold in self._holds)

    def hold(self, hold: Hold) -> None:
        self._holds.add(hold)

    def release(self, hold: Hold) -> None:
        self._holds.discard(hold)
        for relay in self.relays:
            relay.wakeup.set()

    def cut(self, kind: str | None) -> None:
        for relay in self._take(kind):
            relay.end(b"")

    def expire(self, kind: str | None) -> None:
        for relay in self._take(kind):
            self._expired[_scope(relay.exchange)].add(relay.version)
            relay.end(EXPIRED)

    def resumes_expired(self, watch: Exchange) -> bool:
        """The server still has the versions that we called gone, so a client that ignored the 410 would get by."""
        version = watch.query.get("resourceVersion") or "0"
        afresh = version == "0" or watch.query.get("sendInitialEvents") == "true"
        if afresh:
            self._expired.pop(_scope(watch), None)
        return not afresh and version in self._expired[_scope(watch)]

    def note_list(self, listing: Exchange, reply: bytes) -> None:
        """If nothing has changed, a list gives the expired version again, which makes it good again."""
        if expired := self._expired.get(_scope(listing)):
            expired.discard(dig(parse_json(reply), "metadata", "resourceVersion"))

    def _take(self, kind: str | None) -> Iterator[Relay]:
        chosen = {relay for relay in self.relays if kind in (None, relay.exchange.kind)}
        self.relays -= chosen
        return iter(chosen)


def _scope(exchange: Exchange) -> tuple[str, str]:
    return exchange.group, exchange.resource
