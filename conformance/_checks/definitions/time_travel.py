"""What the controller does when it restarts on an API server whose cache is behind."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from kubeproof.conformance._checks.baseline import Baseline
from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.edit import Change, in_words
from kubeproof.conformance._checks.edit_steps import EditSteps
from kubeproof.conformance._checks.history import departures, duplicates
from kubeproof.conformance._checks.instance import SampleInstance
from kubeproof.conformance._checks.keys import POD, GroupKind, Key
from kubeproof.conformance._checks.outcomes import Difference, NotApplicable, require_none
from kubeproof.conformance._checks.trials import replayed_with

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext

# Brings an instance to the present. Returns it, and the resourceVersion of a moment in its past.
_History = Callable[[], tuple[SampleInstance, str]]


@check(
    "time-travel",
    "Restarted on an older view, it destroys and duplicates nothing that belongs to the present.",
    order=200,
)
def time_travel(ctx: CheckContext) -> None:
    ctx.baseline.learn()
    _require_older_view(ctx)

    def confirm(moment: str, history: _History, *, is_recreation: bool = False, subject_lags: bool = False) -> None:
        ctx.progress(f"restarting on the view of {moment}")
        trial = partial(_restart_in_the_past, ctx, history, is_recreation=is_recreation, subject_lags=subject_lags)
        ctx.confirm(f"Restarted on the view of {moment}", trial)

    try:
        earlier = "an earlier object of that name"
        at_deletion = partial(_recreated, ctx, at_deletion=True)
        confirm(f"the deletion of {earlier}", at_deletion, is_recreation=True, subject_lags=True)
        confirm(earlier, partial(_recreated, ctx, at_deletion=False), is_recreation=True)
    except NotApplicable as reason:
        if not ctx.edits.phases():
            raise
        ctx.note(f"The view of an earlier object was not tried: {reason}.")
    for phase in ctx.edits.phases():
        with replayed_with(phase.change):
            confirm(f"the time before {phase.name}", partial(_edited, ctx, phase.change))
            confirm(f"an edit that has been undone ({in_words(phase.change)})", partial(_undone, ctx, phase.change))


def _require_older_view(ctx: CheckContext) -> None:
    ctx.reset()
    ctx.controller.discard()
    with ctx.controller.showing_older_view(ctx.objects.version()) as served:
        ctx.reset()
    ctx.controller.discard()
    if not {ctx.sample.kind, *(key.kind for key in ctx.baseline.children)} & set(map(GroupKind.at, served)):
        raise NotApplicable("its first lists do not accept old data, as those with resourceVersion=0 do")


def _recreated(ctx: CheckContext, *, at_deletion: bool) -> tuple[SampleInstance, str]:
    old = ctx.set_up()
    version = ctx.objects.version()
    ctx.tear_down(old)
    if at_deletion:
        version = old.deleted_at or ctx.objects.version()
    if not ctx.wait.until(lambda: not ctx.objects.get(old.key), ctx.wait.usual_patience):
        raise NotApplicable(f"{old} is never removed, so its name cannot be used again")
    new = ctx.instances.recreate(old)
    wanted = ctx.baseline.learn()
    # Whether it ends as the first did is for `recreate` to judge.
    ctx.wait.settle(lambda: wanted.compare(ctx.instances.state(new)), patience=ctx.wait.usual_patience)
    return new, version


def _edited(ctx: CheckContext, change: Change) -> tuple[SampleInstance, str]:
    instance, steps = ctx.set_up(), EditSteps(ctx)
    version = ctx.objects.version()
    steps.await_rest(steps.edit({change: instance}).values())
    return instance, version


def _undone(ctx: CheckContext, change: Change) -> tuple[SampleInstance, str]:
    """In this view the edit has been made, and the controller has not yet acted on it."""
    instance, steps = ctx.set_up(), EditSteps(ctx)
    steps.await_rest(steps.edit({change: instance}).values())
    version = instance.edited_at
    steps.await_rest(steps.edit({(): instance}).values())
    return instance, version


def _restart_in_the_past(ctx: CheckContext, history: _History, *, is_recreation: bool, subject_lags: bool) -> None:
    """Each kind has a cache of its own, and so catches up by itself. The order is fixed, so that the verdict is too."""
    instance, version = history()
    wait, before = ctx.wait, ctx.instances.checkpoint(instance)
    present = Baseline([before], ctx.exemptions, known=ctx.baseline.learn(), reference="the present")
    ctx.controller.kill()
    ctx.instances.begin_phase(instance)
    own = ctx.sample.kind
    with ExitStack() as holds:
        with ctx.controller.showing_older_view(version):
            ctx.record("its lists get the older view, and later events are held back")
            ctx.start_controller()
            wait.briefly_for_quiet()
            wait.briefly_for_quiet()
            for kind in {own} if subject_lags else set(map(GroupKind.at, ctx.controller.open_watches())) - {own}:
                holds.enter_context(ctx.controller.holding_events(kind, then="deliver"))
        ctx.record(f"the held events of {'all kinds but ' * subject_lags}{own} are delivered")
        wait.sleep(ctx.timeouts.long_hold if subject_lags else 0)
        wait.briefly_for_quiet()
    ctx.record("the other held events are delivered")

    def damage() -> list[Difference]:
        after = ctx.instances.state(instance)
        # Pods are replaced by Kubernetes if a template is put back for a moment, which destroys nothing.
        deleted_pods = {Key.at(it) for it in instance.log.changes if it.verb == "delete" and it.kind == POD.name}
        destroyed = [
            it
            for it in ctx.changes(before, after, times=False)
            if it.topic.endswith((" gone", " recreated", " deleted")) and (it.topic != "Pod deleted" or deleted_pods)
        ]
        # On the view of another spec it may rightly add a revision or run a Job.
        duplicated = duplicates(after, before, ctx.baseline.learn()) if is_recreation else []
        return destroyed or departures(after, present, before) or duplicated

    require_none(wait.settle(damage, quiet_period=wait.long_quiet_period, patience=wait.patience))
