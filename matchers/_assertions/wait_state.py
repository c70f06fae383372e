"""The progress of one wait: the subject must first match, and then keep matching. This module does no I/O."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from .._base.result import Detail, MatchResult, because
from .._base.settings import settings
from .._base.subjects import Raised, StopTrying, TryAgainAfter, returned_to_user
from .._comparison.context import Context
from .._comparison.matcher import Matcher, judge_in, judge_subject
from .._failures.failure import failure, negative_phrase
from .._failures.timeline import Timeline

__tracebackhide__ = True

# How often a wait asks whether to abort.
ABORT_CHECK_INTERVAL = 0.1
_SERVER_TIMEOUT = 5.0


def server_timeout() -> float:
    """How long a server may take to list, or to show that a watch is up to date."""
    return _SERVER_TIMEOUT * max(settings().time_scale, 1)


def gap_result(gap: str) -> MatchResult:
    return because(None, lambda: f"versions may have been missed: {gap}")


@dataclass(frozen=True)
class WaitOptions:
    """With no `timeout` the state must hold from the start. With no `hold` it need only be reached."""

    timeout: float | None
    hold: float | None
    interval: float
    unless: Matcher | None = None


class WaitState:
    def __init__(self, name: str, matcher: Matcher, options: WaitOptions, description: str) -> None:
        self.options = options
        self.timeline = Timeline()
        self.reached = False
        self.deadline = self.timeline.start + ((options.hold or 0) if options.timeout is None else options.timeout)
        self.pause = options.interval
        self.extra_details: Callable[[], list[Detail]] = list
        self._name = name
        self._matcher = matcher
        self._description = description
        self._seen: object = None
        self._result = MatchResult(None, list)

    @property
    def remaining(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

    @property
    def is_holding(self) -> bool:
        return self.options.timeout is None or (self.reached and self.options.hold is not None)

    def see(self, observe: Callable[[], object]) -> None:
        """Judge one version, and fail at once if the wait can no longer pass."""
        self.pause = self.options.interval
        try:
            self._seen = observe()
            self._judge()
        except StopTrying as signal:
            reason = str(signal) or "no reason given"
            self.fail(", and was told to stop trying", because(False, lambda: reason))
        except TryAgainAfter as signal:
            self.pause = signal.seconds
            self._seen, self._result = Raised(signal), because(None, signal.__str__)

    def _judge(self) -> None:
        self._result = judge_subject(self._matcher, self._seen)
        if self._result.holds:
            if not self.reached:
                self.reached = True
                self.restart_hold()
        elif self.is_holding:
            self.fail(f": it failed at {time.monotonic() - self.timeline.start:.2f}s", self._result)
        elif self.options.unless is not None:
            self._check_unless(self.options.unless)

    def _check_unless(self, unless: Matcher) -> None:
        # The wait passes only if this does not match, so the rules for a negation apply.
        terminal = judge_in(Context(negated=True), unless, self._seen)
        if terminal.holds:
            self.fail(f", and never will: it came to {unless}", terminal.adding(self._result.explain))
        if terminal.holds is None and any(detail.is_near_miss for detail in terminal.explain()):
            self.fail(", and `unless` would have ended the wait but for its spelling", terminal)

    def restart_hold(self) -> None:
        self.deadline = time.monotonic() + (self.options.hold or 0)

    def check_abort(self) -> None:
        self._end_for(settings().abort())

    def _end_for(self, reason: str | None) -> None:
        if reason:
            first, _, rest = reason.partition("\n")
            self.fail(
                f". The wait was ended: {first.rstrip('.')}", MatchResult(None, lambda: [Detail(rest)] * bool(rest))
            )

    def check_gap(self, gap: str | None) -> None:
        if gap:
            headline = (
                f"{self._name} could not be shown to {self._matcher} for {self.options.hold:g}s: the watch had a gap."
            )
            raise self._failure(lambda: headline, gap_result(gap))

    def conclude(self) -> Any:
        if not self._result.holds:
            self.fail("" if self.is_holding else f" within {self.options.timeout:g}s", self._result)
        if self.is_holding:
            # The state may have lasted only because the controller has died or is frozen.
            self._end_for(settings().abort() or settings().inconclusive())
        return returned_to_user(self._seen)

    def fail(self, ending: str, result: MatchResult) -> NoReturn:
        span = f" for the whole {self.options.hold:g}s" if self.is_holding else ""
        ending = span + ending + "." * (not ending.endswith(":"))
        raise self._failure(lambda: f"{self._name} {negative_phrase(str(self._matcher))}{ending}", result) from None

    def _failure(self, headline: Callable[[], str], result: MatchResult) -> AssertionError:
        self.timeline.stop()
        return failure(
            headline,
            result.adding(self.extra_details),
            self._seen,
            description=self._description,
            timeline=self.timeline,
        )
