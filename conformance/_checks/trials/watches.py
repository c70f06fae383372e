"""Faults in what the controller gets to see."""

from contextlib import ExitStack
from functools import partial

from kubeproof.cluster._proxy import Effect, Exchange
from kubeproof.conformance._checks.specimen import Specimen
from kubeproof.conformance._checks.study import Study
from kubeproof.conformance._checks.verdicts import NeverFired, NotApplicable, require_none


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
        # The subject's own events start the work, so they are held from each write in turn.
        writes = min(len(run.creation.changes) for run in study.runs) if kind == study.sample.kind else 1
        for done in range(writes):
            study.progress(f"holding back {kind} from write {done + 1}")
            circumstance = f"With the events of {kind} held back from its write number {done + 1} on"
            study.confirm(circumstance, partial(_act_on_stale_view, study, kind, done))


def _act_on_stale_view(study: Study, kind: str, done: int) -> None:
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
        if not (fault.fired or done):
            raise NeverFired(f"a fault never fired: the controller wrote nothing for {specimen}")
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
