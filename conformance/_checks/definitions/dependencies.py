"""Dependencies that come late, go early, or change."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from kubeproof._formats.objects import holding_finalizers
from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.edit import Change, in_words
from kubeproof.conformance._checks.edit_sources import EditSources
from kubeproof.conformance._checks.edit_steps import EditSteps
from kubeproof.conformance._checks.fresh_objects import FreshObjects
from kubeproof.conformance._checks.instance import SampleInstance
from kubeproof.conformance._checks.keys import NAMESPACE, NODE, Key
from kubeproof.conformance._checks.outcomes import Difference, NotApplicable, Refused, require_none

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext

# Gives an instance's own copy of a dependency, or the one that all share.
_Locate = Callable[[SampleInstance], Key]
_EDITS_OF_EACH = 2
_NONE = "the sample has no dependency that the controller reads"


@check("dependency-late", "It notices a dependency that is created after the subject.", order=180)
def dependency_late(ctx: CheckContext) -> None:
    def trial(locate: _Locate) -> None:
        instance, steps = ctx.instances.new(), EditSteps(ctx)
        with ctx.instances.dependencies.absent(locate(instance), by_force=True):
            ctx.wait.briefly_for_quiet()
            ctx.instances.create(instance)
            ctx.wait.briefly_for_quiet()
            ctx.wait.sleep(ctx.timeouts.long_hold)  # a few quick retries are not enough
            if ctx.objects.get(locate(instance)):
                ctx.instances.clear()  # so that it does not generate another before ours is back
                raise NotApplicable("the controller, or Kubernetes, creates it when it is absent")
            steps.remember([instance])
        wanted = ctx.baseline.learn()
        require_none(ctx.wait.settle(lambda: steps.differences(instance, wanted), patience=ctx.wait.patience))

    tried, reason = [], _NONE
    for title, locate in _dependencies(ctx):
        circumstance = f"With {title} created after the {ctx.sample.kind}"
        try:
            tried.append(_unless_refused(ctx, circumstance, partial(trial, locate)))
        except NotApplicable as generated:
            reason = "each dependency is generated when it is absent"
            ctx.note(f"{title} was not tried: {generated}.")
    if not any(tried):
        raise NotApplicable("the API refuses the sample without them" if tried else reason)


@check(
    "dependency-deleted",
    "Deletion does not stick because a dependency went first, or because the namespace is deleted.",
    order=185,
)
def dependency_deleted(ctx: CheckContext) -> None:
    wait = ctx.wait

    def stuck(instance: SampleInstance) -> list[Difference]:
        return [it for it in ctx.instances.leftovers(instance, usual=ctx.baseline.leftovers) if "is stuck" in it.text]

    def dependency_first(locate: _Locate) -> None:
        instance = ctx.set_up()
        with ctx.instances.dependencies.absent(locate(instance), by_force=False):
            wait.briefly_for_quiet()
            ctx.instances.delete(instance)
            require_none(wait.settle(partial(stuck, instance), patience=wait.patience))

    def whole_namespace() -> None:
        instance = ctx.set_up()
        assert instance.own_namespace
        ctx.instances.begin_phase(instance)
        ctx.instances.dependencies.delete_namespace(instance.own_namespace)
        # Kubernetes waits a few seconds before it empties a namespace.
        if not wait.until(lambda: _is_deleted(ctx, instance.key), wait.start_deadline):
            raise Refused(f"Kubernetes did not delete {instance} with its namespace", by_webhook=False)
        require_none(wait.settle(partial(stuck, instance), patience=wait.patience))

    ctx.baseline.learn()
    run = ctx.baseline.runs[0]
    if not any(holding_finalizers(run.state.objects.get(key, {})) for key in (run.instance.key, *run.state.children)):
        raise NotApplicable("the controller adds no finalizer")
    tried = [
        _unless_refused(ctx, f"With {title} deleted before the {ctx.sample.kind}", partial(dependency_first, locate))
        for title, locate in _dependencies(ctx)
    ]
    if ctx.instances.have_own_namespaces:
        ctx.confirm("With the whole namespace deleted", whole_namespace)
    elif not any(tried):
        raise NotApplicable(_NONE)


@check(
    "dependency-changed",
    "Its children follow a change to a dependency, as they would for a fresh object.",
    level="stricter",
    order=320,
)
def dependency_changed(ctx: CheckContext) -> None:
    dependencies, judged = ctx.instances.dependencies, []

    def trial(locate: _Locate, change: Change, fresh: FreshObjects) -> None:
        instance, steps = ctx.instances.new(), EditSteps(ctx)
        with dependencies.changed(locate(instance), change):
            ctx.wait.briefly_for_quiet()
            ctx.instances.create(instance)
            wanted = fresh.learn(steps, {change: instance}).get(change)
        if wanted is None:
            return
        instance = ctx.set_up()
        steps.remember([instance])
        ctx.instances.begin_phase(instance)
        with dependencies.changed(locate(instance), change):
            differences = steps.await_each({change: instance}, lambda _, it: steps.follows(it, wanted))[change]
            if differences is not None:
                judged.append(change)
                require_none(differences)

    for title, locate in _dependencies(ctx):
        for change in _edits_of(ctx, locate(ctx.baseline.runs[0].instance)):
            circumstance = f"After an edit of {title}, with {in_words(change)}"
            _unless_refused(ctx, circumstance, partial(trial, locate, change, FreshObjects(ctx)))
    if not judged:
        raise NotApplicable("the sample has no dependency that the controller reads, or every edit of one is refused")


def _dependencies(ctx: CheckContext) -> Iterator[tuple[str, _Locate]]:
    ctx.baseline.learn()
    namespace = ctx.baseline.runs[0].instance.own_namespace

    def locate(key: Key, instance: SampleInstance) -> Key:
        return replace(key, namespace=instance.own_namespace) if namespace and key.namespace == namespace else key

    for key in ctx.instances.dependencies.changeable(namespace)[: ctx.options.budget]:
        ctx.progress(f"trying {key.kind} {key.name}")
        yield f"{key.kind} {key.name}", partial(locate, key)


def _edits_of(ctx: CheckContext, key: Key) -> list[Change]:
    """Only what a dependency holds is edited. A Node or a Namespace holds nothing for the controller to copy."""
    if key.kind in (NAMESPACE, NODE):
        return []
    manifest = ctx.instances.dependencies.manifest_of(key)
    sources = EditSources(manifest, ctx.objects.schema_of(manifest), seed=ctx.options.seed)
    edits = (each[0] for each in sources.changed_values() if each and each[0].location[0] != "metadata")
    return [(edit,) for edit in islice(edits, _EDITS_OF_EACH)]


def _unless_refused(ctx: CheckContext, circumstance: str, trial: Callable[[], None]) -> bool:
    """Whether the API let the trial run."""
    with suppress(Refused):
        ctx.confirm(circumstance, trial)
        return True
    return False


def _is_deleted(ctx: CheckContext, key: Key) -> bool:
    obj = ctx.objects.get(key)
    return obj is None or "deletionTimestamp" in obj["metadata"]
