"""Learning what the controller does with one sample when nothing goes wrong."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from operator import or_

from kubeproof.conformance._checks.baseline import Baseline, State
from kubeproof.conformance._checks.bench import GLANCE, Bench
from kubeproof.conformance._checks.colony import Colony
from kubeproof.conformance._checks.runner import Runner, Trial
from kubeproof.conformance._checks.specimen import Key, Phase, Specimen, Write
from kubeproof.conformance._checks.verdicts import Difference, Finding, Suspicion, Unjudged

_FIRST_REST = 0.3
_MOST_RUNS = 5


@dataclass(frozen=True)
class CleanRun:
    specimen: Specimen
    state: State
    creation: Phase
    deletion: Phase
    leftovers: Counter[str]
    wrote_at_rest: bool


class Clean:
    def __init__(self, bench: Bench, colony: Colony, runner: Runner) -> None:
        self._bench, self._colony, self._runner, self._sample = bench, colony, runner, colony.sample
        self.runs: list[CleanRun] = []
        self.keeps_company = False
        """Whether a specimen fares the same beside others as alone."""
        self._first: CleanRun | Finding | Unjudged | None = None
        self._baseline: Baseline | Unjudged | None = None

    @property
    def leftovers(self) -> Counter[str]:
        """What even a clean deletion leaves is a finding of `cleanup` alone."""
        return reduce(or_, (run.leftovers for run in self.runs), Counter[str]())

    @property
    def common_children(self) -> list[Key]:
        """The children that specimens of different names all had."""
        if len(self.runs) < 2 or not self._colony.name_is_free:
            return []
        return [key for key in self.runs[0].specimen.children if key in self.runs[1].specimen.children]

    def first_run(self) -> CleanRun:
        """The sample as it is written, watched for long enough to learn the controller's pace. May raise a Finding."""
        if self._first is None:
            self._runner.progress("watching a first clean run")
            try:
                self._confirm(self._run_first)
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

    def learn_more(self) -> None:
        """Two runs can agree by chance, and a status can lag until the next reconcile. Neither is a finding."""
        if isinstance(self._baseline, Baseline) and len(self.runs) < _MOST_RUNS:
            with suppress(Suspicion, Unjudged), self._runner.running():
                runs = [*self.runs, self._run(self._colony.specimen(), nudged=True)]
                self._baseline, self.runs = self._baseline_of(runs), runs

    def _confirm(self, trial: Trial) -> None:
        if suspicion := self._runner.attempt(trial):
            self._runner.repeat("In a clean run", trial, suspicion)

    def _run_first(self) -> None:
        bench, kind = self._bench, self._sample.kind
        specimen = self._colony.specimen(self._sample.name)
        bench.settle(rest=_FIRST_REST)  # what it creates as it starts is no child
        is_fresh, reads_since = not bench.pace.warm_up, len(bench.log)
        self._create_and_await_action(specimen, bench.patience)
        if is_fresh:
            bench.pace.warm_up = specimen.phase.changes[0].at - bench.ready_at
        bench.settle(rest=max(bench.vigil, 1.5 * (specimen.phase.changes[0].at - specimen.phase.began)))
        if kind not in bench.traffic.watched_kinds:
            polls = (read.at for read in bench.reads_of(kind, reads_since))
            bench.pace.reaction = max([bench.pace.reaction, *_gaps(polls)])
        self._first = self._finish(specimen, bench.patience)

    def _learn(self) -> Baseline:
        first = self.first_run()
        self._runner.progress("learning from clean runs")
        self._confirm(lambda: self._choose_names(first))
        while len(self.runs) < 2:
            self._confirm(lambda: self.runs.append(self._run(self._colony.specimen())))
        baseline = self._baseline_of(self.runs)
        if self._colony.name_is_free:
            with suppress(Suspicion, Unjudged), self._runner.running():
                return self._learn_in_company(baseline)
        return baseline

    def _learn_in_company(self, baseline: Baseline) -> Baseline:
        """What is handed out in turn, such as a port or a Node, is the same in each run alone, and yet may vary."""
        bench, colony, neighbour = self._bench, self._colony, self._colony.specimen()
        colony.create(neighbour)
        bench.settle(lambda: self._unfinished(neighbour), rest=bench.long_rest, patience=bench.usual_patience)
        run = self._run(colony.specimen())
        colony.delete(neighbour)
        left = partial(colony.leftovers, neighbour, usual=self.leftovers)
        bench.settle(left, rest=GLANCE, patience=bench.usual_patience)
        is_mixed_up = any(word in str(run.state.objects) for word in neighbour.placeholders)
        if is_mixed_up or not baseline.differs_in_detail_only(run.state):
            return baseline
        self.runs.append(run)
        self.keeps_company = not colony.may_compete
        return self._baseline_of(self.runs)

    def _baseline_of(self, runs: list[CleanRun]) -> Baseline:
        return Baseline([run.state for run in runs], self._bench.settings)

    def _choose_names(self, first: CleanRun) -> None:
        """Copies get names of their own, unless the API or the controller cares for the sample's name."""
        colony = self._colony
        colony.name_is_free = colony.accepts(colony.new_name())
        if not colony.name_is_free:
            return
        with suppress(Suspicion):
            self.runs = [self._run(colony.specimen())]
        if not self.runs or self.runs[0].state.shape != first.state.shape:
            colony.clear()
            same = self._run(colony.specimen(self._sample.name))
            if not self.runs or same.state.shape == first.state.shape:
                colony.name_is_free, self.runs = False, [same]

    def _run(self, specimen: Specimen, *, nudged: bool = False) -> CleanRun:
        bench = self._bench
        self._create_and_await_action(specimen, bench.usual_patience)
        bench.pace.reaction = max(bench.pace.reaction, specimen.phase.changes[0].at - specimen.phase.began)
        bench.settle(lambda: self._unfinished(specimen), rest=bench.long_rest, patience=bench.usual_patience)
        if nudged:
            usual = list(specimen.phase.changes)
            bench.objects.nudge(specimen.key)
            bench.settle()
            specimen.phase.changes = usual
        in_vain = bench.long_rest + bench.pace.pause_in_deletion
        return self._finish(specimen, in_vain if self.first_run().leftovers else bench.usual_patience)

    def _unfinished(self, specimen: Specimen) -> list[Difference]:
        """On a busy machine a pause can pass for rest, but the first run shows which writes to wait for."""
        first, phase = self.first_run().creation, specimen.phase
        awaited = [
            *(first.creates - phase.creates),
            *(it for it in map(Write.of, first.changes) if not phase.count(it)),
        ]
        return [Difference(str(it), str(it)) for it in awaited]

    def _create_and_await_action(self, specimen: Specimen, patience: float) -> None:
        self._colony.create(specimen)
        if self._bench.wait(lambda: specimen.phase.changes, patience):
            return
        namespaces = {read.namespace for read in self._bench.reads_of(self._sample.kind, 0)}
        if not namespaces & {None, specimen.key.namespace}:
            raise Unjudged(
                f"the controller reads each {self._sample.kind} only in {', '.join(sorted(map(str, namespaces)))}, "
                "and the checks need namespaces of their own. Start it so that it serves all namespaces"
            )
        raise Suspicion([Difference("never acts", f"The controller never acts: it wrote nothing for {specimen}.")])

    def _finish(self, specimen: Specimen, patience: float) -> CleanRun:
        pace, state, creation = self._bench.pace, self._colony.state(specimen), specimen.phase
        wrote_at_rest = creation.writes[-1].at > creation.changes[-1].at + _FIRST_REST
        pace.pause = max([pace.pause, *_gaps(it.at for it in creation.changes)])
        self._colony.delete(specimen)
        left = self._bench.settle(lambda: self._colony.leftovers(specimen), patience=patience)
        moments = [specimen.phase.began, *(it.at for it in specimen.phase.changes)]
        pace.pause_in_deletion = max([pace.pause_in_deletion, *_gaps(moments)])
        return CleanRun(specimen, state, creation, specimen.phase, Counter(it.about for it in left), wrote_at_rest)


def _gaps(moments: Iterable[float]) -> list[float]:
    return [later - earlier for earlier, later in pairwise(moments)]
