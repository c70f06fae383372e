"""Every duration that the checks use, and the clock that measures them."""

import threading
import time
from dataclasses import dataclass


class Clock:
    """Monotonic time, as the proxy uses for its requests. Tests pass a fake."""

    def __init__(self) -> None:
        self.is_interrupted = threading.Event()
        """While it is set, a thread that sleeps ends as the main thread does on Ctrl-C."""

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        if self.is_interrupted.wait(seconds):
            raise KeyboardInterrupt


@dataclass(frozen=True, kw_only=True)
class Timeouts:
    """The fixed durations, in seconds. `Waiter` combines them with the controller's measured `Pace`."""

    scale: float = 1.0
    """Stretches the patience and the quiet period, for a slow machine."""
    patience: float | None = None
    """The longest back-off to wait out, if the user has named one."""
    default_patience: float = 35.0
    """Long enough for a controller that requeues after half a minute."""
    kopf_patience: float = 70.0
    """kopf waits a minute before it calls a failed handler again."""
    min_usual_patience: float = 6.0
    """The least wait for what clean runs have shown to come without a back-off."""
    quick_idle_watch: float = 1.5
    """How long `--quick` watches an idle controller, until it has something to confirm."""

    min_quiet_period: float = 0.4
    """The silence after which even the quickest controller counts as finished."""
    short_quiet_period: float = 0.1
    """Used when the end state is known, and nothing has been done to provoke more writes."""
    startup_quiet_period: float = 0.3
    """Keeps what the controller creates as it starts from counting as children."""
    margin: float = 1.25
    """The factor by which a wait exceeds the longest delay that was measured."""

    slow_write: float = 0.1
    """A write that has been in flight for this long interrupts a silence."""
    late_write: float = 0.3
    """A write that comes this long after the last change is a write at rest."""
    between_bursts: float = 1.0
    """Writes that are further apart than this belong to separate reconciles."""
    long_hold: float = 2.0
    """Longer than a controller would sleep in the hope that its cache catches up."""
    requests_in_flight: float = 0.15
    """Lets the requests of a test that has just been paused pass the controller's webhooks, before it is killed."""

    poll_interval: float = 0.02
    idle_poll_interval: float = 0.1
    compare_interval: float = 0.15
    webhook_retry_interval: float = 0.1


@dataclass
class Pace:
    """The longest that the controller has been seen to take, in seconds."""

    warm_up: float = 0.0
    """From its first read to its first write."""
    reaction: float = 0.0
    """From a change to its first write, or between two polls."""
    pause: float = 0.0
    """Between two steps of a creation."""
    pause_in_deletion: float = 0.0
    retry: float = 0.0
    """From an injected error to its next write."""
