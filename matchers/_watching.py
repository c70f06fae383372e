"""Waiting on a handle or a selection, by judging every version that its watch delivers."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from ._members import Members, Memo
from ._settings import settings
from ._show import count, listing
from ._subjects import Change, Returned, Watch, Watchable, call, result_of
from ._trial import TICK, Trial, patience
from ._verdict import Finding

__tracebackhide__ = True

_LAST_LOOK = 0.5
# Fresh looks at a large selection must leave most of the time to its changes.
_REST_PER_LOOK = 20


def watch(trial: Trial, subject: Watchable) -> Any:
    timeout, scale = trial.plan.timeout, settings().time_scale
    with closing(subject.open_watch(patience() if timeout is None else max(timeout, scale))) as stream:
        watcher = _Watcher(trial, stream)
        watcher.start()
        if not trial.is_holding:
            watcher.reach(last_look=_LAST_LOOK * scale)
        # A gap before the state was reached says nothing against the hold, which then gets a watch of its own.
        needs_new_watch = trial.is_holding and timeout is not None and stream.gap is not None
        if trial.is_holding and not needs_new_watch:
            watcher.keep()
    if needs_new_watch:
        with closing(subject.open_watch(patience())) as stream:
            trial.restart_hold()
            _Watcher(trial, stream).keep()
    result = trial.conclude()
    return list(result) if isinstance(result, Members) else result


def state_of(stream: Watch, memo: Memo, change: Change | None = None) -> object:
    """Without a `change` this is a fresh look, which remembers nothing: a matcher may depend on the clock."""
    memo.versions += 1
    seen = call(stream.current)
    is_selection = isinstance(seen, Returned) and isinstance(seen.value, list)
    return Returned(Members(result_of(seen), memo, change)) if is_selection else seen


class _Watcher:
    def __init__(self, trial: Trial, stream: Watch) -> None:
        self._trial = trial
        self._stream = stream
        self._memo = Memo()
        trial.context = self._passed_over

    def start(self) -> None:
        self._trial.check_abort()
        seen = state_of(self._stream, self._memo)
        self._trial.timeline.note_first(seen)
        self._trial.see(lambda: seen)

    def reach(self, last_look: float) -> None:
        if self._trial.reached:
            return
        for change in self._versions(last_look):
            self._judge(change)
            if self._trial.reached:
                return

    def keep(self) -> None:
        self._judge(None)
        for change in self._versions(patience()):
            self._judge(change)
            self._trial.check_gap(self._stream.gap)

    def _passed_over(self) -> list[Finding]:
        names: list[str] = getattr(self._stream, "passed_over", list)()
        return [Finding(f"where= turned down {count(len(names), 'object')}: {listing(names)}")] if names else []

    def _versions(self, catching_up: float) -> Iterator[Change | None]:
        """Each change up to the deadline and the server's present, with a None whenever a fresh look is due."""
        trial = self._trial
        due = time.monotonic() + trial.pause
        while trial.remaining:
            trial.check_abort()
            if change := self._stream.advance(max(min(trial.remaining, due - time.monotonic(), TICK), 0)):
                yield change
            if (began := time.monotonic()) >= due:
                yield None
                due = time.monotonic() + max(trial.pause, (time.monotonic() - began) * _REST_PER_LOOK)
        for change in self._stream.catch_up(catching_up):
            trial.check_abort()
            yield change
        yield None

    def _judge(self, change: Change | None) -> None:
        self._trial.see(partial(self._look, change))

    def _look(self, change: Change | None) -> object:
        seen = state_of(self._stream, self._memo, change)
        if change is not None:
            self._trial.timeline.note_change(change, seen)
        return seen
