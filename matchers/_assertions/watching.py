"""Waiting on a handle or a selection, by judging every version that its watch delivers."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from .._base.result import Detail
from .._base.settings import settings
from .._base.show import count, listing
from .._base.subjects import Change, Returned, Watch, Watchable, call, result_of
from .._comparison.members import AnswerCache, Members
from .wait_state import ABORT_CHECK_INTERVAL, WaitState, server_timeout

__tracebackhide__ = True

_FINAL_CATCH_UP = 0.5
# Judging a large selection again is slow, so pause this many times as long as it took.
_PAUSE_PER_RECHECK = 20


def watch(state: WaitState, subject: Watchable) -> Any:
    timeout, scale = state.options.timeout, settings().time_scale
    with closing(subject.open_watch(server_timeout() if timeout is None else max(timeout, scale))) as stream:
        watcher = _Watcher(state, stream)
        watcher.start()
        if not state.is_holding:
            watcher.reach(catch_up_timeout=_FINAL_CATCH_UP * scale)
        # A gap before the state was reached must not fail the hold, so the hold gets a new watch.
        needs_new_watch = state.is_holding and timeout is not None and stream.gap is not None
        if state.is_holding and not needs_new_watch:
            watcher.keep()
    if needs_new_watch:
        with closing(subject.open_watch(server_timeout())) as stream:
            state.restart_hold()
            _Watcher(state, stream).keep()
    return state.conclude()


def state_of(stream: Watch, cache: AnswerCache, change: Change | None = None) -> object:
    """The subject's current state. With no `change`, no cached answer is used: a matcher may depend on the clock."""
    cache.versions += 1
    seen = call(stream.current)
    is_selection = isinstance(seen, Returned) and isinstance(seen.value, list)
    return Returned(Members(result_of(seen), cache, change)) if is_selection else seen


class _Watcher:
    def __init__(self, state: WaitState, stream: Watch) -> None:
        self._state = state
        self._stream = stream
        self._cache = AnswerCache()
        state.extra_details = self._passed_over

    def start(self) -> None:
        self._state.check_abort()
        seen = state_of(self._stream, self._cache)
        self._state.timeline.note_first(seen)
        self._state.see(lambda: seen)

    def reach(self, catch_up_timeout: float) -> None:
        if self._state.reached:
            return
        for change in self._versions(catch_up_timeout):
            self._judge(change)
            if self._state.reached:
                return

    def keep(self) -> None:
        self._judge(None)
        for change in self._versions(server_timeout()):
            self._judge(change)
            self._state.check_gap(self._stream.gap)

    def _passed_over(self) -> list[Detail]:
        names: list[str] = getattr(self._stream, "passed_over", list)()
        return [Detail(f"where= excluded {count(len(names), 'object')}: {listing(names)}")] if names else []

    def _versions(self, catch_up_timeout: float) -> Iterator[Change | None]:
        """Each change until the deadline, then those still on their way. None means: judge the same state again."""
        state = self._state
        due = time.monotonic() + state.pause
        while state.remaining:
            state.check_abort()
            if change := self._stream.advance(
                max(min(state.remaining, due - time.monotonic(), ABORT_CHECK_INTERVAL), 0)
            ):
                yield change
            if (began := time.monotonic()) >= due:
                yield None
                due = time.monotonic() + max(state.pause, (time.monotonic() - began) * _PAUSE_PER_RECHECK)
        for change in self._stream.catch_up(catch_up_timeout):
            state.check_abort()
            yield change
        yield None

    def _judge(self, change: Change | None) -> None:
        self._state.see(partial(self._observe, change))

    def _observe(self, change: Change | None) -> object:
        seen = state_of(self._stream, self._cache, change)
        if change is not None:
            self._state.timeline.note_change(change, seen)
        return seen
