"""Faults in what the controller gets to see."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from kubeproof.cluster._internal import Effect, Exchange, Release
from kubeproof.conformance._checks.specimen import Specimen, is_creation
from kubeproof.conformance._checks.study import Study, in_turn, once_fired
from kubeproof.conformance._checks.verdicts import Difference, NeverFired, NotApplicable, require_none

# Longer than a controller would sleep, or wait for a timer, in the hope that its cache catches up.
_LONG_HOLD = 2.0


def watch_expiry(study: Study) -> None:
    _watched_kinds(study)
    bench, colony = study.bench, study.colony

    def creation() -> None:
        specimen = study.colony.specimen()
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
    def hold(kind: str, done: int, lingers: bool) -> None:
        study.progress(f"holding back {kind} from write {done + 1}")
        circumstance = f"With the events of {kind} held back from the controller's write number {done + 1} on"
        study.confirm(circumstance, once_fired(study, partial(_act_on_stale_view, study, kind, done, lingers=lingers)))

    def skip_to_latest() -> None:
        if study.sample.kind in kinds and any(count > 1 for count in study.clean.runs[0].creation.creates.values()):
            circumstance = f"Given only the latest event of each {study.sample.kind}"
            study.confirm(circumstance, once_fired(study, partial(_act_on_latest_view, study)))

    kinds = _watched_kinds(study)
    holds = [partial(hold, kind, *moment) for kind in kinds for moment in _moments_to_hold(study, kind).items()]
    in_turn([skip_to_latest, *holds])


def _moments_to_hold(study: Study, kind: str) -> dict[int, bool]:
    """After how many writes a hold begins, and whether it is a long one.

    The subject's own events start the work, so they are held from each write to it in turn. The one that matters most
    is the first after a child was created, since it may be the record of that.
    """
    changes = min((run.creation.changes for run in study.clean.runs), key=len)
    own = [done for done, change in enumerate(changes) if change.kind == kind]
    if kind != study.sample.kind or not own:
        return {0: kind != study.sample.kind}
    record = next((done for done in own if any(map(is_creation, changes[:done]))), None)
    return {done: done == record for done in own}


def _act_on_stale_view(study: Study, kind: str, done: int, *, lingers: bool) -> None:
    bench, specimen = study.bench, study.colony.specimen()
    with _created_and_held(study, specimen, kind, done, then="deliver"):
        if lingers:
            bench.idle(_LONG_HOLD)
        bench.lull()
        _provoke(study, specimen, kind)
        bench.lull()
    bench.tell("the held events are delivered")
    require_none(bench.settle(lambda: study.unlike_creation(specimen), patience=bench.patience))
    study.remove(specimen, rest=0)


def _act_on_latest_view(study: Study) -> None:
    """A controller that acts on each event as it stands can make a duplicate in every run, the clean ones too."""
    bench, specimen = study.bench, study.colony.specimen()
    with _created_and_held(study, specimen, study.sample.kind, 0, then="deliver-latest"):
        bench.lull()
    bench.tell("the latest event is delivered")
    differences = bench.settle(lambda: study.unlike_creation(specimen), patience=bench.patience)
    usual = [run.creation.creates for run in study.clean.runs]
    shortfalls = [
        Difference(
            f"{kind} duplicated",
            f"The controller created {count} {kind}, and a clean run has more. If {count} is right, it makes "
            "duplicates when it acts on an event that its own write has overtaken.",
        )
        for kind, count in specimen.phase.creates.items()
        if count < min(creates[kind] for creates in usual)
    ]
    require_none([*shortfalls, *differences])


@contextmanager
def _created_and_held(study: Study, specimen: Specimen, kind: str, done: int, *, then: Release) -> Iterator[None]:
    """Create a specimen, and hold a kind's events from the write that follows `done` others to the end of the block."""
    bench = study.bench
    with ExitStack() as hold:

        def begin(_: Exchange) -> None:
            hold.enter_context(bench.proxy.holding(kind, then=then))
            bench.tell(f"events of {kind} are held back")

        def is_due(exchange: Exchange) -> bool:
            return bench.traffic.specimen_for(exchange) is specimen and len(specimen.phase.changes) >= done

        with bench.fault(Effect(label="", action=begin), is_due) as fault:
            study.colony.create(specimen)
            bench.wait_while_at_work(lambda: fault.fired)
        if not fault.fired:
            raise NeverFired(f"a fault never fired: the controller made no write number {done + 1} for {specimen}")
        yield


def _provoke(study: Study, specimen: Specimen, held_kind: str) -> None:
    """Cause another reconcile, by an event that is not held."""
    for key in (specimen.key, *specimen.children):
        if key.kind != held_kind:
            study.bench.tell(f"{key} gets a new resourceVersion")
            study.bench.objects.nudge(key)


def _watched_kinds(study: Study) -> list[str]:
    """The kinds of the children and of the sample that the controller watches, of which there must be one."""
    study.clean.learn()
    kinds = dict.fromkeys([*(key.kind for key in study.clean.runs[0].specimen.children), study.sample.kind])
    if watched := [kind for kind in kinds if kind in study.bench.traffic.watched_kinds]:
        return watched
    raise NotApplicable("the controller watches neither the sample's kind nor a child's")
