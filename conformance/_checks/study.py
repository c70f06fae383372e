"""Learning what the controller does with one sample, and confirming what a trial suspects."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from kubeproof.conformance._checks.baseline import Baseline, State
from kubeproof.conformance._checks.bench import Bench
from kubeproof.conformance._checks.colony import Colony
from kubeproof.conformance._checks.sample import Sample
from kubeproof.conformance._checks.settings import PATIENCE
from kubeproof.conformance._checks.specimen import Phase, Specimen, Write
from kubeproof.conformance._checks.verdicts import (
    BadStart,
    Difference,
    Finding,
    NeverFired,
    Suspicion,
    Unjudged,
    require_none,
)

Trial = Callable[[], None]

# Rest enough where the outcome is known, and nothing has been done to provoke more.
GLANCE = 0.1

_FIRST_REST = 0.3
_REPEATS = 2
_TRIES = 3
_MOST_RUNS = 5


@dataclass(frozen=True)
class CleanRun:
    specimen: Specimen
    state: State
    creation: Phase
    deletion: Phase
    leftovers: Counter[str]
    wrote_at_rest: bool


class Study:
    def __init__(self, bench: Bench, sample: Sample, progress: Callable[[str], None]) -> None:
        self.bench, self.sample, self.progress = bench, sample, progress
        self.colony = Colony(bench, sample)
        self.notes: list[str] = []
        self.runs: list[CleanRun] = []
        self.name_is_free = True
        self.keeps_company = False
        self.has_timed_retries = False
        self._first: CleanRun | Finding | Unjudged | None = None
        self._baseline: Baseline | Unjudged | None = None

    @property
    def vigil(self) -> float:
        """How long a controller at rest is watched."""
        settings = self.bench.settings
        return max((settings.patience or PATIENCE) * settings.time_scale / 3, 2.5 * self.bench.pace.reaction)

    def first_run(self) -> CleanRun:
        """The sample as it is written, watched for long enough to learn the controller's pace. May raise a Finding."""
        if self._first is None:
            self.progress("watching a first clean run")
            try:
                self.confirm("In a clean run", self._run_first)
            except (Finding, Unjudged) as problem:
                self._first = problem
        if isinstance(self._first, Exception):
            raise self._first
        assert self._first is not None
        return self._first

    def learn(self) -> Baseline:
        if self._baseline is None:
            try:
                self._baseline = self._learn()
            except Finding as finding:
                self._baseline = Unjudged(f"there is no clean run to compare with. {finding.suspicion}")
            except Unjudged as problem:
                self._baseline = problem
        if isinstance(self._baseline, Unjudged):
            raise self._baseline
        return self._baseline

    def specimen(self, name: str | None = None, namespace: str | None = None) -> Specimen:
        name = name or (self.colony.new_name() if self.name_is_free else self.sample.name)
        return self.colony.prepare(name, namespace)

    def start(self) -> None:
        self.bench.start(self.sample.kind)

    def unlike_creation(self, specimen: Specimen) -> list[Difference]:
        counts = _excess(specimen.phase, [run.creation for run in self.runs])
        return [*counts, *self.learn().compare(self.colony.state(specimen))]

    def unlike_deletion(self, specimen: Specimen) -> list[Difference]:
        counts = _excess(specimen.phase, [run.deletion for run in self.runs])
        return [*counts, *self.colony.leftovers(specimen, usual=self.usual_leftovers)]

    @property
    def usual_leftovers(self) -> Counter[str]:
        """What even a clean deletion leaves is a finding of `cleanup` alone."""
        return _most([run.leftovers for run in self.runs])

    def established(self, specimen: Specimen | None = None, *, rest: float = GLANCE) -> Specimen:
        """Create a specimen with no fault, and see it to the usual outcome."""
        specimen = specimen or self.specimen()
        self.colony.create(specimen)
        judge, patience = partial(self.unlike_creation, specimen), self.bench.usual_patience
        if differences := self.bench.settle(judge, rest=rest, patience=patience):
            raise BadStart(differences)
        return specimen

    @contextmanager
    def unseen(self) -> Iterator[None]:
        """Keep the events inside the block from the controller, expire its watches, and wait for it to look again."""
        bench = self.bench
        wanted = bench.traffic.watched_kinds & {self.sample.kind}
        if not bench.wait(lambda: (kinds := bench.proxy.watched_kinds()) and wanted <= kinds, bench.patience):
            raise NeverFired("a fault never fired: the controller had no watch open to expire")
        with bench.proxy.holding(None, then_expire=True):
            bench.tell("no event reaches the controller")
            yield
            position = len(bench.log)
        bench.tell("its watches end with 410 Gone")
        if not bench.wait(lambda: bench.reads_of(self.sample.kind, position), bench.patience):
            text = f"The controller does not catch up: it never listed or watched any {self.sample.kind} afresh."
            raise Suspicion([Difference("never looks again", text)])

    def remove(self, specimen: Specimen, *, rest: float | None = None) -> None:
        """Delete a specimen with no fault, and require the usual outcome."""
        self.colony.delete(specimen)
        judge, patience = partial(self.unlike_deletion, specimen), self.bench.usual_patience
        require_none(self.bench.settle(judge, rest=rest, patience=patience))

    def confirm(self, circumstance: str, trial: Trial, in_a_crowd: Suspicion | None = None) -> None:
        """Raise a Finding if a trial goes wrong twice in the same way. `in_a_crowd` stands for its first run."""
        first = in_a_crowd or self.attempt(trial)
        if first is None:
            return
        self.progress("confirming a finding")
        self._learn_more()
        suspected = {difference.about for difference in first.differences}
        for _ in range(_REPEATS):
            again = self.attempt(trial, hurried=True)
            if again and suspected & {difference.about for difference in again.differences}:
                if isinstance(again, BadStart):
                    raise Unjudged(f"a run with no fault did not end as the clean runs did. {again}")
                again.circumstance = circumstance
                raise Finding(again)
            if in_a_crowd and not again:
                self.keeps_company = False
                return
            suspected |= {difference.about for difference in again.differences} if again else set()
        if again:
            raise Unjudged(f"{circumstance}, no two runs went wrong alike. The last: {again}")
        self.notes.append(f"Not confirmed by {_REPEATS} more runs: {circumstance}: {first.differences[0].text}")

    def confirm_once_fired(
        self, circumstance: str, trial: Trial, in_a_crowd: Suspicion | None = None, *, is_a_repeat: bool
    ) -> None:
        """As `confirm`, for a fault that waits for a write. A controller may merge a repeated write into the first."""
        for tries_left in reversed(range(_TRIES)):
            try:
                self.confirm(circumstance, trial, in_a_crowd)
            except NeverFired:
                if not (tries_left or is_a_repeat):
                    raise
            else:
                return
        self.notes.append(f"Never fired, as the controller made do with fewer writes: {circumstance}.")

    def attempt(self, trial: Trial, *, hurried: bool = False) -> Suspicion | None:
        try:
            with self.running(hurried=hurried):
                trial()
        except Suspicion as suspicion:
            return suspicion
        return None

    @contextmanager
    def running(self, *, hurried: bool = False) -> Iterator[None]:
        """One run. After a bad one the controller is replaced, since it may carry the damage in its memory."""
        began, self.bench.hurried = time.monotonic(), hurried
        try:
            self.start()
            yield
        except Exception as error:
            if isinstance(error, Suspicion):
                error.story = self.bench.story(began)
            self.colony.clear()
            self.bench.kill(quietly=True)
            raise
        self.colony.clear()

    def _run_first(self) -> None:
        bench = self.bench
        specimen = self.colony.prepare(self.sample.name)
        bench.settle(rest=_FIRST_REST)  # what it creates as it starts is no child
        is_fresh, reads_since = not bench.pace.warm_up, len(bench.log)
        self._create_and_await_action(specimen, bench.patience)
        if is_fresh:
            bench.pace.warm_up = specimen.phase.changes[0].at - bench.ready_at
        bench.settle(rest=max(self.vigil, 1.5 * (specimen.phase.changes[0].at - specimen.phase.began)))
        if self.sample.kind not in bench.traffic.watched_kinds:
            polls = [read.at for read in bench.reads_of(self.sample.kind, reads_since)]
            bench.pace.reaction = max([bench.pace.reaction, *(b - a for a, b in pairwise(polls))])
        self._first = self._finish_run(specimen, bench.patience)

    def _learn(self) -> Baseline:
        first = self.first_run()
        self.progress("learning from clean runs")
        self.confirm("In a clean run", lambda: self._choose_names(first))
        while len(self.runs) < 2:
            self.confirm("In a clean run", lambda: self.runs.append(self._run_clean(self.specimen())))
        baseline = self._baseline_of(self.runs)
        if self.name_is_free:
            with suppress(Suspicion, Unjudged), self.running():
                return self._learn_in_company(baseline)
        return baseline

    def _learn_in_company(self, baseline: Baseline) -> Baseline:
        """What is handed out in turn, such as a port or a Node, is the same in each run alone, and yet may vary."""
        neighbour = self.specimen()
        self.colony.create(neighbour)
        self.bench.settle(lambda: self._unfinished(neighbour), rest=self.long_rest, patience=self.bench.usual_patience)
        run = self._run_clean(self.specimen())
        self.colony.delete(neighbour)
        left = partial(self.colony.leftovers, neighbour, usual=self.usual_leftovers)
        self.bench.settle(left, rest=GLANCE, patience=self.bench.usual_patience)
        is_mixed_up = any(word in str(run.state.objects) for word in neighbour.placeholders)
        if is_mixed_up or not baseline.differs_in_detail_only(run.state):
            return baseline
        self.runs.append(run)
        self.keeps_company = not self.colony.may_compete
        return self._baseline_of(self.runs)

    def _baseline_of(self, runs: list[CleanRun]) -> Baseline:
        return Baseline([run.state for run in runs], self.bench.settings)

    def _choose_names(self, first: CleanRun) -> None:
        """Copies get names of their own, unless the API or the controller cares for the sample's name."""
        self.name_is_free = self.colony.accepts(self.colony.new_name())
        if not self.name_is_free:
            return
        with suppress(Suspicion):
            self.runs = [self._run_clean(self.specimen())]
        if not self.runs or self.runs[0].state.shape != first.state.shape:
            self.colony.clear()
            same = self._run_clean(self.colony.prepare(self.sample.name))
            if not self.runs or same.state.shape == first.state.shape:
                self.name_is_free, self.runs = False, [same]

    def _learn_more(self) -> None:
        """Two runs can agree by chance, and a status can lag until the next reconcile. Neither is a finding."""
        if isinstance(self._baseline, Baseline) and len(self.runs) < _MOST_RUNS:
            with suppress(Suspicion, Unjudged), self.running():
                runs = [*self.runs, self._run_clean(self.specimen(), nudged=True)]
                self._baseline, self.runs = self._baseline_of(runs), runs

    def _run_clean(self, specimen: Specimen, *, nudged: bool = False) -> CleanRun:
        bench = self.bench
        self._create_and_await_action(specimen, bench.usual_patience)
        bench.pace.reaction = max(bench.pace.reaction, specimen.phase.changes[0].at - specimen.phase.began)
        bench.settle(lambda: self._unfinished(specimen), rest=self.long_rest, patience=bench.usual_patience)
        if nudged:
            usual = list(specimen.phase.changes)
            bench.objects.nudge(specimen.key)
            bench.settle()
            specimen.phase.changes = usual
        return self._finish_run(specimen, self.long_rest if self.first_run().leftovers else bench.usual_patience)

    @property
    def long_rest(self) -> float:
        return self.bench.rest + 1.25 * self.bench.pace.pause

    def _unfinished(self, specimen: Specimen) -> list[Difference]:
        """On a busy machine a pause can pass for rest, but the first run shows which writes to wait for."""
        first, phase = self.first_run().creation, specimen.phase
        awaited = [
            *(first.creates - phase.creates),
            *(it for it in map(Write.of, first.changes) if not phase.count(it)),
        ]
        return [Difference(str(it), str(it)) for it in awaited]

    def _create_and_await_action(self, specimen: Specimen, patience: float) -> None:
        self.colony.create(specimen)
        if self.bench.wait(lambda: specimen.phase.changes, patience):
            return
        namespaces = {read.namespace for read in self.bench.reads_of(self.sample.kind, 0)}
        if not namespaces & {None, specimen.key.namespace}:
            raise Unjudged(
                f"the controller reads each {self.sample.kind} only in {', '.join(sorted(map(str, namespaces)))}, "
                "and the checks need namespaces of their own. Start it so that it serves all namespaces"
            )
        raise Suspicion([Difference("never acts", f"The controller never acts: it wrote nothing for {specimen}.")])

    def _finish_run(self, specimen: Specimen, patience: float) -> CleanRun:
        state, creation = self.colony.state(specimen), specimen.phase
        wrote_at_rest = creation.writes[-1].at > creation.changes[-1].at + _FIRST_REST
        self._note_pauses(creation)
        self.colony.delete(specimen)
        left = self.bench.settle(lambda: self.colony.leftovers(specimen), patience=patience)
        self._note_pauses(specimen.phase, from_start=True)
        return CleanRun(specimen, state, creation, specimen.phase, Counter(it.about for it in left), wrote_at_rest)

    def _note_pauses(self, phase: Phase, *, from_start: bool = False) -> None:
        moments = [phase.began] * from_start + [change.at for change in phase.changes]
        self.bench.pace.pause = max([self.bench.pace.pause, *(b - a for a, b in pairwise(moments))])


def _most(counters: list[Counter[str]]) -> Counter[str]:
    most: Counter[str] = Counter()
    for counter in counters:
        most |= counter
    return most


def _excess(phase: Phase, clean: list[Phase]) -> Iterator[Difference]:
    """Deletes need no count of their own: given the creates, the end state shows how many objects went."""
    most = _most([usual.creates for usual in clean])
    for kind, count in (phase.creates - most).items():
        text = (
            f"The controller created {most[kind] + count} {kind} and deleted {phase.deletes[kind]}; "
            f"in a clean run it creates {most[kind]} and deletes {clean[0].deletes[kind]}."
        )
        yield Difference(f"{kind} created", text, final=True)
    for kind in most:
        if phase.creates[kind] < (least := min(usual.creates[kind] for usual in clean)):
            text = f"The controller created {phase.creates[kind]} {kind}; in a clean run it creates {least}."
            yield Difference(f"{kind} not created", text)
