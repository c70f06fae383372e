"""Waiting on a function, by calling it repeatedly."""

import asyncio
import operator
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from tenacity import AsyncRetrying, Retrying, retry_if_result

from .._base.result import because
from .._base.settings import settings
from .._base.subjects import call, call_async
from .wait_state import ABORT_CHECK_INTERVAL, WaitState, server_timeout

__tracebackhide__ = True


def poll(state: WaitState, function: Callable[[], Any]) -> Any:
    def sleep(seconds: float) -> None:
        for interval in _sleep_intervals(seconds):
            time.sleep(interval)

    for attempt in Retrying(sleep=sleep, **_policy(state)):
        state.check_abort()
        attempt.retry_state.set_result(_attempt(state, time.monotonic(), lambda: call(function)))
    return state.conclude()


async def poll_async(state: WaitState, function: Callable[[], Awaitable[Any]]) -> Any:
    async def sleep(seconds: float) -> None:
        for interval in _sleep_intervals(seconds):
            await asyncio.sleep(interval)

    async for attempt in AsyncRetrying(sleep=sleep, **_policy(state)):
        state.check_abort()
        began = time.monotonic()
        attempt.retry_state.set_result(_attempt(state, began, await _finished_call(state, function)))
    return state.conclude()


def _policy(state: WaitState) -> dict[str, Any]:
    return {"retry": retry_if_result(operator.not_), "wait": lambda _: min(state.pause, state.remaining)}


def _attempt(state: WaitState, began: float, observe: Callable[[], object]) -> bool:
    """Judge one call, and say whether the wait is over. The last call is the first that begins after the deadline."""

    def noted() -> object:
        seen = observe()
        state.timeline.note_polled(seen)
        return seen

    state.see(noted)
    return (state.reached and not state.is_holding) or began >= state.deadline


async def _finished_call(state: WaitState, function: Callable[[], Awaitable[Any]]) -> Callable[[], object]:
    """Await one call. If it hangs, cancel it and fail the wait."""
    task = asyncio.ensure_future(call_async(function))
    give_up = time.monotonic() + max(state.remaining, server_timeout() if state.is_holding else 1)
    try:
        while not (await asyncio.wait([task], timeout=ABORT_CHECK_INTERVAL))[0]:
            state.check_abort()
            if time.monotonic() > give_up:
                state.fail(" in time", because(None, lambda: "its last call never returned"))
    finally:
        task.cancel()
    return task.result


def _sleep_intervals(seconds: float) -> Iterator[float]:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0 and not settings().abort():
        yield min(left, ABORT_CHECK_INTERVAL)
