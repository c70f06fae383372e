"""One more clean run of an edit, before a fault during it is blamed: its first two can agree by chance."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from kubeproof.conformance._checks.outcomes import ControllerCrash, Finding, SetupFailure, Unjudged
from kubeproof.conformance._checks.phases import EditPhase, Phase
from kubeproof.conformance._checks.trials import replayed_with

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext


def confirm_during(ctx: CheckContext, phase: Phase, confirm: Callable[[], None]) -> bool:
    """Let a finding of `confirm` stand, unless an edit shows all of it with no fault too. Then return False."""
    with replayed_with(phase.change):
        try:
            confirm()
        except Finding as finding:
            if not (isinstance(phase, EditPhase) and _shows_without_fault(ctx, phase, finding)):
                raise
            ctx.note(f"Not judged during {phase.name}, as its clean runs ended differently: {finding.failure}")
            return False
    return True


def _shows_without_fault(ctx: CheckContext, phase: EditPhase, finding: Finding) -> bool:
    def clean_run() -> None:
        instance = ctx.set_up()
        phase.begin(ctx.instances, instance)
        ctx.require_recovery(phase, instance)

    if isinstance(finding.failure, ControllerCrash):
        return False
    ctx.progress("repeating the edit with no fault")
    failure = None
    with suppress(Unjudged):
        failure = ctx.attempt(f"After {phase.name}", clean_run)
    return failure is not None and not isinstance(failure, SetupFailure) and finding.failure.topics <= failure.topics
