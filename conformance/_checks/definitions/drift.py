"""Children that someone else deletes or edits, and names that someone else has taken."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster import ApiError
from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.fields import Fields, flatten, replacing, spell
from kubeproof.conformance._checks.instance import SampleInstance
from kubeproof.conformance._checks.keys import NAMESPACE, Key
from kubeproof.conformance._checks.outcomes import (
    ControllerCrash,
    Difference,
    Finding,
    NotApplicable,
    Refused,
    require_none,
)
from kubeproof.conformance._checks.status import has_finished
from kubeproof.conformance._checks.tampering import STRANGER, stranger_like, tamper

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext

# Does something to a child, if it can. Returns a function that tells what the controller has yet to put right.
_Disturb = Callable[[SampleInstance, Key], Callable[[], list[Difference]] | None]


@check("child-deleted", "A child that someone deletes comes back.", level="stricter", order=300)
def child_deleted(ctx: CheckContext) -> None:
    def delete(instance: SampleInstance, key: Key) -> Callable[[], list[Difference]] | None:
        child, count = ctx.objects.get(key), ctx.instances.state(instance).shape[key.kind]
        # A Job that has ended has done its work, and a Namespace would take other children with it.
        if not child or key.kind == NAMESPACE or key.kind.name == "Job" or dig(child, "status", "phase") == "Succeeded":
            return None
        uid = child["metadata"]["uid"]
        ctx.record(f"{key} is deleted")
        ctx.objects.delete(key, uid)
        if not ctx.wait.until(lambda: dig(ctx.objects.get(key), "metadata", "uid") != uid, ctx.wait.usual_patience):
            ctx.note(f"A {key.kind} was not judged, as it does not go when it is deleted.")
            return None
        missing = Difference(f"{_title(instance, key)} missing", f"{key} does not come back.")
        return lambda: [missing] * (ctx.instances.state(instance).shape[key.kind] < count)

    _disturb_each(ctx, "After someone deleted a child", _children, delete)


@check(
    "child-edited",
    "A field that it set, in a child or in another object, is restored when someone changes it.",
    level="stricter",
    order=310,
)
def child_edited(ctx: CheckContext) -> None:
    def edit(instance: SampleInstance, key: Key, *, scales: bool = True) -> Callable[[], list[Difference]] | None:
        if key not in instance.children:
            return _take_back_changes(ctx, instance, key)
        child, creation = ctx.objects.get(key), instance.creations.get(key)
        spared = [*ctx.baseline.learn().varying_fields(), *[f"{key.kind}:spec.replicas"] * (not scales)]
        if not (child and creation and (edits := tamper(child, creation, instance.admitted, spared, ctx.objects))):
            return None
        ctx.record(f"{key} is edited: {', '.join(it.field_name for it in edits)}")

        def unrestored() -> list[Difference]:
            now = ctx.objects.get(key) or {}
            return [
                Difference(f"{_title(instance, key)}: {it.field_name}", f"{key}: {it.field_name} is not restored.")
                for it in edits
                if it.value_in(now) == it.value
            ]

        return unrestored

    def targets(instance: SampleInstance) -> list[Key]:
        """On someone else's cluster, only children are touched."""
        return [*_children(instance), *sorted(instance.modified, key=str) * ctx.environment.access().is_ours]

    circumstance, log = "After someone edited what it had set", ctx.read_log()
    try:
        _disturb_each(ctx, circumstance, targets, edit)
    except Finding as finding:
        if isinstance(finding.failure, ControllerCrash) or not log.has_failed_connection():
            raise
        ctx.note("Replicas were left alone: its log shows a failed connection, and scaling may need the application.")
        _disturb_each(ctx, circumstance, targets, partial(edit, scales=False))


def _take_back_changes(ctx: CheckContext, instance: SampleInstance, key: Key) -> Callable[[], list[Difference]] | None:
    """Put an object that the controller changed without creating it, such as a cordoned Node, as it was before."""
    title = replacing(instance.placeholders)(str(key))

    def changed_fields() -> set[str]:
        return {spell(fact.path) for fact in ctx.instances.modifications(instance) if fact.title == title}

    if not (fields := changed_fields()):
        return None
    try:
        ctx.objects.restore(key, instance.modified[key], with_status=False)
    except ApiError:
        return None
    ctx.record(f"{key} is put back as it was")
    return lambda: [
        Difference(f"{key.kind.qualified}: {name}", f"{key}: {name} is not restored.")
        for name in sorted(fields - changed_fields())
    ]


@check(
    "name-taken",
    "Someone else's object with a child's name is not overwritten, adopted or deleted.",
    level="stricter",
    order=330,
)
def name_taken(ctx: CheckContext) -> None:
    wait, tried = ctx.wait, []

    def trial(position: int) -> None:
        """The child's name is learned from an earlier object of the same name, since it may be a hash of that."""
        old = ctx.set_up()
        key = _children(old)[position]
        model = ctx.objects.get(key)
        ctx.instances.delete(old)
        wait.settle(lambda: ctx.instances.leftovers(old, usual=ctx.baseline.leftovers), patience=wait.usual_patience)
        ctx.instances.clear()
        if not (model and wait.until(lambda: not any(map(ctx.objects.get, (old.key, key))), wait.usual_patience)):
            return
        stranger = ctx.instances.dependencies.create(stranger_like(model))
        uid = stranger["metadata"]["uid"]
        ctx.record(f"someone else creates {key}")
        try:
            tried.append(key)
            new = ctx.instances.new(old.key.name, old.key.namespace)
            ctx.instances.create(new)
            wait.until_or_idle(lambda: new.log.writes, silence=2 * wait.long_quiet_period)
            require_none(_harm(ctx, stranger, "is"))
            ctx.instances.delete(new)
            require_none(_harm(ctx, stranger, "is, by the deletion,"))
        finally:
            ctx.instances.clear()
            ctx.objects.force_delete(key, uid)

    ctx.baseline.learn()
    first = ctx.baseline.runs[0].instance
    positions = {
        key.kind: position
        for position, key in reversed(list(enumerate(_children(first))))
        if _has_fixed_name(first, key)
    }
    for kind, position in sorted(positions.items(), key=lambda item: item[1])[: ctx.options.budget]:
        ctx.progress(f"taking the name of a {kind}")
        with suppress(Refused, ApiError):
            ctx.confirm(f"With someone else's {kind} under a child's name", partial(trial, position))
    if not tried:
        raise NotApplicable("no child has a name that someone else could take first")


def _disturb_each(
    ctx: CheckContext, circumstance: str, targets: Callable[[SampleInstance], list[Key]], disturb: _Disturb
) -> None:
    """One child at a time, since the reconcile that mends one child would mend those that nothing watches, too."""
    wait, suspects, tried = ctx.wait, set[int](), list[Key]()

    def look_for_suspects() -> None:
        instance = ctx.set_up(quiet_period=wait.long_quiet_period)
        for position, key in enumerate(targets(instance)[: ctx.options.budget]):
            ctx.progress(f"trying {key.kind} {key.name}")
            if remaining := disturb(instance, key):
                tried.append(key)
                if wait.settle(remaining, quiet_period=wait.long_quiet_period, patience=wait.usual_patience):
                    suspects.add(position)

    def trial() -> None:
        instance = ctx.set_up(quiet_period=wait.long_quiet_period)
        disturbed = [disturb(instance, key) for position, key in enumerate(targets(instance)) if position in suspects]
        require_none(
            wait.settle(
                lambda: [it for remaining in disturbed if remaining for it in remaining()], patience=wait.patience
            )
        )

    ctx.baseline.learn()
    run = ctx.baseline.runs[0]
    if not targets(run.instance):
        raise NotApplicable("the controller creates no child")
    if has_finished(run.state.objects.get(run.instance.key, {})):
        raise NotApplicable(f"the {ctx.sample.kind} runs to its end, and then needs its children no more")
    ctx.confirm(circumstance, look_for_suspects)
    if not tried:
        raise NotApplicable("no child has anything that could be changed or deleted")
    if suspects:
        ctx.controller.discard()
        ctx.confirm(circumstance, trial)


def _children(instance: SampleInstance) -> list[Key]:
    """In an order that is the same for every instance."""
    return sorted(instance.children, key=lambda key: (key.kind, _title(instance, key)))


def _title(instance: SampleInstance, key: Key) -> str:
    """The same for every instance."""
    name = replacing(instance.placeholders)(key.name)
    return f"{key.kind.qualified} {name if '<name>' in name else ''}".strip()


def _has_fixed_name(instance: SampleInstance, key: Key) -> bool:
    is_generated = dig(instance.creations[key].reply, "metadata", "generateName") or instance.uid in key.name
    return not is_generated and key.kind != NAMESPACE


def _harm(ctx: CheckContext, stranger: Obj, verb: str) -> Iterator[Difference]:
    key, wait = Key.of(stranger), ctx.wait
    wait.briefly_for_quiet()
    wait.sleep(wait.long_quiet_period)
    now = ctx.objects.get(key)
    if not now or now["metadata"]["uid"] != stranger["metadata"]["uid"] or "deletionTimestamp" in now["metadata"]:
        yield Difference("deleted", f"{key} {verb} deleted.")
    elif dig(now, "metadata", "ownerReferences"):
        yield Difference("adopted", f"{key} {verb} adopted.")
    elif (fields := _content(ctx, now)) != (before := _content(ctx, stranger)):
        path = min(path for path in fields.keys() | before.keys() if fields.get(path) != before.get(path))
        yield Difference("overwritten", f"{key} {verb} overwritten, in {spell(path)} for one.")


def _content(ctx: CheckContext, obj: Obj) -> Fields:
    """Kubernetes itself adds annotations and finalizers, and binds a claim."""
    metadata = {
        "labels": dig(obj, "metadata", "labels"),
        "annotations": {STRANGER: dig(obj, "metadata", "annotations", STRANGER)},
    }
    fields = flatten(obj | {"metadata": metadata, "status": None}, ctx.exemptions)
    return {path: value for path, value in fields.items() if path != ("spec", "volumeName")}
