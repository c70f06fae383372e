"""One run of a wait: first reach the state, then keep it. It is shown each version, and does no I/O."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from ._failure import denial, failure
from ._matcher import Matcher, judge, judge_subject
from ._settings import settings
from ._subjects import Raised, StopTrying, TryAgainAfter, result_of
from ._timeline import Timeline
from ._verdict import Finding, Verdict, because

__tracebackhide__ = True

# How often a wait asks whether to abort.
TICK = 0.1
_PATIENCE = 5.0


def patience() -> float:
    """How long a server may take to list, or to show that a watch is up to date."""
    return _PATIENCE * max(settings().time_scale, 1)


def gap_verdict(gap: str) -> Verdict:
    return because(None, lambda: f"versions may have been missed: {gap}")


@dataclass(frozen=True)
class Plan:
    """With no `timeout` the state must hold from the start. With no `hold` it need only be reached."""

    timeout: float | None
    hold: float | None
    interval: float
    unless: Matcher | None = None


class Trial:
    def __init__(self, name: str, matcher: Matcher, plan: Plan, description: str) -> None:
        self.plan = plan
        self.timeline = Timeline()
        self.reached = False
        self.deadline = self.timeline.start + ((plan.hold or 0) if plan.timeout is None else plan.timeout)
        self.pause = plan.interval
        self.context: Callable[[], list[Finding]] = list
        self._name = name
        self._matcher = matcher
        self._description = description
        self._seen: object = None
        self._verdict = Verdict(None, list)

    @property
    def remaining(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

    @property
    def is_holding(self) -> bool:
        return self.plan.timeout is None or (self.reached and self.plan.hold is not None)

    def see(self, look: Callable[[], object]) -> None:
        """Judge one version, and fail at once if it settles the matter."""
        self.pause = self.plan.interval
        try:
            self._seen = look()
            self._judge()
        except StopTrying as signal:
            reason = str(signal) or "no reason given"
            self.fail(", and was told to stop trying", because(False, lambda: reason))
        except TryAgainAfter as signal:
            self.pause = signal.seconds
            self._seen, self._verdict = Raised(signal), because(None, signal.__str__)

    def _judge(self) -> None:
        self._verdict = judge_subject(self._matcher, self._seen)
        if self._verdict.holds:
            if not self.reached:
                self.reached = True
                self.restart_hold()
        elif self.is_holding:
            self.fail(f": it failed at {time.monotonic() - self.timeline.start:.2f}s", self._verdict)
        elif self.plan.unless is not None and (terminal := judge(self.plan.unless, self._seen)).holds:
            self.fail(f", and never will: it came to {self.plan.unless}", terminal.adding(self._verdict.explain))

    def restart_hold(self) -> None:
        self.deadline = time.monotonic() + (self.plan.hold or 0)

    def check_abort(self) -> None:
        if reason := settings().abort():
            first, _, rest = reason.partition("\n")
            self.fail(f". The wait was ended: {first.rstrip('.')}", Verdict(None, lambda: [Finding(rest)] * bool(rest)))

    def check_gap(self, gap: str | None) -> None:
        if gap:
            headline = (
                f"{self._name} could not be shown to {self._matcher} for {self.plan.hold:g}s: the watch had a gap."
            )
            raise self._failure(lambda: headline, gap_verdict(gap))

    def conclude(self) -> Any:
        if not self._verdict.holds:
            self.fail("" if self.is_holding else f" within {self.plan.timeout:g}s", self._verdict)
        if self.is_holding:
            # A state that lasts because its controller has died proves nothing.
            self.check_abort()
        return result_of(self._seen)

    def fail(self, ending: str, verdict: Verdict) -> NoReturn:
        span = f" for the whole {self.plan.hold:g}s" if self.is_holding else ""
        ending = span + ending + "." * (not ending.endswith(":"))
        raise self._failure(lambda: f"{self._name} {denial(str(self._matcher))}{ending}", verdict) from None

    def _failure(self, headline: Callable[[], str], verdict: Verdict) -> AssertionError:
        self.timeline.stop()
        return failure(
            headline, verdict.adding(self.context), self._seen, description=self._description, timeline=self.timeline
        )
