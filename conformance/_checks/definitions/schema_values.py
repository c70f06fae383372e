"""Does the controller survive every spec that its API accepts?"""

from __future__ import annotations

from typing import TYPE_CHECKING

from kubeproof.conformance._checks.change_search import ChangeSearch, Results
from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.controller_log import ControllerLog
from kubeproof.conformance._checks.edit import Change, in_words
from kubeproof.conformance._checks.edit_sources import EditSources
from kubeproof.conformance._checks.edit_steps import EditSteps, Judgement
from kubeproof.conformance._checks.instance import SampleInstance
from kubeproof.conformance._checks.outcomes import Difference, NotApplicable, Refused, TrialFailure, require_none
from kubeproof.conformance._checks.phases import CREATION

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext

# A fresh object is cheaper than an edit, which needs two.
_BUDGETS = 2
_WRITES_PER_SECOND_IN_A_LOOP = 5


@check(
    "schema-values",
    "No spec that the API accepts makes it crash, panic, loop, or stop serving other objects.",
    order=160,
)
def schema_values(ctx: CheckContext) -> None:
    def run(batch: list[Change]) -> Results:
        steps = EditSteps(ctx)
        instances = steps.create(batch)
        ctx.wait.until_or_idle(
            lambda: all(it.log.writes for it in instances.values()), silence=2 * ctx.wait.long_quiet_period
        )
        ctx.wait.settle(quiet_period=ctx.wait.long_quiet_period)
        _require_no_panic(steps.log)
        _require_service(ctx)
        results = {change: _judge(ctx, steps, change, instance) for change, instance in instances.items()}
        # A finalizer may stumble over what the creation left out.
        ctx.instances.delete(*instances.values())
        ctx.wait.settle()
        _require_no_panic(steps.log)
        return results

    search = ChangeSearch(ctx, run, lambda change: f"For an object with {in_words(change) or 'the spec of the sample'}")
    changes = ctx.edits.changes(EditSources.boundary, _BUDGETS * ctx.options.budget)
    search.require_all_pass([()])
    try:
        search.require_all_pass(changes)
    finally:
        ctx.edits.coverage.add(search.judged)
    if search.judged == {()}:
        raise NotApplicable("the API accepts no other value that was tried")


def _judge(ctx: CheckContext, steps: EditSteps, change: Change, instance: SampleInstance) -> Judgement:
    """A controller that declines one of several values may never have come to the others."""
    if loop := _busy_loop(ctx, instance):
        return loop
    is_packed = len(change) > 1 and not ctx.options.edits
    return None if is_packed and steps.is_unserved(instance, ctx.instances.state(instance), change) else []


def _require_no_panic(log: ControllerLog) -> None:
    if line := log.panic():
        raise TrialFailure([Difference("panic", f"The controller panics, and recovers. Its log has: {line}")])


def _require_service(ctx: CheckContext) -> None:
    """An ordinary object that comes after the odd ones must still be served."""
    if ctx.instances.is_singleton or not (ctx.instances.can_be_renamed or ctx.instances.have_own_namespaces):
        return
    instance = ctx.instances.new()
    try:
        ctx.instances.create(instance)
    except Refused:
        return

    def unserved() -> list[Difference]:
        has_room = ctx.baseline.instances_are_independent
        is_served = not ctx.compare(CREATION, instance) if has_room else bool(instance.log.writes)
        return (
            [] if is_served else [Difference("unserved", f"The controller stops serving others, such as {instance}.")]
        )

    if ctx.baseline.instances_are_independent or ctx.instances.dependencies.may_run_out:
        require_none(
            ctx.wait.settle(unserved, quiet_period=ctx.timeouts.short_quiet_period, patience=ctx.wait.patience)
        )


def _busy_loop(ctx: CheckContext, instance: SampleInstance) -> list[Difference]:
    """Writes that change only a timestamp, or nothing, do not keep a run from settling."""

    def is_busy() -> bool:
        since = ctx.wait.now() - 1
        return sum(write.committed and write.at > since for write in instance.log.writes) > _WRITES_PER_SECOND_IN_A_LOOP

    if ctx.baseline.first_run().wrote_at_rest or ctx.wait.until(lambda: not is_busy(), ctx.wait.usual_patience):
        return []
    return [Difference("loop", f"It loops: it repeats a write many times a second: {instance.log.writes[-1]}.")]
