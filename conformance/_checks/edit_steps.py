"""Steps of a trial that has an instance for each of several changes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, TypeAlias

from kubeproof._formats.objects import Obj, dig
from kubeproof.conformance._checks.baseline import Baseline, State, outcome_difference
from kubeproof.conformance._checks.edit import Change
from kubeproof.conformance._checks.history import departures
from kubeproof.conformance._checks.instance import SampleInstance, WriteLog
from kubeproof.conformance._checks.keys import CLAIM, POD, Key, WriteType
from kubeproof.conformance._checks.outcomes import Difference, SetupFailure
from kubeproof.conformance._checks.phases import CREATION
from kubeproof.conformance._checks.refusals import refused_for_good
from kubeproof.conformance._checks.status import complaints, is_under_way, observed_generation

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext

Instances: TypeAlias = dict[Change, SampleInstance]
# What is wrong with an instance, or None if it cannot be judged.
Judgement: TypeAlias = list[Difference] | None


class EditSteps:
    def __init__(self, ctx: CheckContext) -> None:
        self._ctx, self._wait, self._instances = ctx, ctx.wait, ctx.instances
        self._usual = ctx.baseline.runs[0]
        self._before: dict[SampleInstance, State] = {}
        self.log = ctx.read_log()

    def create(self, changes: Iterable[Change]) -> Instances:
        """Fresh instances that have the changes from the start. Those that the API refuses are left out."""
        instances = {it: self._instances.new(change=it) for it in changes if self._instances.admitted(it)}
        self._instances.create(*instances.values())
        return instances

    def set_up(self, changes: Iterable[Change]) -> Instances:
        """For each change an instance without it, as in the clean runs."""
        instances = {change: self._instances.new() for change in changes}
        self._instances.create(*instances.values())
        results = self.await_each(
            instances, lambda _, it: self._ctx.compare(CREATION, it), patience=self._wait.usual_patience
        )
        if differences := next(filter(None, results.values()), None):
            raise SetupFailure(differences)
        return instances

    def edit(self, instances: Instances, to: Callable[[Change], Change] = lambda change: change) -> Instances:
        """Give each instance its change, or what `to` makes of that. Those that the API refuses are left out."""
        self.remember(instances.values())
        refused = self._instances.edit({instance: to(change) for change, instance in instances.items()})
        return {change: instance for change, instance in instances.items() if instance not in refused}

    def remember(self, instances: Iterable[SampleInstance]) -> None:
        """Take the present state as the one before a change."""
        self._before |= {instance: self._instances.state(instance) for instance in instances}

    def await_rest(self, instances: Collection[SampleInstance], *, is_thorough: bool = False) -> None:
        """Wait where the end state is not known. Signs that the controller has not finished make the wait longer."""
        wait = self._wait

        def unfinished() -> list[Difference]:
            return [Difference("unfinished", "")] * any(map(self._may_be_unfinished, instances))

        quiet_period = max(wait.long_quiet_period, wait.usual_patience / 2 * is_thorough)
        wait.settle(unfinished, quiet_period=quiet_period, patience=wait.usual_patience)

    def await_each(
        self,
        instances: Instances,
        judge: Callable[[Change, SampleInstance], Judgement],
        *,
        patience: float | None = None,
    ) -> dict[Change, Judgement]:
        """Wait until `judge` finds nothing wrong with any instance. One that has passed is not looked at again."""
        results: dict[Change, Judgement] = {}

        def remaining() -> list[Difference]:
            for change, instance in instances.items():
                if results.get(change, True):
                    results[change] = judge(change, instance)
            return [Difference(it.topic, it.text) for each in results.values() for it in each or ()]

        if instances:
            self._wait.settle(remaining, patience=patience or self._wait.patience)
        return results

    def is_unserved(self, instance: SampleInstance, state: State, change: Change) -> bool:
        """Whether there are signs that the controller, or Kubernetes, could not do what the change asks for."""
        usual = self._usual
        has_fewer_children = bool(usual.state.shape - state.shape)
        return bool(
            complaints(_subject(instance, state)) - complaints(_subject(usual.instance, usual.state))
            or _refused_writes(instance.log) - _refused_writes(usual.logs[CREATION])
            or (state.side_effects.rolling_out and not usual.state.side_effects.rolling_out)
            or (has_fewer_children and (any(it.is_guess for it in change) or self.log.has_error_for(instance)))
            or (has_fewer_children and self.log.panic())
        )

    def follows(self, instance: SampleInstance, wanted: Baseline) -> Judgement:
        """How an instance differs from what is wanted after its latest change, unless the controller declined that."""
        before, state = self._before[instance], self._instances.state(instance)
        if any(it.key == instance.key and it.path[:1] == ("spec",) for it in wanted.mismatches(state)):
            return None  # a webhook or the controller has filled in the spec, so the two are not comparable
        differences = self._differences(instance, state, wanted)
        if differences and self._has_declined(instance, before, state):
            return None
        if any(map(may_need_application, differences)) and self.log.has_failed_connection(instance):
            # What has to wait for an answer from the application is not the controller's fault.
            self._ctx.note("Pods, replicas and the status were not always judged: its log shows a failed connection.")
            return [it for it in differences if not may_need_application(it)] or None
        return differences

    def differences(self, instance: SampleInstance, wanted: Baseline) -> list[Difference]:
        """How an instance differs from what is wanted, where there is no edit to decline. History is left aside."""
        return self._differences(instance, self._instances.state(instance), wanted)

    def _differences(self, instance: SampleInstance, state: State, wanted: Baseline) -> list[Difference]:
        return [*departures(state, wanted, self._before[instance]), *self._lag(instance, _subject(instance, state))]

    def _lag(self, instance: SampleInstance, subject: Obj) -> list[Difference]:
        observed, generation = observed_generation(subject), dig(subject, "metadata", "generation")
        text = f"{instance} is at generation {generation}, and its observedGeneration stays at {observed}."
        return [] if observed is None or generation in (None, observed) else [Difference("observedGeneration", text)]

    def _has_declined(self, instance: SampleInstance, before: State, state: State) -> bool:
        """It reports a new problem; or it changed no child, and its status went from good to something at rest."""
        old, new = _subject(instance, before), _subject(instance, state)
        if complaints(new) - complaints(old) - complaints(_subject(self._usual.instance, self._usual.state)):
            return True
        only_status = all(Key.at(change) == instance.key for change in instance.log.changes)
        has_turned = _conditions(old, "True") & _conditions(new, "False") or (
            dig(old, "status", "phase") != dig(new, "status", "phase")
        )
        return bool(only_status and has_turned and not complaints(old) and not is_under_way(new))

    def _may_be_unfinished(self, instance: SampleInstance) -> bool:
        state, usual = self._instances.state(instance), self._usual.state
        subject = _subject(instance, state)
        if complaints(subject) - complaints(_subject(self._usual.instance, usual)):
            return False
        return bool(
            self._lag(instance, subject)
            or usual.shape - state.shape
            or (state.side_effects.rolling_out and not usual.side_effects.rolling_out)
            or (not instance.log.changes and instance not in self._before)
            or (is_under_way(subject) and outcome_difference(usual, state, self._ctx.exemptions))
        )


def _subject(instance: SampleInstance, state: State) -> Obj:
    return state.objects.get(instance.key, {})


def _conditions(subject: Obj, status: str) -> set[str]:
    conditions = dig(subject, "status", "conditions", default=[])
    return {dig(it, "type") for it in conditions if dig(it, "status") == status}


def _refused_writes(log: WriteLog) -> set[WriteType]:
    return set(map(WriteType.of, refused_for_good(log.writes)))


def may_need_application(difference: Difference) -> bool:
    """A StatefulSet's claims are among those, as there is one for each replica."""
    kind, _, path = difference.topic.partition(" ")
    is_replica = kind == POD.qualified or (kind, path) == (CLAIM.qualified, "metadata.name")
    return is_replica or kind == "observedGeneration" or path.startswith(("status", "spec.replicas"))
