"""Waiting for the controller: for a condition, or until it has stopped changing things."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from typing import Protocol, TypeAlias

from kubeproof.conformance._checks.keys import Key
from kubeproof.conformance._checks.outcomes import Difference, NeverSettled
from kubeproof.conformance._checks.timeouts import Clock, Pace, Timeouts

Comparison: TypeAlias = Callable[[], list[Difference]]

# More than this many changes to one object are a loop, if they go on for this share of the patience.
_LOOPS = ((20, 1 / 3), (5, 1))


class Activity(Protocol):
    """What the waits need to know of the controller's requests."""

    is_kopf: bool
    last_change: float
    last_new_read: float

    def changes_since(self, moment: float) -> Mapping[Key, Sequence[float]]:
        """When the controller changed each object."""

    def writes_in_flight(self) -> Sequence[float]:
        """When each write began that has not been answered yet."""


class Waiter:
    """Every wait calls `check_health`, which raises if the controller or the cluster has died."""

    def __init__(self, timeouts: Timeouts, clock: Clock, activity: Activity, check_health: Callable[[], None]) -> None:
        self.timeouts, self.pace = timeouts, Pace()
        self.is_repeat = False
        """Whether this run repeats one that has already waited out the full patience."""
        self.is_quick = False
        """Whether an idle controller is watched only briefly."""
        self.clock, self._activity, self._check_health = clock, activity, check_health
        self._busy_until = 0.0

    @property
    def quiet_period(self) -> float:
        """A silence this long means that the controller has finished reacting to what it has seen."""
        return self._quiet_period_after(self.pace.reaction)

    @property
    def long_quiet_period(self) -> float:
        """A silence this long means that it is not pausing between two steps of a creation, either."""
        return self._quiet_period_after(max(self.pace.reaction, self.pace.pause))

    @property
    def idle_watch(self) -> float:
        """How long an idle controller is watched for periodic work."""
        timeouts = self.timeouts
        least = timeouts.quick_idle_watch if self.is_quick else (timeouts.patience or timeouts.default_patience) / 3
        return max(least * timeouts.scale, 2.5 * self.pace.reaction)

    @property
    def longest_period(self) -> float:
        """How long to wait for a timer of the controller's, even in a repeat."""
        return max(self._full_patience, self.idle_watch)

    @property
    def usual_patience(self) -> float:
        """How long to wait for what clean runs have shown to come without a back-off."""
        slowest: float = max(astuple(self.pace))
        return max(min(self.timeouts.min_usual_patience * self.timeouts.scale, self._full_patience / 2), 2 * slowest)

    @property
    def patience(self) -> float:
        """How long to wait for what may come only after a back-off."""
        return self.usual_patience if self.is_repeat else max(self._full_patience, self.usual_patience)

    @property
    def start_deadline(self) -> float:
        """A low patience does not shorten this: on a busy machine even a quick controller is slow to start."""
        return max(self._full_patience, self.timeouts.default_patience)

    def now(self) -> float:
        return self.clock.now()

    def assume_busy(self, seconds: float) -> None:
        """Let no quiet period end until this much time has passed."""
        self._busy_until = max(self._busy_until, self.now() + seconds)

    def until(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = self.now() + seconds
        while not condition():
            if self.now() > deadline:
                return False
            self._tick()
        return True

    def sleep(self, seconds: float) -> None:
        self.until(lambda: False, seconds)

    def until_or_idle(self, condition: Callable[[], object], *, silence: float | None = None) -> None:
        """Wait for a condition, but only for as long as the controller keeps changing things."""
        start, silence = self.now(), silence or self.usual_patience
        self.until(lambda: condition() or self._silence(start) > silence, 2 * self.patience)

    def briefly_for_quiet(self) -> None:
        """Wait for a quiet period, but not for long, since the controller may be looping."""
        start = self.now()
        self.until(lambda: self._silence(start) >= self.quiet_period, 4 * self.quiet_period)

    def settle(
        self, compare: Comparison = list, *, quiet_period: float | None = None, patience: float = 0
    ) -> list[Difference]:
        """Wait for a quiet period after which `compare` finds nothing, or for a silence of `patience`.

        Returns the differences that remain. Raises NeverSettled if there are none, but the controller does not stop.
        """
        start = next_comparison = next_loop_search = self.now()
        quiet_period = self.quiet_period if quiet_period is None else quiet_period
        while True:
            self._tick()
            is_due = self._silence(start) >= quiet_period and self.now() >= next_comparison
            is_due = is_due and not self._is_reading(quiet_period)
            if not is_due and self.now() < next_loop_search:
                continue
            # Not at every tick: this reads all the wait's changes, which are thousands with many instances.
            loop, next_loop_search = self._describe_loop(start), self.now() + self.timeouts.compare_interval
            if not (is_due or loop):
                continue
            differences = compare()
            if loop and not differences:
                raise NeverSettled(f"the run never settled: {loop}")
            silence = self._silence(start)
            # The longer nothing has happened, the less likely it is to happen just now.
            next_comparison = self.now() + max(self.timeouts.compare_interval, min(silence / 8, patience - silence))
            is_decided = not differences or any(it.final for it in differences) or silence >= patience
            if loop or (silence >= quiet_period and is_decided):
                return differences

    @property
    def _full_patience(self) -> float:
        timeouts = self.timeouts
        default = timeouts.kopf_patience if self._activity.is_kopf else timeouts.default_patience
        return (timeouts.patience or default) * timeouts.scale

    def _quiet_period_after(self, delay: float) -> float:
        return self.timeouts.min_quiet_period * self.timeouts.scale + self.timeouts.margin * delay

    def _silence(self, start: float) -> float:
        now = self.now()
        if any(now - began > self.timeouts.slow_write for began in self._activity.writes_in_flight()):
            return -1
        return now - max(start, self._activity.last_change, self._busy_until - self.quiet_period)

    def _is_reading(self, quiet_period: float) -> bool:
        """A reconcile that reads many children can outlast a quiet period, and would then act on the next step."""
        return self.now() - self._activity.last_new_read < min(quiet_period, self.quiet_period)

    def _describe_loop(self, start: float) -> str | None:
        for key, times in self._activity.changes_since(start).items():
            span = times[-1] - times[0]
            if any(len(times) > count and span > share * self._full_patience for count, share in _LOOPS):
                return f"the controller changed {key} {len(times)} times in {span:.0f}s, and did not stop"
        if (waited := self.now() - start) > 5 * max(self.start_deadline, self.usual_patience):
            return f"after {waited:.0f}s the controller was still changing things"
        return None

    def _tick(self) -> None:
        timeouts, silence = self.timeouts, self.now() - self._activity.last_change
        self.clock.sleep(timeouts.poll_interval if silence < timeouts.long_hold else timeouts.idle_poll_interval)
        self._check_health()
