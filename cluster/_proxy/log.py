"""The record of requests, and a view of it that waits can watch."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kubeproof._formats.objects import Obj
from kubeproof.cluster._proxy.exchange import Exchange
from kubeproof.cluster._proxy.request_filter import RequestFilter
from kubeproof.cluster._subjects import ListSubject


class Log:
    """Exchanges in the order of their replies. A watch is recorded when it opens."""

    def __init__(self) -> None:
        self._exchanges: list[Exchange] = []
        self._grown = threading.Condition()

    def __len__(self) -> int:
        return len(self._exchanges)

    def append(self, exchange: Exchange) -> None:
        with self._grown:
            self._exchanges.append(exchange)
            self._grown.notify_all()

    def since(self, position: int) -> list[Exchange]:
        return self._exchanges[position:]

    def wait_for(self, position: int, timeout: float) -> Exchange | None:
        with self._grown:
            arrived = self._grown.wait_for(lambda: len(self) > position, timeout)
        return self._exchanges[position] if arrived else None


class Requests(ListSubject):
    """The chosen requests, as a live list of dicts."""

    def __init__(self, log: Log, request_filter: RequestFilter, since: float) -> None:
        self._log, self._request_filter, self._since = log, request_filter, since

    def get(self) -> list[Obj]:
        return self.open_watch(0).current()

    def open_watch(self, timeout: float) -> "_Watch":
        self._note_read()
        return _Watch(self._log, lambda exchange: exchange.at >= self._since and self._request_filter(exchange))

    def __str__(self) -> str:
        return f"the controller's {self._request_filter}"


@dataclass(frozen=True)
class _Change:
    at: float
    after: Obj | None
    before: Obj | None = None


class _Watch:
    gap: str | None = None

    def __init__(self, log: Log, request_filter: Callable[[Exchange], bool]) -> None:
        self._log, self._request_filter = log, request_filter
        so_far = log.since(0)
        self._position = len(so_far)
        self._requests = [exchange.as_data() for exchange in so_far if request_filter(exchange)]

    def current(self) -> list[Obj]:
        return list(self._requests)

    def advance(self, timeout: float) -> _Change | None:
        deadline = time.monotonic() + timeout
        while exchange := self._log.wait_for(self._position, deadline - time.monotonic()):
            if change := self._take(exchange):
                return change
        return None

    def catch_up(self, timeout: float) -> Iterator[_Change]:
        return filter(None, map(self._take, self._log.since(self._position)))

    def close(self) -> None:
        """There is no connection to close."""

    def _take(self, exchange: Exchange) -> _Change | None:
        self._position += 1
        if not self._request_filter(exchange):
            return None
        self._requests.append(exchange.as_data())
        return _Change(time.monotonic(), self._requests[-1])
