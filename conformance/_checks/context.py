"""What a check works with."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kubeproof.conformance._checks.baseline import State, changes_between
from kubeproof.conformance._checks.clean_runs import BaselineRecorder
from kubeproof.conformance._checks.controller import ProxiedController
from kubeproof.conformance._checks.controller_log import ControllerLog
from kubeproof.conformance._checks.edit_runs import EditRecorder
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.instance import SampleInstance
from kubeproof.conformance._checks.instances import SampleInstances
from kubeproof.conformance._checks.keys import GroupKind
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.options import CheckOptions
from kubeproof.conformance._checks.outcomes import Difference, NeverFired, SetupFailure, TrialFailure, require_none
from kubeproof.conformance._checks.phases import CREATION, DELETION, Phase
from kubeproof.conformance._checks.trials import Trial, TrialRunner
from kubeproof.conformance._environment import Environment

# A controller may merge two writes in one run and not in the next, so a fault can miss by chance.
_TRIES_TO_FIRE = 8


class CheckContext:
    """One sample and the controller. A check builds trials from what is here, and passes them to `confirm`.

    `instances` creates and deletes copies of the sample, and `objects` reads and changes anything else. `controller`
    is stopped, started and given faults. `baseline` has the clean runs, `edits` has the edits, and `wait` waits.
    """

    def __init__(
        self,
        controller: ProxiedController,
        instances: SampleInstances,
        trials: TrialRunner,
        objects: Objects,
        exemptions: Exemptions,
        options: CheckOptions,
        environment: Environment,
    ) -> None:
        self.options, self.environment = options, environment
        self.sample, self.instances, self.objects = instances.sample, instances, objects
        self.controller, self.wait, self.timeouts = controller, controller.waiter, controller.waiter.timeouts
        self.exemptions = exemptions
        self._trials, self._log = trials, environment.install().log
        self.forget_clean_runs()

    def forget_clean_runs(self) -> None:
        self.instances.can_be_renamed, self.instances.is_singleton = True, self.options.singleton
        self.baseline = BaselineRecorder(self.controller, self.instances, self._trials, self.objects, self.exemptions)
        self.edits = EditRecorder(self)

    # Running trials

    def confirm(
        self, circumstance: str, trial: Trial, *, first_failure: TrialFailure | None = None, in_batch: bool = False
    ) -> None:
        """Raise a Finding if a trial fails twice in the same way.

        `first_failure` counts as its first run. If that was `in_batch` with other trials, one pass alone clears it.
        """
        if first := first_failure or self.attempt(circumstance, trial):
            self.baseline.add_run()
            self._trials.repeat(circumstance, trial, first, first_in_batch=in_batch and first is first_failure)

    def attempt(self, circumstance: str, trial: Trial, *, is_patient: bool = True) -> TrialFailure | None:
        """Run a trial once, and return its failure, which the caller must not drop. A crash raises a Finding."""
        return self._trials.attempt(circumstance, trial, is_repeat=not is_patient)

    def until_fired(self, trial: Trial) -> Trial:
        """A trial whose fault waits for a write, begun again each time that the controller leaves that write out."""

        def retrying() -> None:
            for _ in range(_TRIES_TO_FIRE - 1):
                with suppress(NeverFired):
                    return trial()
                self.reset()
            return trial()

        return retrying

    # Telling the user

    def note(self, text: str) -> None:
        """Say what was not tried, or what went wrong without being a finding. It goes into the report."""
        self._trials.note(text)

    def progress(self, step: str) -> None:
        self._trials.progress(step)

    def record(self, action: str) -> None:
        """Add something that the trial did to the timeline that a finding shows."""
        self.controller.timeline.add(action)

    # Steps of a trial

    def reset(self) -> None:
        """Reach the state that each trial starts from. Needed only to use the cluster outside a trial."""
        self._trials.reset()

    def start_controller(self) -> None:
        self.controller.start(self.sample.kind)

    def read_log(self, *, whole: bool = False) -> ControllerLog:
        return ControllerLog(self._log, whole=whole)

    def compare(self, phase: Phase, instance: SampleInstance) -> list[Difference]:
        """How an instance now differs from those of the clean runs at the end of a phase."""
        return phase.compare(self.instances, self.baseline, instance)

    def changes(self, before: State, after: State, *, times: bool) -> list[Difference]:
        """How the very same objects have changed. With `times`, a new timestamp counts."""
        return list(changes_between(before, after, self.exemptions, times=times))

    def require_recovery(self, phase: Phase, instance: SampleInstance) -> None:
        """After a fault, require that the phase ends as in the clean runs. The controller may back off first."""
        require_none(self.wait.settle(lambda: self.compare(phase, instance), patience=self.wait.patience))

    def set_up(self, instance: SampleInstance | None = None, *, quiet_period: float | None = None) -> SampleInstance:
        """Create an instance with no fault, and wait until it is as in the clean runs."""
        instance = instance or self.instances.new()
        self.instances.create(instance)
        if differences := self.wait.settle(
            lambda: self.compare(CREATION, instance),
            quiet_period=quiet_period or self.timeouts.short_quiet_period,
            patience=self.wait.usual_patience,
        ):
            raise SetupFailure(differences)
        return instance

    def tear_down(self, instance: SampleInstance, *, quiet_period: float | None = None) -> None:
        """Delete an instance with no fault, and require that it goes as in the clean runs."""
        self.instances.delete(instance)
        require_none(
            self.wait.settle(
                lambda: self.compare(DELETION, instance), quiet_period=quiet_period, patience=self.wait.usual_patience
            )
        )

    @contextmanager
    def hiding_events(self) -> Iterator[None]:
        """Keep the events inside the block from the controller, expire its watches, and wait for it to list again."""
        controller, own = self.controller, self.sample.kind

        def is_watching() -> bool:
            kinds = set(map(GroupKind.at, controller.open_watches()))
            return own in kinds if controller.has_watched(own) else bool(kinds)

        if not self.wait.until(is_watching, self.wait.patience):
            raise NeverFired("a fault never fired: the controller had no watch open to expire")
        # A watch on one namespace or one object may have done its job, and need not come back.
        watches = (it for it in controller.open_watches() if not (it.namespace or "fieldSelector" in it.query))
        due = {own} | (set(map(GroupKind.at, watches)) & {key.kind for key in self.baseline.children})
        with controller.holding_events(None, then="expire"):
            self.record("no event reaches the controller")
            yield
            position = controller.request_count
        self.record("its watches end with 410 Gone")

        def unread() -> list[str]:
            return sorted(kind.name for kind in due if not controller.reads_of(kind, position))

        if not self.wait.until(lambda: not unread(), self.wait.patience):
            text = f"The controller does not catch up: it never listed or watched any {' or '.join(unread())} afresh."
            raise TrialFailure([Difference("never lists again", text)])
