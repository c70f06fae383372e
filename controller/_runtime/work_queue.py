"""The queue of keys to reconcile."""

import heapq
import threading
import time
from collections import deque
from collections.abc import Callable

from kubeproof.controller._model.meta import Key

_FIRST_BACKOFF = 0.01


class WorkQueue:
    """However often a key is added, it waits once, and only one worker has it at a time."""

    def __init__(self, *, max_backoff: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._max_backoff, self._clock = max_backoff, clock
        self._changed = threading.Condition()
        self._closed = False
        self._ready: deque[Key] = deque()
        self._wanted: set[Key] = set()  # ready, or to be so as soon as a worker is done with it
        self._busy: set[Key] = set()
        self._timers: list[tuple[float, Key]] = []
        self._due: dict[Key, float] = {}
        self._backoff: dict[Key, float] = {}

    def __len__(self) -> int:
        return len(self._ready)

    def add(self, key: Key) -> None:
        with self._changed:
            if key not in self._wanted:
                self._wanted.add(key)
                if key not in self._busy:
                    self._ready.append(key)
                    self._changed.notify()

    def add_after(self, key: Key, delay: float) -> None:
        """Add the key later. If it is scheduled several times, the earliest time applies."""
        due = self._clock() + delay
        with self._changed:
            if key not in self._due or due < self._due[key]:
                self._due[key] = due
                heapq.heappush(self._timers, (due, key))
                self._changed.notify()

    def take(self) -> Key | None:
        """Wait for a key, which the caller must hand back with `done`. None means that the queue is closed."""
        with self._changed:
            while not self._closed:
                next_timer = self._fire_timers()
                if self._ready:
                    key = self._ready.popleft()
                    self._wanted.remove(key)
                    self._busy.add(key)
                    return key
                self._changed.wait(next_timer)
            return None

    def done(self, key: Key, *, failed: bool = False) -> None:
        """A key that failed comes back by itself, after twice as long each time."""
        with self._changed:
            self._busy.remove(key)
            backoff = self._backoff.pop(key, _FIRST_BACKOFF)
            if failed:
                self.add_after(key, backoff)
                self._backoff[key] = min(2 * backoff, self._max_backoff)
            if key in self._wanted:
                self._ready.append(key)
                self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _fire_timers(self) -> float | None:
        """Add the keys that are due, and say how long it is until the next."""
        now = self._clock()
        while self._timers and self._timers[0][0] <= now:
            due, key = heapq.heappop(self._timers)
            if self._due.get(key) == due:
                del self._due[key]
                self.add(key)
        return min(self._timers[0][0] - now, threading.TIMEOUT_MAX) if self._timers else None
