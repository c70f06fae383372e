"""What happens when the object goes, and when it comes back."""

from collections.abc import Iterator
from contextlib import contextmanager

from kubeproof._formats.objects import holding_finalizers
from kubeproof.cluster._internal import Exchange
from kubeproof.conformance._checks.colony import Refused
from kubeproof.conformance._checks.fields import Fields, flatten, replacing
from kubeproof.conformance._checks.objects import is_as_good_as_gone
from kubeproof.conformance._checks.specimen import Specimen
from kubeproof.conformance._checks.study import Study
from kubeproof.conformance._checks.verdicts import Difference, NotApplicable, Suspicion, require_none

_OUR_FINALIZER = "kubeproof.test/hold"
_TOO_LATE = "no new finalizers can be added"


def cleanup(study: Study) -> None:
    study.clean.learn()
    bench, colony = study.bench, study.colony
    if not (study.clean.runs[0].specimen.children or _adds_finalizer(study)):
        raise NotApplicable("the controller creates no child and adds no finalizer")

    def delete() -> None:
        specimen = study.established()
        colony.delete(specimen)
        require_none(bench.settle(lambda: colony.leftovers(specimen), patience=bench.usual_patience))

    def delete_while_down() -> None:
        specimen = study.established()
        bench.kill()
        colony.delete(specimen)
        study.runner.start()
        require_none(bench.settle(lambda: colony.leftovers(specimen), patience=bench.patience))

    study.confirm("After deletion", delete)
    with _unless_webhooks_forbid(study, "Deletion"):
        study.confirm("After a deletion while the controller was down", delete_while_down)


def recreate(study: Study) -> None:
    study.clean.learn()
    bench, colony = study.bench, study.colony

    def trial(*, while_down: bool) -> None:
        old = study.established()
        if while_down:
            bench.kill()
            colony.delete(old)
            bench.wait(lambda: not _owned_children(study, old), bench.usual_patience)
        else:
            study.remove(old)
        bench.wait(lambda: not _dying_children(study, old), bench.patience)
        if not bench.wait(lambda: not colony.is_present(old.key), bench.usual_patience):
            raise NotApplicable(f"{old} never goes, so its name cannot be used again")
        new = colony.succeed(old)
        if while_down and _as_admitted(study, new) != _as_admitted(study, old):
            study.runner.notes.append(
                "Replacing the object while the controller is down was not judged: its webhook was missed."
            )
            return
        study.runner.start()
        patience = bench.patience if while_down else bench.usual_patience
        require_none(bench.settle(lambda: study.unlike_state(new), patience=patience))

    study.confirm("For a new object of the old name", lambda: trial(while_down=False))
    if not _adds_finalizer(study):
        with _unless_webhooks_forbid(study, "Replacing the object"):
            circumstance = "For an object that was deleted and made anew while the controller was down"
            study.confirm(circumstance, lambda: trial(while_down=True))


def late_finalizer(study: Study) -> None:
    study.clean.learn()
    bench = study.bench
    if not _adds_finalizer(study):
        raise NotApplicable("the controller adds no finalizer")

    def trial() -> None:
        specimen = _doomed_unseen(study)

        def refusals() -> list[Exchange]:
            return [write for write in specimen.phase.writes if _TOO_LATE in write.message]

        def persists() -> bool:
            return refusals()[-1].at - refusals()[0].at > bench.usual_patience / 2

        bench.settle(rest=bench.long_rest)
        if refusals() and bench.wait(persists, bench.patience):
            text = f"The controller keeps trying to add a finalizer to {specimen}: refused {len(refusals())} times."
            raise Suspicion([Difference("late finalizer", text)])

    study.confirm("For an object that was being deleted before the controller saw it", trial)


def _doomed_unseen(study: Study) -> Specimen:
    """A specimen that the controller first sees in deletion, held by someone else's finalizer."""
    bench, colony, specimen = study.bench, study.colony, study.colony.specimen()
    specimen.manifest["metadata"]["finalizers"] = [_OUR_FINALIZER]
    try:
        bench.kill()
        colony.create(specimen)
        colony.delete(specimen)
        study.runner.start()
    except Refused as refusal:
        if not refusal.needs_controller:
            raise
        # Its webhooks must answer, so it stays up and is kept in the dark instead.
        colony.clear()
        study.runner.start()
        specimen = study.colony.specimen()
        specimen.manifest["metadata"]["finalizers"] = [_OUR_FINALIZER]
        with study.unseen():
            colony.create(specimen)
            colony.delete(specimen)
    return specimen


@contextmanager
def _unless_webhooks_forbid(study: Study, deed: str) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if not refusal.needs_controller:
            raise
        study.runner.notes.append(f"{deed} while the controller is down was not tried: its webhook rules that out.")


def _adds_finalizer(study: Study) -> bool:
    run = study.clean.runs[0]
    return bool(holding_finalizers(run.state.objects.get(run.specimen.key, {})))


def _as_admitted(study: Study, specimen: Specimen) -> Fields:
    return flatten(specimen.admitted, study.bench.settings, replacing(specimen.placeholders))


def _owned_children(study: Study, specimen: Specimen) -> bool:
    """Whether the garbage collector still has work to do."""
    children = (study.bench.objects.get(key) for key in specimen.children if key.namespace == specimen.key.namespace)
    metadata = (child["metadata"] for child in children if child)
    return any("ownerReferences" in each and "deletionTimestamp" not in each for each in metadata)


def _dying_children(study: Study, specimen: Specimen) -> bool:
    return any(is_as_good_as_gone(study.bench.objects.get(key) or {}) for key in specimen.children)
