"""Does the controller finish its work, and then leave things alone?"""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster import ApiError
from kubeproof.conformance._checks.baseline import counted, outcome_difference
from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.instance import SampleInstance, WriteLog
from kubeproof.conformance._checks.keys import Key, WriteType
from kubeproof.conformance._checks.outcomes import (
    Difference,
    Finding,
    NeverSettled,
    NotApplicable,
    TrialFailure,
    Unjudged,
    require_none,
)
from kubeproof.conformance._checks.phases import DELETION, Phase
from kubeproof.conformance._checks.refusals import is_forbidden, reason_of, refused_for_good
from kubeproof.conformance._checks.status import observed_generation

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Exchange
    from kubeproof.conformance._checks.clean_runs import CleanRun
    from kubeproof.conformance._checks.context import CheckContext

_BURSTS = 3
_GROWTH = 1.5
_MAX_EDITS = 20


@check(
    "converges", "The controller stays up, acts on the sample, and brings `observedGeneration` up to date.", order=10
)
def converges(ctx: CheckContext) -> None:
    first = ctx.baseline.first_run()
    with suppress(Unjudged):  # raised again below, unless there is a finding
        ctx.baseline.learn()
    if ctx.baseline.finding:
        raise ctx.baseline.finding
    _require_accepted_writes(ctx, [first, *ctx.baseline.runs])
    if ctx.read_log(whole=True).unserved_kinds_for(first.instance):
        ctx.confirm("With no fault", lambda: _require_served_kinds(ctx))
    if observed_generation(first.state.objects.get(first.instance.key, {})) is not None:
        ctx.confirm("With no fault", lambda: _follow_generations(ctx))
    ctx.baseline.learn()


@check("quiet-at-rest", "When nothing changes it writes nothing, Leases and Events aside.", order=20)
def quiet_at_rest(ctx: CheckContext) -> None:
    try:
        is_suspect = ctx.baseline.first_run().wrote_at_rest
    except Finding as finding:
        raise Unjudged(f"there is no clean run to watch. {finding.failure.explained}") from None
    except NeverSettled:
        is_suspect = True
    ctx.controller.discard()  # whether or not the first run was made just now
    ctx.confirm("With nothing changing", lambda: _watch_idle_controller(ctx, is_suspect=is_suspect))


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
        undone = [change for change in instance.log.changes[done:] if instance.has(Key.at(change))]
        require_none(Difference("undone", f"It made a change that it then undid: {change}.") for change in undone[:1])

    ctx.confirm("After a restart at rest", trial)


def _watch_idle_controller(ctx: CheckContext, *, is_suspect: bool) -> None:
    """A resync is one more reconcile. Only if that writes is a period as long as the patience waited for."""
    wait, log, instance = ctx.wait, ctx.read_log(), ctx.instances.new(ctx.sample.name)
    ctx.instances.create(instance)
    writes = instance.log.writes
    wait.until(lambda: writes, wait.patience)
    with suppress(NeverSettled):
        wait.settle(quiet_period=wait.long_quiet_period)
        if not is_suspect:
            done = len(writes)
            ctx.objects.touch(instance.key)
            wait.settle()
            if len(writes) == done:
                ctx.note(
                    f"A timer of more than {wait.idle_watch:.0f}s was not waited for; one more reconcile wrote nothing."
                )
                return
    began, done, period = wait.now(), len(writes), wait.longest_period
    ctx.record("the controller should now be idle")

    def writes_again() -> bool:
        after = wait.now() + ctx.timeouts.between_bursts
        return wait.until(lambda: writes and writes[-1].at > after, period + ctx.timeouts.between_bursts)

    for burst in range(_BURSTS):
        if not writes_again():
            ctx.note(f"Periodic work that is slower than {period:.0f}s was not waited for; raise --patience for it.")
            return
        if burst and wait.now() - began > period:
            break
    seconds = wait.now() - began
    if log.has_failed_connection() and _is_backing_off(writes[done:], ctx.timeouts.between_bursts):
        raise NotApplicable("it never comes to rest, as it keeps trying to reach an application that does not run here")
    raise TrialFailure(
        Difference(str(write), f"The controller keeps writing: it made the {write} {count} times in {seconds:.0f}s.")
        for write, count in Counter(map(WriteType.of, writes[done:])).most_common()
    )


def _is_backing_off(writes: list[Exchange], between_bursts: float) -> bool:
    """The pauses between retries grow, and those between resyncs do not."""
    pauses = [gap for one, other in pairwise(writes) if (gap := other.at - one.at) > between_bursts]
    return bool(pauses) and pauses[-1] > _GROWTH * pauses[0]


def _require_accepted_writes(ctx: CheckContext, runs: list[CleanRun]) -> None:
    """Confirm the writes that every clean run had refused. This waits longer, in case a retry is accepted."""
    usual = {
        phase: set.intersection(*({it.topic for it in _refusals(phase, run.logs[phase])} for run in runs))
        for phase in ctx.baseline.phases
    }
    children = f"The children that it did create: {counted(runs[0].state.shape)}."

    def still_refused(phase: Phase, instance: SampleInstance) -> list[Difference]:
        return [it for it in _refusals(phase, instance.log) if it.topic in usual[phase]]

    def trial() -> None:
        wait, instance = ctx.wait, ctx.instances.new(ctx.sample.name)
        for phase in usual:
            phase.begin(ctx.instances, instance)
            refused = partial(still_refused, phase, instance)
            wait.until_or_idle(refused if usual[phase] else lambda: instance.log.changes)
            if differences := wait.settle(refused, quiet_period=wait.long_quiet_period, patience=wait.patience):
                raise TrialFailure(
                    [*differences[:-1], replace(differences[-1], text=f"{differences[-1].text} {children}")]
                )

    if any(usual.values()):
        ctx.confirm("In every clean run", trial)


def _require_served_kinds(ctx: CheckContext) -> None:
    log, instance = ctx.read_log(), ctx.instances.new(ctx.sample.name)
    ctx.instances.create(instance)
    ctx.wait.until_or_idle(lambda: instance.log.changes)
    ctx.wait.settle(quiet_period=ctx.wait.long_quiet_period)
    require_none(
        Difference(f"{kind} unserved", f"Its reconciles keep failing: the cluster serves no {kind}. Install its CRD.")
        for kind in sorted(log.unserved_kinds_for(instance))
    )


def _refusals(phase: Phase, log: WriteLog) -> Iterator[Difference]:
    for write in refused_for_good(log.writes):
        # In a deletion, a write may be refused just because its object has gone.
        if phase is not DELETION or is_forbidden(write):
            text = f"A write is refused and never succeeds: {write}: {reason_of(write).rstrip('.')}."
            yield Difference(f"{write.group}/{write.resource}/{write.subresource} refused".replace(".", "-"), text)


def _follow_generations(ctx: CheckContext) -> None:
    """The spec is edited and then put back, and the controller must observe each generation."""
    wait, instance = ctx.wait, ctx.instances.new(ctx.sample.name)
    ctx.instances.create(instance)

    def lag() -> list[Difference]:
        obj = ctx.objects.get(instance.key) or {}
        observed, generation = observed_generation(obj), dig(obj, "metadata", "generation")
        text = f"{instance} is at generation {generation}, and its observedGeneration stays at {observed}."
        return [] if generation is None or observed == generation else [Difference("observedGeneration", text)]

    require_none(wait.settle(lag, patience=wait.patience))
    before = ctx.instances.state(instance)
    if (undo := _edit(ctx, instance)) is None:
        ctx.note("observedGeneration was not followed through an edit: the API accepted none.")
        return
    after_edit = wait.settle(lag, patience=wait.patience)
    is_declined = outcome_difference(before, ctx.instances.state(instance), ctx.exemptions) is not None
    try:
        ctx.objects.patch(instance.key, {"spec": undo})
    except ApiError:  # some fields may only grow
        require_none(after_edit)
        return
    ctx.record(f"the spec of {instance} is put back")
    after_undo = wait.settle(lag, patience=wait.usual_patience if after_edit and not is_declined else wait.patience)
    if after_undo or not is_declined:
        require_none([*after_edit, *after_undo])
    elif after_edit:
        ctx.note(
            "The controller declined an edit in its status, and left observedGeneration behind until it was undone."
        )


def _edit(ctx: CheckContext, instance: SampleInstance) -> Obj | None:
    """Make the smallest edit of the spec that the API accepts. Returns the patch that undoes it."""
    obj = ctx.objects.get(instance.key) or {}
    spec = dig(obj, "spec", default={})
    places = sorted(_scalars(spec, ()), key=lambda place: (int, bool, str).index(type(place[1])))
    edits = [(path, new) for path, value in places[:_MAX_EDITS] for new in _nearby_values(value)]
    for path, value in edits:
        edited = parent = copy.deepcopy(spec)
        for step in path[:-1]:
            parent = parent[step]
        parent[path[-1]] = value
        with suppress(ApiError):
            stored = ctx.objects.patch(instance.key, {"spec": {path[0]: edited[path[0]]}})
            if stored.get("spec") != spec:  # a webhook may have put the value back
                ctx.record(f"spec.{'.'.join(map(str, path))} of {instance} is edited")
                return {path[0]: spec[path[0]]}
    return None


def _nearby_values(value: int | str) -> list[int | str]:
    if isinstance(value, bool):
        return [not value]
    return [value + 1, value - 1] if isinstance(value, int) else [f"{value}x"]


def _scalars(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _scalars(item, (*path, step))
    elif path and isinstance(value, int | str):
        yield path, value
