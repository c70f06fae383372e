"""`configure`. Its settings apply to the whole process, and so to every thread."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from .result import MatcherMisuse

__tracebackhide__ = True

DEFAULT_TIMEOUT = 10.0
DEFAULT_DURATION = 1.0
DEFAULT_INTERVAL = 0.05


@dataclass(frozen=True)
class Settings:
    timeout: float = DEFAULT_TIMEOUT
    duration: float = DEFAULT_DURATION
    interval: float = DEFAULT_INTERVAL
    time_scale: float = 1.0
    verbosity: int = 0
    abort: Callable[[], str | None] = lambda: None
    inconclusive: Callable[[], str | None] = lambda: None
    unfinished: dict[object, str] | None = None


_layers: dict[object, dict[str, Any]] = {}
_current = Settings()


def settings() -> Settings:
    return _current


def limit(default: int) -> int:
    """How much of something to print: everything, at verbosity 2."""
    return sys.maxsize if _current.verbosity >= 2 else default


def check_numbers(*, may_be_zero: bool = False, **numbers: float | None) -> None:
    for name, value in numbers.items():
        is_number = isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
        if value is not None and not (is_number and (value > 0 or (may_be_zero and value == 0))):
            least = "0 or more" if may_be_zero else "more than 0"
            raise MatcherMisuse(f"{name} must be a number, {least}, but got {value!r}. Times are seconds.")


@contextmanager
def configure(
    *,
    timeout: float | None = None,
    duration: float | None = None,
    interval: float | None = None,
    time_scale: float | None = None,
    verbosity: int | None = None,
    abort: Callable[[], str | None] | None = None,
    inconclusive: Callable[[], str | None] | None = None,
    on_unfinished: Callable[[str], None] | None = None,
) -> Iterator[None]:
    """Change the given settings until the block ends.

    `timeout`, `duration` and `interval` are the waits' defaults. `time_scale` stretches timeouts. `verbosity` 2
    cuts nothing from a failure. A text from `abort` fails every wait at once. A text from `inconclusive` fails a
    claim that nothing changed, and is asked for only when that claim is about to pass. As the block ends,
    `on_unfinished` is called for each assertion that was built in it and never finished.
    """
    numbers = {"timeout": timeout, "duration": duration, "interval": interval, "time_scale": time_scale}
    check_numbers(may_be_zero=False, **numbers)
    unfinished: dict[object, str] = {}
    hooks = {"abort": abort, "inconclusive": inconclusive}
    given = {**numbers, **hooks, "verbosity": verbosity, "unfinished": unfinished if on_unfinished else None}
    key = object()
    _layers[key] = {name: value for name, value in given.items() if value is not None}
    _merge_layers()
    try:
        yield
    finally:
        del _layers[key]
        _merge_layers()
    if on_unfinished:
        for message in dict.fromkeys(list(unfinished.values())):
            on_unfinished(message)


def _merge_layers() -> None:
    global _current
    _current = replace(Settings(), **{name: value for layer in list(_layers.values()) for name, value in layer.items()})
