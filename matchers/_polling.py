"""Waiting on a function, which has to be asked again and again."""

import asyncio
import operator
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from tenacity import AsyncRetrying, Retrying, retry_if_result

from ._settings import settings
from ._subjects import call, call_async
from ._trial import TICK, Trial, patience
from ._verdict import because

__tracebackhide__ = True


def poll(trial: Trial, function: Callable[[], Any]) -> Any:
    def sleep(seconds: float) -> None:
        for nap in _naps(seconds):
            time.sleep(nap)

    for attempt in Retrying(sleep=sleep, **_policy(trial)):
        trial.check_abort()
        attempt.retry_state.set_result(_attempt(trial, time.monotonic(), lambda: call(function)))
    return trial.conclude()


async def poll_async(trial: Trial, function: Callable[[], Awaitable[Any]]) -> Any:
    async def sleep(seconds: float) -> None:
        for nap in _naps(seconds):
            await asyncio.sleep(nap)

    async for attempt in AsyncRetrying(sleep=sleep, **_policy(trial)):
        trial.check_abort()
        began = time.monotonic()
        attempt.retry_state.set_result(_attempt(trial, began, await _finished_call(trial, function)))
    return trial.conclude()


def _policy(trial: Trial) -> dict[str, Any]:
    return {"retry": retry_if_result(operator.not_), "wait": lambda _: min(trial.pause, trial.remaining)}


def _attempt(trial: Trial, began: float, look: Callable[[], object]) -> bool:
    """Whether the wait is over. Only a call that began at the deadline is the last look."""

    def noted() -> object:
        seen = look()
        trial.timeline.note_polled(seen)
        return seen

    trial.see(noted)
    return (trial.reached and not trial.is_holding) or began >= trial.deadline


async def _finished_call(trial: Trial, function: Callable[[], Awaitable[Any]]) -> Callable[[], object]:
    """Unlike a plain function, a coroutine that hangs can be given up on."""
    task = asyncio.ensure_future(call_async(function))
    give_up = time.monotonic() + max(trial.remaining, patience() if trial.is_holding else 1)
    try:
        while not (await asyncio.wait([task], timeout=TICK))[0]:
            trial.check_abort()
            if time.monotonic() > give_up:
                trial.fail(" in time", because(None, lambda: "its last call never returned"))
    finally:
        task.cancel()
    return task.result


def _naps(seconds: float) -> Iterator[float]:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0 and not settings().abort():
        yield min(left, TICK)
