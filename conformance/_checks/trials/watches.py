"""Faults in what the controller gets to see."""

from contextlib import ExitStack
from functools import partial

from kubeproof.cluster._proxy import Effect, Exchange
from kubeproof.conformance._checks.specimen import Specimen, is_creation
from kubeproof.conformance._checks.study import Study
from kubeproof.conformance._checks.verdicts import NeverFired, NotApplicable, require_none

# Longer than a controller would sleep, or wait for a timer, in the hope that its cache catches up.
_LONG_HOLD = 2.0


def watch_expiry(study: Study) -> None:
    study.learn()
    bench, colony = study.bench, study.colony
    if not _watched_kinds(study):
        raise NotApplicable("the controller watches neither the sample's kind nor a child's")

    def creation() -> None:
        specimen = study.specimen()
        with study.unseen():
            colony.create(specimen)
        require_none(bench.settle(lambda: study.unlike_creation(specimen), patience=bench.patience))

    def rest_then_deletion() -> None:
        specimen = study.established()
        with study.unseen():
            pass
        require_none(bench.settle(lambda: study.unlike_creation(specimen), patience=bench.patience))
        with study.unseen():
            colony.delete(specimen)
        require_none(bench.settle(lambda: study.unlike_deletion(specimen), patience=bench.patience))

    study.confirm("After its watches expired with the creation unseen", creation)
    bench.kill(quietly=True)  # clients back off for longer after each expiry, which would slow what follows
    study.confirm("After its watches expired at rest, and again with the deletion unseen", rest_then_deletion)
    bench.kill(quietly=True)


def stale_view(study: Study) -> None:
    study.learn()
    kinds = _watched_kinds(study)
    if not kinds:
        raise NotApplicable("the controller watches neither the sample's kind nor a child's")
    for kind in kinds:
        moments = _moments_to_hold(study, kind)
        for done, lingers in moments.items():
            study.progress(f"holding back {kind} from write {done + 1}")
            circumstance = f"With the events of {kind} held back from the controller's write number {done + 1} on"
            trial = partial(_act_on_stale_view, study, kind, done, lingers=lingers)
            study.confirm_once_fired(circumstance, trial, is_a_repeat=done != min(moments))


def _moments_to_hold(study: Study, kind: str) -> dict[int, bool]:
    """After how many writes a hold begins, and whether it is a long one.

    The subject's own events start the work, so they are held from each write to it in turn. The one that matters most
    is the first after a child was created, since it may be the record of that.
    """
    changes = min((run.creation.changes for run in study.runs), key=len)
    own = [done for done, change in enumerate(changes) if change.kind == kind]
    if kind != study.sample.kind or not own:
        return {0: kind != study.sample.kind}
    record = next((done for done in own if any(map(is_creation, changes[:done]))), None)
    return {done: done == record for done in own}


def _act_on_stale_view(study: Study, kind: str, done: int, *, lingers: bool) -> None:
    bench, specimen = study.bench, study.specimen()
    with ExitStack() as hold:

        def begin(_: Exchange) -> None:
            hold.enter_context(bench.proxy.holding(kind))
            bench.tell(f"events of {kind} are held back")

        def is_due(exchange: Exchange) -> bool:
            return bench.traffic.specimen_for(exchange) is specimen and len(specimen.phase.changes) >= done

        with bench.fault(Effect(label="", action=begin), is_due) as fault:
            study.colony.create(specimen)
            bench.wait_while_at_work(lambda: fault.fired)
        if not fault.fired:
            raise NeverFired(f"a fault never fired: the controller made no write number {done + 1} for {specimen}")
        if lingers:
            bench.idle(_LONG_HOLD)
        bench.lull()
        _provoke(study, specimen, kind)
        bench.lull()
    bench.tell("the held events are delivered")
    require_none(bench.settle(lambda: study.unlike_creation(specimen), patience=bench.patience))
    study.remove(specimen, rest=0)


def _provoke(study: Study, specimen: Specimen, held_kind: str) -> None:
    """Cause another reconcile, by an event that is not held."""
    for key in (specimen.key, *specimen.children):
        if key.kind != held_kind:
            study.bench.tell(f"{key} gets a new resourceVersion")
            study.bench.objects.nudge(key)


def _watched_kinds(study: Study) -> list[str]:
    kinds = [*(key.kind for key in study.runs[0].specimen.children), study.sample.kind]
    return [kind for kind in dict.fromkeys(kinds) if kind in study.bench.traffic.watched_kinds]
