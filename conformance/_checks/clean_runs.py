"""Clean runs: learning what the controller does with one sample when nothing goes wrong."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from kubeproof.conformance._checks.baseline import Baseline, State, counted, outcome_difference, shape_difference
from kubeproof.conformance._checks.controller import ProxiedController
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.instance import SampleInstance, WriteLog, is_creation
from kubeproof.conformance._checks.instances import SampleInstances
from kubeproof.conformance._checks.keys import GroupKind, Key, WriteType
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.outcomes import (
    ControllerCrash,
    Difference,
    Disagreement,
    Finding,
    NeverActs,
    Refused,
    TrialFailure,
    Unjudged,
    require_none,
)
from kubeproof.conformance._checks.phases import CREATION, DELETION, Phase
from kubeproof.conformance._checks.side_effects import Fact
from kubeproof.conformance._checks.status import says_singleton
from kubeproof.conformance._checks.trials import Trial, TrialRunner

_CLEAN_RUN = "In a clean run"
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
    lasting_effects: frozenset[Fact]
    wrote_at_rest: bool
    state_after_reconcile: State | None = None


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
        self._first: CleanRun | Finding | Unjudged | None = None
        self._learned: Baseline | Unjudged | None = None
        self._learned_runs: list[CleanRun] = []
        self._added_runs: list[CleanRun] = []
        self._widened: Baseline | None = None
        self.finding: Finding | None = None
        """What the controller did wrong in a clean run, such as a crash. `converges` reports it."""
        self.was_consulted = False
        """Whether the current check has asked for the baseline."""
        self.instances_are_independent = False
        """Whether an instance ends the same beside others as alone."""

    @property
    def runs(self) -> list[CleanRun]:
        """The runs that the baseline is made of. The first run is not among them, as it has the sample's own name."""
        return [*self._learned_runs, *self._added_runs]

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
    def kinds_not_made_in_deletion(self) -> set[GroupKind]:
        """The kinds of its children, but for those of which each clean deletion makes a new one, such as a Job."""
        kinds = {key.kind for key in self.children}
        return {kind for kind in kinds if not all(kind in run.logs[DELETION].new_kinds for run in self.runs)}

    @property
    def leftovers(self) -> Counter[str]:
        """What every clean deletion leaves behind. Only `cleanup` reports that."""
        return self.runs[0].leftovers

    @property
    def lasting_effects(self) -> frozenset[Fact]:
        """What any clean deletion leaves changed. Only `changes-undone` reports that."""
        return frozenset().union(*(run.lasting_effects for run in self.runs))

    @property
    def can_batch(self) -> bool:
        """Whether instances share no object, and each request shows which of them it is for."""
        self.learn()
        one, other, *_ = self.runs
        return (
            self.instances_are_independent
            and one.instance.children.keys().isdisjoint(other.instance.children)
            and all(
                run.instance.is_named_in(change)
                if is_creation(change)
                else run.instance.has(Key.at(change)) or (change.namespace or "") == run.instance.own_namespace
                for run in self.runs
                for log in run.logs.values()
                for change in log.changes
            )
        )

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
        self.was_consulted = True
        if self._learned is None:
            try:
                self._learned = self._learn()
            except Finding as finding:
                self.finding = finding
                self._learned = Unjudged(f"there is no clean run to compare with. {finding.failure.explained}")
            except Unjudged as problem:
                self._learned = problem
            # The check that comes first gets a fresh process, as the later ones do.
            self._controller.discard()
            if isinstance(crash := self._controller.take_crash(), ControllerCrash):
                self.finding = self.finding or Finding("After a clean run", crash)
        if isinstance(self._learned, Unjudged):
            raise self._learned
        return self._widened or self._learned

    def add_run(self) -> None:
        """Widen the baseline before a finding: two runs can agree by chance, and a status can lag by one reconcile."""
        if not (self.was_consulted and isinstance(self._learned, Baseline) and len(self.runs) < _MAX_RUNS):
            return
        try:
            with self._trials.running(_CLEAN_RUN):
                run = self._run(self._instances.new(), like=self.runs[0], reconcile_again=True)
        except (TrialFailure, Unjudged) as problem:
            raise Disagreement(f"a further one failed. {problem}") from None
        self._widened = self._baseline_of([*self.runs, run])
        self._added_runs.append(run)

    def end_check(self) -> None:
        """Forget what one check has added, so that the next does not depend on it."""
        self._added_runs, self._widened, self.was_consulted = [], None, False

    def summary(self) -> list[str]:
        if not isinstance(self._first, CleanRun):
            return []
        children = counted((self.runs or [self._first])[0].state.shape)
        lines = [f"Children learned for {self._sample.kind} {self._sample.name}: {children}."]
        if namespace := self._instances.dependencies.only_namespace:
            lines.append(f"  Judged in the one namespace {namespace}.")
        if self._instances.is_singleton:
            lines.append("  Judged as a singleton, one object at a time.")
        if isinstance(self._learned, Baseline) and (varying := self._learned.varying_fields()):
            lines.append(f"  Not compared, as clean runs differ in them: {', '.join(varying)}.")
        return lines

    def _confirm(self, trial: Trial) -> None:
        if failure := self._trials.attempt(_CLEAN_RUN, trial):
            self._trials.repeat(_CLEAN_RUN, trial, failure)

    def _run_first(self) -> None:
        controller, wait, kind = self._controller, self._wait, self._sample.kind
        instance = self._instances.new(self._sample.name)
        wait.settle(quiet_period=wait.timeouts.startup_quiet_period)
        is_fresh, position = not wait.pace.warm_up, controller.request_count
        self._create_and_await_change(instance, max(wait.patience, wait.longest_period))
        first_change = instance.log.changes[0].at
        if is_fresh:
            wait.pace.warm_up = first_change - controller.ready_at
        wait.settle(quiet_period=max(wait.idle_watch, 1.5 * (first_change - instance.log.began)))
        if not controller.has_watched(kind):
            polls = (read.at for read in controller.reads_of(kind, position))
            wait.pace.reaction = max([wait.pace.reaction, *_gaps(polls)])
        self._first = self._finish(instance, self._instances.state(instance), Counter(), wait.patience)

    def _learn(self) -> Baseline:
        first, runs = self.first_run(), self._learned_runs
        self._trials.progress("learning from clean runs")
        self._confirm(lambda: runs.append(self._run_second(first)))
        while len(runs) < 2:
            self._confirm(lambda: runs.append(self._run(self._instances.new(), like=runs[0])))
        baseline = self._baseline_of(runs)
        # Children with fixed names, in the only place where objects can be, leave room for one object.
        if not self._instances.have_own_namespaces and 0 < len(self.common_children) == len(runs[0].instance.children):
            self._instances.is_singleton = True
        if self._instances.can_be_renamed and not self._instances.is_singleton:
            circumstance = "With two objects at once, and no fault"
            try:
                with self._trials.running(circumstance):
                    self._learn_beside_another(baseline)
            except Finding as crash:
                self.finding = crash
            except (TrialFailure, Unjudged) as problem:
                self._trials.note(f"{circumstance}, one did not end as it does alone. {problem}")
        return self._baseline_of(runs)

    def _run_second(self, first: CleanRun) -> CleanRun:
        """Instances get names of their own, unless the API or the controller insists on the sample's name."""
        instances = self._instances
        instances.can_be_renamed = not instances.is_singleton and instances.accepts(instances.new_name())
        renamed = self._run_renamed(first) if instances.can_be_renamed else None
        if isinstance(renamed, CleanRun) and not self._difference(first, renamed):
            return renamed
        self._trials.reset()
        same = self._run(instances.new(self._sample.name), like=first)
        if difference := self._difference(first, same):
            # What a controller creates only once, as it starts or for its first object, is no child.
            if not first.state.shape > same.state.shape or outcome_difference(
                first.state, same.state, self._exemptions
            ):
                raise Disagreement(difference)
            self._trials.note(f"Only the first clean run had {counted(first.state.shape - same.state.shape)}.")
        if renamed is None:
            return same
        # Either the name matters, or that run went wrong by chance.
        self._trials.reset()
        again = self._run_renamed(same)
        if isinstance(again, CleanRun) and not self._difference(same, again):
            if difference := self._difference(same, renamed):
                raise Disagreement(difference)
            return again
        instances.can_be_renamed = False
        return same

    def _run_renamed(self, like: CleanRun) -> CleanRun | NeverActs:
        try:
            return self._run(self._instances.new(), like=like)
        except NeverActs as failure:
            return failure

    def _learn_beside_another(self, baseline: Baseline) -> None:
        """What is allocated in turn, such as a port or a Node, is seen to vary only while two instances exist."""
        wait, instances, other = self._wait, self._instances, self._instances.new()
        instances.create(other)
        self._await_usual_writes(other)
        second = instances.new()
        try:
            run = self._run(second, like=self.runs[0], may_differ=True)
        except Refused as refusal:
            instances.is_singleton = not (second.admitted or refusal.by_webhook)
            if instances.is_singleton:
                return
            raise
        if not run.state.children and says_singleton(run.state.objects.get(second.key, {})):
            instances.is_singleton = True
            return
        instances.delete(other)
        left = partial(instances.leftovers, other, usual=self.leftovers)
        wait.settle(left, quiet_period=wait.timeouts.short_quiet_period, patience=wait.usual_patience)
        if any(word in str(run.state.objects) for word in other.placeholders):
            raise Unjudged(f"The objects of {run.instance} mention {other}.")
        if not baseline.differs_in_detail_only(run.state):
            require_none(baseline.compare(run.state))
        self._baseline_of([*self.runs, run])
        self._learned_runs.append(run)
        self.instances_are_independent = not instances.dependencies.may_run_out

    def _baseline_of(self, runs: list[CleanRun]) -> Baseline:
        for run in runs:
            if difference := _leftover_difference(runs[0], run):
                raise Disagreement(difference)
        reconciled = [run.state_after_reconcile for run in runs if run.state_after_reconcile]
        return Baseline([run.state for run in runs], self._exemptions, reconciled_again=reconciled)

    def _difference(self, one: CleanRun, other: CleanRun | NeverActs) -> str | None:
        if isinstance(other, NeverActs):
            return str(other)
        return (
            shape_difference(one.state, other.state)
            or outcome_difference(one.state, other.state, self._exemptions)
            or _leftover_difference(one, other)
        )

    def _run(
        self, instance: SampleInstance, *, like: CleanRun, may_differ: bool = False, reconcile_again: bool = False
    ) -> CleanRun:
        """Unless it `may_differ`, the run is given time to end as `like` did, so that a slow one is not a bad one."""
        wait = self._wait

        def unlike() -> list[Difference]:
            text = outcome_difference(like.state, self._instances.state(instance), self._exemptions)
            return [Difference("outcome", text)] if text else []

        self._create_and_await_change(instance, wait.usual_patience)
        wait.pace.reaction = max(wait.pace.reaction, instance.log.changes[0].at - instance.log.began)
        self._await_usual_writes(instance)
        if not may_differ and unlike():
            wait.settle(unlike, patience=wait.usual_patience)
        state, reconciled = self._instances.state(instance), None
        if reconcile_again:
            usual = list(instance.log.changes)
            self._objects.touch(instance.key)
            wait.settle()
            instance.log.changes, reconciled = usual, self._instances.state(instance)
        run = self._finish(instance, state, like.leftovers, wait.usual_patience if may_differ else wait.patience)
        return replace(run, state_after_reconcile=reconciled)

    def _await_usual_writes(self, instance: SampleInstance) -> None:
        """On a busy machine a pause can look like the end, but the first run shows which writes to wait for."""
        first, log, wait = self.first_run().logs[CREATION], instance.log, self._wait
        effects = self.first_run().state.side_effects
        awaits_pods = effects.uids and not effects.rolling_out

        def awaited() -> list[Difference]:
            types = (it for it in map(WriteType.of, first.changes) if not log.count(it))
            rollouts = self._instances.state(instance).side_effects.rolling_out if awaits_pods else ()
            return [Difference(str(it), str(it)) for it in [*(first.creates - log.creates), *types, *rollouts]]

        wait.settle(awaited, quiet_period=wait.long_quiet_period, patience=wait.usual_patience)

    def _create_and_await_change(self, instance: SampleInstance, patience: float) -> None:
        self._instances.create(instance)
        if self._wait.until(lambda: instance.log.changes, patience):
            return
        namespaces = {read.namespace for read in self._controller.reads_of(self._sample.kind)}
        if not namespaces & {None, instance.key.namespace}:
            raise Unjudged(
                f"the controller reads each {self._sample.kind} only in {', '.join(sorted(map(str, namespaces)))}, "
                f"and not in {instance.key.namespace}. Name the one that it serves with --namespace"
            )
        raise NeverActs(f"it changed nothing for {instance}")

    def _finish(self, instance: SampleInstance, state: State, expected: Counter[str], patience: float) -> CleanRun:
        """Delete an instance, and record what is left. The `expected` leftovers get only a short wait."""
        wait, creation, leftovers = self._wait, instance.log, partial(self._instances.leftovers, instance)
        wrote_at_rest = creation.writes[-1].at > creation.changes[-1].at + wait.timeouts.late_write
        wait.pace.pause = max([wait.pace.pause, *_gaps(it.at for it in creation.changes)])
        self._instances.delete(instance)
        quiet_period = wait.long_quiet_period + wait.pace.pause_in_deletion if expected else None
        wait.settle(partial(leftovers, usual=expected), quiet_period=quiet_period, patience=patience)
        moments = [instance.log.began, *(it.at for it in instance.log.changes)]
        wait.pace.pause_in_deletion = max([wait.pace.pause_in_deletion, *_gaps(moments)])
        logs, topics = {CREATION: creation, DELETION: instance.log}, Counter(it.topic for it in leftovers())
        return CleanRun(instance, state, logs, topics, self._instances.lasting_effects(instance), wrote_at_rest)


def _leftover_difference(one: CleanRun, other: CleanRun) -> str | None:
    topics = (one.leftovers - other.leftovers) | (other.leftovers - one.leftovers)
    kinds = ", ".join(topic.removesuffix(" left") for topic in topics)
    return f"the deletion left a {kinds} behind in one of them only." if topics else None


def _gaps(moments: Iterable[float]) -> list[float]:
    return [later - earlier for earlier, later in pairwise(moments)]
