"""Polling for a condition."""

from collections.abc import Callable

from tenacity import Retrying, retry_if_not_result, stop_after_delay, wait_exponential

# How long clean-up lets a finalizer hold an object.
FINALIZER_TIMEOUT = 10.0

_FIRST_PAUSE = 0.005


def holds_within(seconds: float, condition: Callable[[], object], *, longest_pause: float = 0.05) -> bool:
    """Whether `condition` returns something true in time. Its exceptions are not caught."""
    retrying = Retrying(
        stop=stop_after_delay(seconds),
        wait=wait_exponential(multiplier=_FIRST_PAUSE, max=longest_pause),
        retry=retry_if_not_result(bool),
        retry_error_callback=lambda _: False,
    )
    return bool(retrying(condition))
