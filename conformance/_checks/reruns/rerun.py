"""One run of a test behind the proxy: what is to be done in it, and what happened."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from kubeproof.conformance._checks.instance import WriteLog
from kubeproof.conformance._checks.outcomes import Difference, TrialFailure
from kubeproof.conformance._checks.reruns.faults import EXPIRY, PlannedFault

if TYPE_CHECKING:
    from kubeproof.conformance._checks.outcomes import ControllerCrash


class Recovery(NamedTuple):
    """What a fault cost in time, in seconds."""

    delay: float
    """Until the controller had made its last change."""
    outage: float = 0.0
    """Of that, until a killed controller ran again."""


@dataclass(kw_only=True)
class Rerun:
    faults: tuple[PlannedFault, ...] = ()
    measures: bool = False
    """Whether the test is paused at each fault until the controller has recovered, so that `recoveries` are known."""
    delays: Mapping[PlannedFault, Recovery] = field(default_factory=dict)
    """For a control run: in place of each of these faults, the controller only loses that much time."""
    allowance: float = 0.0
    """The seconds that the test's timeouts should gain, where they can be changed."""

    log: WriteLog = field(default_factory=WriteLog)
    fired: list[PlannedFault] = field(default_factory=list)
    recoveries: dict[PlannedFault, Recovery] = field(default_factory=dict)
    has_watches: bool = False
    stops_controller: bool = False
    """Whether the test itself stopped or started the controller."""
    timeline: list[tuple[float, str]] = field(default_factory=list)
    crash: ControllerCrash | None = None
    failure: TrialFailure | None = None

    def conclude(self, problem: str | None, details: str = "") -> None:
        """`problem` is a sentence on how the test failed, if it did. `details` are its output and the like."""
        self.failure = self.crash or (TrialFailure([Difference("test", problem)]) if problem else None)
        if self.failure:
            self.failure.timeline, self.failure.details = self.timeline, details
        elif not self.log.changes:  # watches can expire even if the test does nothing, as when a cache answers for it
            self.fired = [fault for fault in self.fired if fault.effect != EXPIRY]
