"""What the checks of one sample have at hand: its clean runs, and the steps that trials share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from kubeproof.conformance._checks.bench import GLANCE, Bench
from kubeproof.conformance._checks.clean import Clean
from kubeproof.conformance._checks.colony import Colony
from kubeproof.conformance._checks.runner import Runner, Trial
from kubeproof.conformance._checks.sample import Sample
from kubeproof.conformance._checks.specimen import Phase, Specimen
from kubeproof.conformance._checks.verdicts import BadStart, Difference, NeverFired, Suspicion, require_none

# A controller may merge two writes in one run and not in the next, so a fault can wait in vain by chance.
_TRIES = 8


class Study:
    def __init__(self, bench: Bench, sample: Sample, progress: Callable[[str], None]) -> None:
        self.bench, self.sample, self.progress = bench, sample, progress
        self.colony = Colony(bench, sample)
        self.runner = Runner(bench, self.colony, progress)
        self.clean = Clean(bench, self.colony, self.runner)
        self.has_timed_retries = False

    def unlike_state(self, specimen: Specimen) -> list[Difference]:
        return self.clean.learn().compare(self.colony.state(specimen))

    def unlike_creation(self, specimen: Specimen) -> list[Difference]:
        counts = _miscounts(specimen.phase, [run.creation for run in self.clean.runs])
        differences = self.unlike_state(specimen)
        missing = {it.about.replace(" missing", " not created") for it in differences if it.about.endswith(" missing")}
        return [*(count for count in counts if count.about not in missing), *differences]

    def unlike_deletion(self, specimen: Specimen) -> list[Difference]:
        counts = _miscounts(specimen.phase, [run.deletion for run in self.clean.runs])
        return [*counts, *self.colony.leftovers(specimen, usual=self.clean.leftovers)]

    def established(self, specimen: Specimen | None = None, *, rest: float = GLANCE) -> Specimen:
        """Create a specimen with no fault, and see it to the usual outcome."""
        specimen = specimen or self.colony.specimen()
        self.colony.create(specimen)
        judge, patience = partial(self.unlike_creation, specimen), self.bench.usual_patience
        if differences := self.bench.settle(judge, rest=rest, patience=patience):
            raise BadStart(differences)
        return specimen

    def remove(self, specimen: Specimen, *, rest: float | None = None) -> None:
        """Delete a specimen with no fault, and require the usual outcome."""
        self.colony.delete(specimen)
        judge, patience = partial(self.unlike_deletion, specimen), self.bench.usual_patience
        require_none(self.bench.settle(judge, rest=rest, patience=patience))

    @contextmanager
    def unseen(self) -> Iterator[None]:
        """Keep the events inside the block from the controller, expire its watches, and wait for it to look again."""
        bench, own = self.bench, {self.sample.kind}
        wanted = bench.traffic.watched_kinds & own
        if not bench.wait(lambda: (kinds := bench.proxy.watched_kinds()) and wanted <= kinds, bench.patience):
            raise NeverFired("a fault never fired: the controller had no watch open to expire")
        # A watch on one namespace or one object may have done its job, and need not come back.
        standing = {it.kind for it in bench.proxy.open_watches() if not (it.namespace or "fieldSelector" in it.query)}
        due = own | (standing & {key.kind for key in self.clean.runs[0].specimen.children})
        with bench.proxy.holding(None, then="expire"):
            bench.tell("no event reaches the controller")
            yield
            position = len(bench.log)
        bench.tell("its watches end with 410 Gone")

        def unread() -> list[str]:
            return sorted(kind for kind in due if not bench.reads_of(kind, position))

        if not bench.wait(lambda: not unread(), bench.patience):
            text = f"The controller does not catch up: it never listed or watched any {' or '.join(unread())} afresh."
            raise Suspicion([Difference("never looks again", text)])

    def confirm(self, circumstance: str, trial: Trial, in_a_crowd: Suspicion | None = None) -> None:
        """Raise a Finding if a trial goes wrong twice in the same way. `in_a_crowd` stands for its first run."""
        if first := in_a_crowd or self.runner.attempt(trial):
            self.clean.learn_more()
            self.runner.repeat(circumstance, trial, first, was_in_a_crowd=in_a_crowd is not None)
        if in_a_crowd:
            self.clean.keeps_company = False


def once_fired(study: Study, trial: Trial) -> Trial:
    """A trial whose fault waits for a write, begun afresh for as long as the controller leaves that write out."""

    def insistent() -> None:
        for _ in range(_TRIES - 1):
            with suppress(NeverFired):
                return trial()
            study.colony.clear()
        return trial()

    return insistent


def in_turn(steps: Iterable[Callable[[], None]]) -> None:
    """A fault that never fires must not hide what a later one would find."""
    doubts: list[NeverFired] = []
    for step in steps:
        try:
            step()
        except NeverFired as doubt:
            doubts.append(doubt)
    if doubts:
        raise doubts[0]


def _miscounts(phase: Phase, clean: list[Phase]) -> Iterator[Difference]:
    """Deletes need no count of their own: given the creates, the end state shows how many objects went."""
    for kind in dict.fromkeys(kind for each in (phase, *clean) for kind in each.creates):
        count, usual = phase.creates[kind], [each.creates[kind] for each in clean]
        if count > max(usual):
            text = (
                f"The controller created {count} {kind} and deleted {phase.deletes[kind]}; "
                f"in a clean run it creates {max(usual)} and deletes {clean[0].deletes[kind]}."
            )
            yield Difference(f"{kind} created", text, final=True)
        elif count < min(usual):
            text = f"The controller created {count} {kind}; in a clean run it creates {min(usual)}."
            yield Difference(f"{kind} not created", text)
