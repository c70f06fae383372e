"""What a deletion does to the rest of the cluster: while others hold the object, and once it has gone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from kubeproof._formats.objects import dig
from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.fields import replacing
from kubeproof.conformance._checks.instance import SampleInstance, is_creation
from kubeproof.conformance._checks.keys import OUR_FINALIZER, GroupKind, Key
from kubeproof.conformance._checks.outcomes import Difference, NotApplicable, require_none
from kubeproof.conformance._checks.phases import DELETION
from kubeproof.conformance._checks.side_effects import Fact, modifications, still_there

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext


@check(
    "foreign-finalizer",
    "While someone else's finalizer holds the deleted object, it does not build again what it has cleaned up.",
    order=190,
)
def foreign_finalizer(ctx: CheckContext) -> None:
    ctx.baseline.learn()
    if not any(Key.at(it) != run.instance.key for run in ctx.baseline.runs for it in run.logs[DELETION].changes):
        raise NotApplicable("the controller itself cleans up nothing")

    def trial() -> None:
        wait, instance = ctx.wait, ctx.set_up()
        before = ctx.instances.state(instance)
        ctx.objects.add_finalizer(instance.key, OUR_FINALIZER)
        ctx.record(f"{instance} gets the finalizer {OUR_FINALIZER}")
        wait.briefly_for_quiet()
        ctx.instances.delete(instance)

        def rebuilt() -> list[Difference]:
            return [*_created_again(ctx, instance), *_changed_again(ctx, instance, before.side_effects.modifications)]

        def watch() -> None:
            require_none(wait.settle(rebuilt, quiet_period=wait.long_quiet_period + wait.pace.pause_in_deletion))

        watch()
        ctx.record(f"{instance} gets a new resourceVersion")
        ctx.objects.touch(instance.key)
        watch()
        ctx.controller.kill()
        ctx.start_controller()
        watch()

    ctx.confirm("While someone else's finalizer held the deleted object", trial)


@check(
    "changes-undone",
    "What it changed on objects that it did not create is undone by the deletion.",
    level="stricter",
    order=340,
)
def changes_undone(ctx: CheckContext) -> None:
    ctx.baseline.learn()
    if not any(run.state.side_effects.modifications for run in ctx.baseline.runs):
        raise NotApplicable("the controller changes no object that it did not create")

    def trial() -> None:
        instance = ctx.set_up()
        ctx.instances.delete(instance)

        def remaining() -> list[Difference]:
            return still_there(ctx.instances.modifications(instance))

        require_none(ctx.wait.settle(remaining, patience=ctx.wait.patience))

    ctx.confirm("With no fault", trial)


def _created_again(ctx: CheckContext, instance: SampleInstance) -> Iterator[Difference]:
    """A kind that a clean deletion creates too, such as a Job that cleans up, does not count."""
    kinds = ctx.baseline.kinds_not_made_in_deletion
    deleted: set[Key] = set()
    for change in list(instance.log.changes):
        key = Key.at(change)
        if change.verb in ("delete", "deletecollection"):
            deleted.add(key)
        elif is_creation(change) and key.kind in kinds and any(it.kind == key.kind for it in deleted):
            yield Difference(f"{key.kind.qualified} rebuilt", f"It creates {key} after it has cleaned up.", final=True)


def _changed_again(ctx: CheckContext, instance: SampleInstance, made: frozenset[Fact]) -> Iterator[Difference]:
    rewrite, undone = replacing(instance.placeholders), set[Fact]()
    for change in list(instance.log.changes):
        key = Key.at(change)
        if key in instance.modified and dig(change.reply, "metadata", "uid") and GroupKind.of(change.reply) == key.kind:
            facts = modifications(instance.modified[key], change.reply, ctx.exemptions, rewrite)
            for fact in sorted(facts & undone):
                yield Difference(f"{fact.topic} again", f"After it has undone that, {fact} again.", final=True)
            undone |= {fact for fact in made - facts if fact.title == rewrite(str(key))}
