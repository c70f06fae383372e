"""Clean runs: learning what the controller does with one sample when nothing goes wrong."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from operator import or_

from kubeproof.conformance._checks.baseline import Baseline, State
from kubeproof.conformance._checks.controller import ProxiedController
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.instance import SampleInstance, WriteLog
from kubeproof.conformance._checks.instances import SampleInstances
from kubeproof.conformance._checks.keys import Key, WriteType
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.outcomes import Difference, Finding, TrialFailure, Unjudged
from kubeproof.conformance._checks.phases import CREATION, DELETION, Phase
from kubeproof.conformance._checks.trials import Trial, TrialRunner

_MAX_RUNS = 5


@dataclass(frozen=True)
class CleanRun:
    instance: SampleInstance
    state: State
    """At the end of the creation."""
    logs: dict[Phase, WriteLog]
    """In the order of the phases."""
    leftovers: Counter[str]
    """The topics of what the deletion left behind."""
    wrote_at_rest: bool


class BaselineRecorder:
    """Makes the clean runs when they are first needed, and keeps them for all checks."""

    def __init__(
        self,
        controller: ProxiedController,
        instances: SampleInstances,
        trials: TrialRunner,
        objects: Objects,
        exemptions: Exemptions,
    ) -> None:
        self._controller, self._instances, self._trials = controller, instances, trials
        self._objects, self._exemptions = objects, exemptions
        self._wait, self._sample = controller.waiter, instances.sample
        self.runs: list[CleanRun] = []
        self.instances_are_independent = False
        """Whether an instance ends the same beside others as alone."""
        self._first: CleanRun | Finding | Unjudged | None = None
        self._baseline: Baseline | Unjudged | None = None

    @property
    def phases(self) -> list[Phase]:
        """The phases that the clean runs went through, in order."""
        return list(self.first_run().logs)

    @property
    def children(self) -> list[Key]:
        """The children of one clean run."""
        self.learn()
        return list(self.runs[0].instance.children)

    @property
    def leftovers(self) -> Counter[str]:
        """What even a clean deletion leaves behind. Only `cleanup` reports that."""
        return reduce(or_, (run.leftovers for run in self.runs), Counter[str]())

    @property
    def common_children(self) -> list[Key]:
        """The children that instances of different names all had."""
        if len(self.runs) < 2 or not self._instances.can_be_renamed:
            return []
        return [key for key in self.runs[0].instance.children if key in self.runs[1].instance.children]

    def first_run(self) -> CleanRun:
        """The sample as it is written, watched for long enough to learn the controller's pace. May raise a Finding."""
        if self._first is None:
            self._trials.progress("watching a first clean run")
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
                self._baseline = Unjudged(f"there is no clean run to compare with. {finding.failure}")
            except Unjudged as problem:
                self._baseline = problem
        if isinstance(self._baseline, Unjudged):
            raise self._baseline
        return self._baseline

    def add_run(self) -> None:
        """Widen the baseline before a finding: two runs can agree by chance, and a status can lag by one reconcile."""
        if isinstance(self._baseline, Baseline) and len(self.runs) < _MAX_RUNS:
            with suppress(TrialFailure, Unjudged), self._trials.running():
                runs = [*self.runs, self._run(self._instances.new(), reconcile_again=True)]
                self._baseline, self.runs = self._baseline_of(runs), runs

    def _confirm(self, trial: Trial) -> None:
        if failure := self._trials.attempt(trial):
            self._trials.repeat("In a clean run", trial, failure)

    def _run_first(self) -> None:
        controller, wait, kind = self._controller, self._wait, self._sample.kind
        instance = self._instances.new(self._sample.name)
        wait.settle(quiet_period=wait.timeouts.startup_quiet_period)
        is_fresh, position = not wait.pace.warm_up, controller.request_count
        self._create_and_await_change(instance, wait.patience)
        first_change = instance.log.changes[0].at
        if is_fresh:
            wait.pace.warm_up = first_change - controller.ready_at
        wait.settle(quiet_period=max(wait.idle_watch, 1.5 * (first_change - instance.log.began)))
        if not controller.has_watched(kind):
            polls = (read.at for read in controller.reads_of(kind, position))
            wait.pace.reaction = max([wait.pace.reaction, *_gaps(polls)])
        self._first = self._finish(instance, wait.patience)

    def _learn(self) -> Baseline:
        first = self.first_run()
        self._trials.progress("learning from clean runs")
        self._confirm(lambda: self._try_another_name(first))
        while len(self.runs) < 2:
            self._confirm(lambda: self.runs.append(self._run(self._instances.new())))
        baseline = self._baseline_of(self.runs)
        if self._instances.can_be_renamed:
            with suppress(TrialFailure, Unjudged), self._trials.running():
                return self._learn_beside_another(baseline)
        return baseline

    def _learn_beside_another(self, baseline: Baseline) -> Baseline:
        """What is allocated in turn, such as a port or a Node, is seen to vary only while two instances exist."""
        wait, instances, other = self._wait, self._instances, self._instances.new()
        instances.create(other)
        self._await_usual_writes(other)
        run = self._run(instances.new())
        instances.delete(other)
        left = partial(instances.leftovers, other, usual=self.leftovers)
        wait.settle(left, quiet_period=wait.timeouts.short_quiet_period, patience=wait.usual_patience)
        is_mixed_up = any(word in str(run.state.objects) for word in other.placeholders)
        if is_mixed_up or not baseline.differs_in_detail_only(run.state):
            return baseline
        self.runs.append(run)
        self.instances_are_independent = not instances.may_compete
        return self._baseline_of(self.runs)

    def _baseline_of(self, runs: list[CleanRun]) -> Baseline:
        return Baseline([run.state for run in runs], self._exemptions)

    def _try_another_name(self, first: CleanRun) -> None:
        """Instances get names of their own, unless the API or the controller insists on the sample's name."""
        instances = self._instances
        instances.can_be_renamed = instances.accepts(instances.new_name())
        if not instances.can_be_renamed:
            return
        with suppress(TrialFailure):
            self.runs = [self._run(instances.new())]
        if not self.runs or self.runs[0].state.shape != first.state.shape:
            instances.clear()
            same = self._run(instances.new(self._sample.name))
            if not self.runs or same.state.shape == first.state.shape:
                instances.can_be_renamed, self.runs = False, [same]

    def _run(self, instance: SampleInstance, *, reconcile_again: bool = False) -> CleanRun:
        wait = self._wait
        self._create_and_await_change(instance, wait.usual_patience)
        wait.pace.reaction = max(wait.pace.reaction, instance.log.changes[0].at - instance.log.began)
        self._await_usual_writes(instance)
        if reconcile_again:
            usual = list(instance.log.changes)
            self._objects.touch(instance.key)
            wait.settle()
            instance.log.changes = usual
        # If the first deletion left something behind, a long wait for it would be in vain.
        short_patience = wait.long_quiet_period + wait.pace.pause_in_deletion
        return self._finish(instance, short_patience if self.first_run().leftovers else wait.usual_patience)

    def _await_usual_writes(self, instance: SampleInstance) -> None:
        """On a busy machine a pause can look like the end, but the first run shows which writes to wait for."""
        first, log, wait = self.first_run().logs[CREATION], instance.log, self._wait

        def awaited() -> list[Difference]:
            types = (it for it in map(WriteType.of, first.changes) if not log.count(it))
            return [Difference(str(it), str(it)) for it in [*(first.creates - log.creates), *types]]

        wait.settle(awaited, quiet_period=wait.long_quiet_period, patience=wait.usual_patience)

    def _create_and_await_change(self, instance: SampleInstance, patience: float) -> None:
        self._instances.create(instance)
        if self._wait.until(lambda: instance.log.changes, patience):
            return
        namespaces = {read.namespace for read in self._controller.reads_of(self._sample.kind)}
        if not namespaces & {None, instance.key.namespace}:
            raise Unjudged(
                f"the controller reads each {self._sample.kind} only in {', '.join(sorted(map(str, namespaces)))}, "
                "and the checks need namespaces of their own. Start it so that it serves all namespaces"
            )
        raise TrialFailure([Difference("never acts", f"The controller never acts: it wrote nothing for {instance}.")])

    def _finish(self, instance: SampleInstance, patience: float) -> CleanRun:
        """Record the state of an instance, delete it, and record what is left."""
        wait, state, creation = self._wait, self._instances.state(instance), instance.log
        wrote_at_rest = creation.writes[-1].at > creation.changes[-1].at + wait.timeouts.late_write
        wait.pace.pause = max([wait.pace.pause, *_gaps(it.at for it in creation.changes)])
        self._instances.delete(instance)
        left = wait.settle(lambda: self._instances.leftovers(instance), patience=patience)
        moments = [instance.log.began, *(it.at for it in instance.log.changes)]
        wait.pace.pause_in_deletion = max([wait.pace.pause_in_deletion, *_gaps(moments)])
        logs = {CREATION: creation, DELETION: instance.log}
        return CleanRun(instance, state, logs, Counter(it.topic for it in left), wrote_at_rest)


def _gaps(moments: Iterable[float]) -> list[float]:
    return [later - earlier for earlier, later in pairwise(moments)]
