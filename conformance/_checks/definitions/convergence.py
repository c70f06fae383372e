"""Does the controller finish its work, and then leave things alone?"""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster import ApiError
from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.instance import SampleInstance
from kubeproof.conformance._checks.keys import Key, WriteType
from kubeproof.conformance._checks.outcomes import (
    Difference,
    Finding,
    NeverSettled,
    TrialFailure,
    Unjudged,
    require_none,
)

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext

_BURSTS = 3
_MAX_EDITS = 20


@check(
    "converges", "The controller stays up, acts on the sample, and brings `observedGeneration` up to date.", order=10
)
def converges(ctx: CheckContext) -> None:
    first = ctx.baseline.first_run()
    if _observed_generation(first.state.objects.get(first.instance.key, {})) is not None:
        ctx.confirm("With no fault", lambda: _follow_generations(ctx))


@check("quiet-at-rest", "When nothing changes it writes nothing, Leases and Events aside.", order=20)
def quiet_at_rest(ctx: CheckContext) -> None:
    try:
        if not ctx.baseline.first_run().wrote_at_rest:
            return
    except Finding as finding:
        raise Unjudged(f"there is no clean run to watch. {finding.failure}") from None
    except NeverSettled:
        pass
    ctx.confirm("With nothing changing", lambda: _watch_idle_controller(ctx))


@check("restart", "A restart at rest changes and recreates nothing.", order=90)
def restart(ctx: CheckContext) -> None:
    ctx.baseline.learn()
    keeps_stamping_times = ctx.baseline.first_run().wrote_at_rest

    def trial() -> None:
        instance = ctx.set_up(quiet_period=ctx.wait.long_quiet_period)
        before, done = ctx.instances.checkpoint(instance), len(instance.log.changes)
        ctx.controller.stop()
        ctx.start_controller()
        ctx.wait.settle(quiet_period=ctx.wait.long_quiet_period)
        require_none(ctx.changes(before, ctx.instances.state(instance), times=not keeps_stamping_times))
        undone = [change for change in instance.log.changes[done:] if Key.at(change) in instance.keys]
        require_none(Difference("undone", f"It made a change that it then undid: {change}.") for change in undone[:1])

    ctx.confirm("After a restart at rest", trial)


def _watch_idle_controller(ctx: CheckContext) -> None:
    wait, instance = ctx.wait, ctx.instances.new(ctx.sample.name)
    ctx.instances.create(instance)
    writes = instance.log.writes
    wait.until(lambda: writes, wait.patience)
    with suppress(NeverSettled):
        wait.settle(quiet_period=wait.long_quiet_period)
    began, done = wait.now(), len(writes)
    ctx.record("the controller should now be idle")

    def writes_again() -> bool:
        after = wait.now() + ctx.timeouts.between_bursts
        return wait.until(lambda: writes and writes[-1].at > after, wait.idle_watch + ctx.timeouts.between_bursts)

    if not all(writes_again() for _ in range(_BURSTS)):
        return
    seconds = wait.now() - began
    raise TrialFailure(
        Difference(str(write), f"The controller keeps writing: it made the {write} {count} times in {seconds:.0f}s.")
        for write, count in Counter(map(WriteType.of, writes[done:])).most_common()
    )


def _follow_generations(ctx: CheckContext) -> None:
    """The spec is edited and put back, so that the generation moves on and the sample is still valid."""
    wait, instance = ctx.wait, ctx.instances.new(ctx.sample.name)
    ctx.instances.create(instance)

    def lag() -> list[Difference]:
        obj = ctx.objects.get(instance.key) or {}
        observed, generation = _observed_generation(obj), dig(obj, "metadata", "generation")
        text = f"{instance} is at generation {generation}, and its observedGeneration stays at {observed}."
        return [] if generation is None or observed == generation else [Difference("observedGeneration", text)]

    require_none(wait.settle(lag, patience=wait.patience))
    if (undo := _edit(ctx, instance)) is not None:
        wait.settle(lag, patience=wait.usual_patience)
        with suppress(ApiError):  # some fields may only grow
            ctx.objects.patch(instance.key, {"spec": undo})
            ctx.record(f"the spec of {instance} is put back")
            require_none(wait.settle(lag, patience=wait.patience))


def _observed_generation(obj: Obj) -> Any:
    """That of the status or, if it has none, the highest among the conditions."""
    conditions = dig(obj, "status", "conditions", default=[])
    reported = [generation for it in conditions if (generation := dig(it, "observedGeneration")) is not None]
    return dig(obj, "status", "observedGeneration", default=max(reported, default=None))


def _edit(ctx: CheckContext, instance: SampleInstance) -> Obj | None:
    """Make the smallest edit of the spec that the API accepts. Returns the patch that undoes it."""
    spec = dig(ctx.objects.get(instance.key), "spec", default={})
    places = sorted(_scalars(spec, ()), key=lambda place: (int, bool, str).index(type(place[1])))
    for path, value in places[:_MAX_EDITS]:
        edited = parent = copy.deepcopy(spec)
        for step in path[:-1]:
            parent = parent[step]
        parent[path[-1]] = not value if isinstance(value, bool) else value + (1 if isinstance(value, int) else "x")
        with suppress(ApiError):
            ctx.objects.patch(instance.key, {"spec": {path[0]: edited[path[0]]}})
            ctx.record(f"spec.{'.'.join(map(str, path))} of {instance} is edited")
            return {path[0]: spec[path[0]]}
    return None


def _scalars(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _scalars(item, (*path, step))
    elif path and isinstance(value, int | str):
        yield path, value
