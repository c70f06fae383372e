"""What happens when the object is deleted, and when it is created again."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from kubeproof._formats.objects import holding_finalizers
from kubeproof.conformance._checks.baseline import is_nearly_gone
from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.fields import Fields, flatten, replacing
from kubeproof.conformance._checks.instance import SampleInstance
from kubeproof.conformance._checks.keys import OUR_FINALIZER
from kubeproof.conformance._checks.outcomes import Difference, NotApplicable, Refused, TrialFailure, require_none

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext

_TOO_LATE = "no new finalizers can be added"


@check(
    "cleanup",
    "Deletion leaves no child and no stuck finalizer, even if it happens while the controller is down.",
    title="Clean-up",
    order=60,
)
def cleanup(ctx: CheckContext) -> None:
    if not (ctx.baseline.children or _adds_finalizer(ctx)):
        raise NotApplicable("the controller creates no child and adds no finalizer")

    def delete() -> None:
        instance = ctx.set_up()
        ctx.instances.delete(instance)
        require_none(ctx.wait.settle(lambda: ctx.instances.leftovers(instance), patience=ctx.wait.usual_patience))

    def delete_while_down() -> None:
        instance = ctx.set_up()
        ctx.controller.kill()
        ctx.instances.delete(instance)
        ctx.start_controller()
        require_none(ctx.wait.settle(lambda: ctx.instances.leftovers(instance), patience=ctx.wait.patience))

    ctx.confirm("After deletion", delete)
    with _unless_webhooks_prevent(ctx, "Deletion"):
        ctx.confirm("After a deletion while the controller was down", delete_while_down)


@check(
    "late-finalizer",
    "It does not keep trying to add a finalizer to an object that is already being deleted.",
    order=70,
)
def late_finalizer(ctx: CheckContext) -> None:
    if not _adds_finalizer(ctx):
        raise NotApplicable("the controller adds no finalizer")

    def trial() -> None:
        instance = _deleted_before_seen(ctx)

        def refusal_times() -> list[float]:
            return [write.at for write in instance.log.writes if _TOO_LATE in write.message]

        def keeps_trying() -> bool:
            return refusal_times()[-1] - refusal_times()[0] > ctx.wait.usual_patience / 2

        ctx.wait.settle(quiet_period=ctx.wait.long_quiet_period)
        if refusal_times() and ctx.wait.until(keeps_trying, ctx.wait.patience):
            count = len(refusal_times())
            text = f"The controller keeps trying to add a finalizer to {instance}: refused {count} times."
            raise TrialFailure([Difference("late finalizer", text)])

    ctx.confirm("For an object that was being deleted before the controller saw it", trial)


@check("recreate", "A new object of the old name ends as the first did.", order=80)
def recreate(ctx: CheckContext) -> None:
    ctx.baseline.learn()
    wait = ctx.wait

    def trial(*, while_down: bool) -> None:
        old = ctx.set_up()
        if while_down:
            ctx.controller.kill()
            ctx.instances.delete(old)
            wait.until(lambda: not _awaits_garbage_collection(ctx, old), wait.usual_patience)
        else:
            ctx.tear_down(old)
        wait.until(lambda: not _has_terminating_children(ctx, old), wait.patience)
        if not wait.until(lambda: not ctx.objects.get(old.key), wait.usual_patience):
            raise NotApplicable(f"{old} is never removed, so its name cannot be used again")
        new = ctx.instances.recreate(old)
        if while_down and _as_admitted(ctx, new) != _as_admitted(ctx, old):
            ctx.note("Replacing the object while the controller is down was not judged: its webhook was missed.")
            return
        ctx.start_controller()
        patience = wait.patience if while_down else wait.usual_patience
        require_none(wait.settle(lambda: ctx.baseline.learn().compare(ctx.instances.state(new)), patience=patience))

    ctx.confirm("For a new object of the old name", lambda: trial(while_down=False))
    if not _adds_finalizer(ctx):
        with _unless_webhooks_prevent(ctx, "Replacing the object"):
            circumstance = "For an object that was deleted and created again while the controller was down"
            ctx.confirm(circumstance, lambda: trial(while_down=True))


def _deleted_before_seen(ctx: CheckContext) -> SampleInstance:
    """An instance that is already terminating when the controller first sees it, held by a finalizer of ours."""

    def new_instance() -> SampleInstance:
        instance = ctx.instances.new()
        instance.manifest["metadata"]["finalizers"] = [OUR_FINALIZER]
        return instance

    instance = new_instance()
    try:
        ctx.controller.kill()
        ctx.instances.create(instance)
        ctx.instances.delete(instance)
        ctx.start_controller()
    except Refused as refusal:
        if not refusal.by_webhook:
            raise
        # Its webhooks must answer, so it stays up and the events are hidden from it instead.
        ctx.instances.clear()
        ctx.start_controller()
        instance = new_instance()
        with ctx.hiding_events():
            ctx.instances.create(instance)
            ctx.instances.delete(instance)
    return instance


@contextmanager
def _unless_webhooks_prevent(ctx: CheckContext, action: str) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if not refusal.by_webhook:
            raise
        ctx.note(f"{action} while the controller is down was not tried: its webhook rules that out.")


def _adds_finalizer(ctx: CheckContext) -> bool:
    ctx.baseline.learn()
    run = ctx.baseline.runs[0]
    return bool(holding_finalizers(run.state.objects.get(run.instance.key, {})))


def _as_admitted(ctx: CheckContext, instance: SampleInstance) -> Fields:
    return flatten(instance.admitted, ctx.exemptions, replacing(instance.placeholders))


def _awaits_garbage_collection(ctx: CheckContext, instance: SampleInstance) -> bool:
    children = (ctx.objects.get(key) for key in instance.children if key.namespace == instance.key.namespace)
    metadata = (child["metadata"] for child in children if child)
    return any("ownerReferences" in each and "deletionTimestamp" not in each for each in metadata)


def _has_terminating_children(ctx: CheckContext, instance: SampleInstance) -> bool:
    return any(is_nearly_gone(ctx.objects.get(key) or {}) for key in instance.children)
