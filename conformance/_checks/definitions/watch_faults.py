"""Faults in the events that the controller receives."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.clean_edit import confirm_during
from kubeproof.conformance._checks.instance import SampleInstance, is_creation
from kubeproof.conformance._checks.keys import GroupKind
from kubeproof.conformance._checks.outcomes import Difference, NeverFired, NotApplicable, require_none
from kubeproof.conformance._checks.phases import CREATION, DELETION, Phase
from kubeproof.conformance._checks.trials import run_all

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Exchange, Release
    from kubeproof.conformance._checks.context import CheckContext


@check("watch-expiry", "After a watch expires with changes unseen, it catches up and makes no duplicate.", order=130)
def watch_expiry(ctx: CheckContext) -> None:
    _watched_kinds(ctx)

    def during_creation() -> None:
        instance = ctx.instances.new()
        with ctx.hiding_events():
            ctx.instances.create(instance)
        ctx.require_recovery(CREATION, instance)

    def at_rest_and_during_deletion() -> None:
        instance = ctx.set_up()
        with ctx.hiding_events():
            pass
        ctx.require_recovery(CREATION, instance)
        with ctx.hiding_events():
            ctx.instances.delete(instance)
        ctx.require_recovery(DELETION, instance)

    def during_edit(phase: Phase) -> None:
        instance = ctx.set_up()
        with ctx.hiding_events():
            phase.begin(ctx.instances, instance)
        ctx.require_recovery(phase, instance)

    ctx.confirm("After its watches expired with the creation unseen", during_creation)
    ctx.controller.discard()  # clients back off for longer after each expiry, which would slow what follows
    ctx.confirm("After its watches expired at rest, and again with the deletion unseen", at_rest_and_during_deletion)
    for phase in ctx.edits.phases():
        ctx.controller.discard()
        circumstance = f"After its watches expired with {phase.name} unseen"
        confirm_during(ctx, phase, partial(ctx.confirm, circumstance, partial(during_edit, phase)))


@check(
    "stale-view",
    "After acting while one kind's events were held back, it catches up and has made no duplicate.",
    order=140,
)
def stale_view(ctx: CheckContext) -> None:
    def hold(kind: GroupKind, done: int, is_long: bool) -> None:
        ctx.progress(f"holding back {kind} from write {done + 1}")
        circumstance = f"With the events of {kind} held back from the controller's write number {done + 1} on"
        ctx.confirm(circumstance, ctx.until_fired(partial(_act_on_stale_view, ctx, kind, done, is_long=is_long)))

    def skip_to_latest() -> None:
        creates = ctx.baseline.runs[0].logs[CREATION].creates
        if ctx.sample.kind in kinds and any(count > 1 for count in creates.values()):
            circumstance = f"Given only the latest event of each {ctx.sample.kind}"
            ctx.confirm(circumstance, ctx.until_fired(partial(_act_on_latest_view, ctx)))

    kinds = _watched_kinds(ctx)
    holds = [partial(hold, kind, *start) for kind in kinds for start in _hold_starts(ctx, kind).items()]
    run_all([skip_to_latest, *holds])


def _hold_starts(ctx: CheckContext, kind: GroupKind) -> dict[int, bool]:
    """After how many writes each hold of a kind begins, and whether it is a long hold.

    The subject's own events start the work, so they are held from each write to it in turn. The first write after a
    child was created gets the long hold, since it may be where the controller records that child.
    """
    changes = min((run.logs[CREATION].changes for run in ctx.baseline.runs), key=len)
    own = [done for done, change in enumerate(changes) if GroupKind.at(change) == kind]
    if kind != ctx.sample.kind or not own:
        return {0: kind != ctx.sample.kind}
    after_child = next((done for done in own if any(map(is_creation, changes[:done]))), None)
    return {done: done == after_child for done in own}


def _act_on_stale_view(ctx: CheckContext, kind: GroupKind, done: int, *, is_long: bool) -> None:
    instance = ctx.instances.new()
    with _created_and_held(ctx, instance, kind, done, then="deliver"):
        if is_long:
            ctx.wait.sleep(ctx.timeouts.long_hold)
        ctx.wait.briefly_for_quiet()
        _trigger_reconcile(ctx, instance, kind)
        ctx.wait.briefly_for_quiet()
    ctx.record("the held events are delivered")
    ctx.require_recovery(CREATION, instance)
    ctx.tear_down(instance, quiet_period=0)


def _act_on_latest_view(ctx: CheckContext) -> None:
    """A controller that acts on the object in each event can make a duplicate in every run, the clean ones too."""
    instance = ctx.instances.new()
    with _created_and_held(ctx, instance, ctx.sample.kind, 0, then="deliver-latest"):
        ctx.wait.briefly_for_quiet()
    ctx.record("the latest event is delivered")
    differences = ctx.wait.settle(lambda: ctx.compare(CREATION, instance), patience=ctx.wait.patience)
    usual = [run.logs[CREATION].creates for run in ctx.baseline.runs]
    fewer = [
        Difference(
            f"{kind.qualified} duplicated",
            f"The controller created {count} {kind}, and a clean run has more. If {count} is right, it makes "
            "duplicates when it acts on an event that is older than its own last write.",
        )
        for kind, count in instance.log.creates.items()
        if count < min(creates[kind] for creates in usual)
    ]
    require_none([*fewer, *differences])


@contextmanager
def _created_and_held(
    ctx: CheckContext, instance: SampleInstance, kind: GroupKind, done: int, *, then: Release
) -> Iterator[None]:
    """Create an instance, and hold a kind's events from write number `done` + 1 to the end of the block."""
    with ExitStack() as hold:

        def is_due(exchange: Exchange) -> bool:
            return ctx.instances.target_of(exchange) is instance and len(instance.log.changes) >= done

        def begin_hold(_: Exchange) -> None:
            hold.enter_context(ctx.controller.holding_events(kind, then=then))
            ctx.record(f"events of {kind} are held back")

        with ctx.controller.fault(is_due, begin_hold) as fault:
            ctx.instances.create(instance)
            ctx.wait.until_or_idle(lambda: fault.fired)
        if not fault.fired:
            raise NeverFired(f"a fault never fired: the controller made no write number {done + 1} for {instance}")
        yield


def _trigger_reconcile(ctx: CheckContext, instance: SampleInstance, held_kind: GroupKind) -> None:
    """Cause events of the kinds that are not held."""
    for key in (instance.key, *instance.children):
        if key.kind != held_kind:
            ctx.record(f"{key} gets a new resourceVersion")
            ctx.objects.touch(key)


def _watched_kinds(ctx: CheckContext) -> list[GroupKind]:
    """The kinds of the children and of the sample that the controller watches. There must be at least one."""
    kinds = dict.fromkeys([*(key.kind for key in ctx.baseline.children), ctx.sample.kind])
    if watched := list(filter(ctx.controller.has_watched, kinds)):
        return watched
    raise NotApplicable("the controller watches neither the sample's kind nor a child's")
