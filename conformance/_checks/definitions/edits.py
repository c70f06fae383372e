"""Does an edited object end as a fresh one does?"""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from kubeproof.conformance._checks.change_search import ChangeSearch, Results
from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.edit import Change, Edit, in_words
from kubeproof.conformance._checks.edit_sources import EditSources
from kubeproof.conformance._checks.edit_steps import EditSteps, Judgement
from kubeproof.conformance._checks.fresh_objects import FreshObjects
from kubeproof.conformance._checks.instance import SampleInstance
from kubeproof.conformance._checks.outcomes import Difference, NotApplicable

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext


@check("spec-edit", "After an edit, and after it is undone, all is as for a fresh object with that spec.", order=150)
def spec_edit(ctx: CheckContext) -> None:
    fresh = FreshObjects(ctx)

    def run(batch: list[Change]) -> Results:
        steps = EditSteps(ctx)
        wanted = fresh.learn(steps, steps.create(batch))
        for change in wanted:
            ctx.edits.coverage.add_effect(change, has_effect=fresh.has_effect(change))
        edited = steps.edit(steps.set_up(wanted))
        there = steps.await_each(edited, lambda change, instance: steps.follows(instance, wanted[change]))
        undone = steps.edit({change: edited[change] for change in there if there[change] == []}, to=lambda _: ())
        back = steps.await_each(undone, lambda _, instance: steps.follows(instance, ctx.baseline.learn()))
        return there | {change: list(map(_once_undone, differences or [])) for change, differences in back.items()}

    search = ChangeSearch(ctx, run, lambda change: f"After an edit, with {in_words(change)}")
    try:
        search.require_all_pass(ctx.edits.changes(EditSources.ordinary, ctx.options.budget))
    finally:
        ctx.edits.coverage.add(search.judged)
    if not search.judged:
        raise NotApplicable("the API or the controller refuses every edit that was tried")


@check("missed-state", "It ends the same whether or not it sees the middle one of two edits.", order=210)
def missed_state(ctx: CheckContext) -> None:
    """A change of one edit stands for that edit and its undoing. Of several, the first alone is the middle state."""
    seen, fresh = FreshObjects(ctx), FreshObjects(ctx)

    def middle(change: Change) -> Change:
        return change[:1]

    def end(change: Change) -> Change:
        return change if change[1:] else ()

    def run(batch: list[Change]) -> Results:
        steps = EditSteps(ctx)
        halfway = steps.edit(steps.set_up(batch), to=middle)
        steps.await_rest(halfway.values())
        served = {
            change: instance
            for change, instance in halfway.items()
            if not steps.is_unserved(instance, ctx.instances.state(instance), change)
        }
        wanted = seen.learn(steps, steps.edit(served, to=end), reference="a run that saw both edits")
        # That run may keep history of the middle state, such as a claim. To end as a fresh object does is right too.
        usual = ctx.baseline.learn()
        without_history = {change: usual for change in wanted if not end(change)}
        if grown := [change for change in wanted if end(change) and wanted[change].shape - usual.shape]:
            without_history |= fresh.learn(steps, steps.create(grown))

        def judge(change: Change, instance: SampleInstance) -> Judgement:
            differences = steps.follows(instance, wanted[change])
            if differences and change in without_history:
                return differences if steps.differences(instance, without_history[change]) else []
            if differences and change in grown:  # with no fresh object, what is missing may be history
                return [it for it in differences if not it.topic.endswith(" missing")] or None
            return differences

        instances = steps.set_up(wanted)
        with ctx.controller.holding_events(ctx.sample.kind, then="deliver-latest"):
            ctx.record(f"the events of {ctx.sample.kind} are held back")
            instances = steps.edit(steps.edit(instances, to=middle), to=end)
            ctx.wait.sleep(ctx.timeouts.startup_quiet_period)  # until the proxy has both events
        ctx.record("only the latest event is delivered")
        return steps.await_each(instances, judge)

    def describe(change: Change) -> str:
        return f"Without seeing {in_words(middle(change))}, before {in_words(change[1:]) or 'that was undone'}"

    search = ChangeSearch(ctx, run, describe)
    search.require_all_pass(_pairs_of_edits(ctx), can_shrink=False)
    if not search.judged:
        raise NotApplicable("the API or the controller refuses every edit that was tried")


def _pairs_of_edits(ctx: CheckContext) -> list[Change]:
    """Edits that are undone, numbers that move twice, and edits of two fields."""
    if ctx.options.edits:
        ctx.edits.require_stored(ctx.options.edits[:1])
        return [ctx.options.edits]
    share = max(ctx.options.budget // 6, 1)
    telling = [phase.change[0] for phase in ctx.edits.phases()]
    edits = list(dict.fromkeys([*telling, *ctx.edits.accepted(EditSources.ordinary, 2 * share)]))
    twice = [(edit, further) for edit in edits if (further := _one_step_further(ctx, edit))]
    different = [(one, other) for one, other in pairwise(edits) if not one.conflicts_with(other)]
    return [*((edit,) for edit in edits[:share]), *twice[:share], *different[:share]]


def _one_step_further(ctx: CheckContext, edit: Edit) -> Edit | None:
    old, new = edit.value_in(ctx.sample.subject), edit.value
    return Edit.to(edit.location, 2 * new - old) if type(old) is type(new) is int and 2 * new >= old else None


def _once_undone(difference: Difference) -> Difference:
    return Difference(f"undone {difference.topic}", f"Once that is undone: {difference.text}")
