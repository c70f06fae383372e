"""Running a trial from a known state, and running it again if it fails.

A trial is a function that creates instances of a sample, does something to them or to the controller, and raises
TrialFailure if the result is wrong.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeAlias

from kubeproof.conformance._checks.outcomes import (
    ControllerCrash,
    Finding,
    NeverFired,
    SetupFailure,
    TrialFailure,
    Unjudged,
)

if TYPE_CHECKING:
    from kubeproof.conformance._checks.controller import ProxiedController
    from kubeproof.conformance._checks.edit import Change
    from kubeproof.conformance._checks.instances import SampleInstances
    from kubeproof.conformance._checks.snapshots import Snapshots

Trial: TypeAlias = Callable[[], None]

_REPEATS = 2


class TrialRunner:
    """A `circumstance` says what a trial does, as the start of a sentence: "After a restart at rest"."""

    def __init__(
        self,
        controller: ProxiedController,
        instances: SampleInstances,
        snapshots: Snapshots,
        *,
        note: Callable[[str], None],
        progress: Callable[[str], None],
    ) -> None:
        self._controller, self._instances, self._snapshots = controller, instances, snapshots
        self.note, self.progress = note, progress

    @contextmanager
    def running(self, circumstance: str, *, is_repeat: bool = False) -> Iterator[None]:
        """One run, with clean-up. A crash needs no confirmation: it is a Finding at once.

        After any failure the controller is replaced, since its memory may be affected.
        """
        controller = self._controller
        began, controller.waiter.is_repeat = controller.waiter.now(), is_repeat
        try:
            self.reset()
            yield
            controller.check_health()
        except Exception as error:
            timeline = controller.timeline.since(began)
            self._instances.clear()
            controller.discard()
            problem = controller.take_crash() or error
            if isinstance(problem, TrialFailure):
                problem.timeline, problem.details = timeline, controller.explain(problem)
            if isinstance(problem, ControllerCrash):
                raise Finding(circumstance, problem) from None
            raise problem from problem.__cause__
        self._instances.clear()

    def reset(self) -> None:
        """Reach the state that every trial starts from: no instances, all else as it was, and an idle controller."""
        controller = self._controller
        self._instances.clear()
        if self._snapshots.changed():
            controller.discard()  # so that it does not act on what it remembers
            if self._snapshots.restore():
                controller.start(self._instances.sample.kind)  # its webhooks may have to answer
                for problem in self._snapshots.restore():
                    self.note(problem)
                controller.discard()
        self._snapshots.forget()
        if not controller.is_running:
            controller.start(self._instances.sample.kind)
            controller.waiter.settle(quiet_period=controller.waiter.timeouts.startup_quiet_period)
            self._instances.follow_watched_namespace()
        self._instances.await_removal()

    def attempt(self, circumstance: str, trial: Trial, *, is_repeat: bool = False) -> TrialFailure | None:
        try:
            with self.running(circumstance, is_repeat=is_repeat):
                trial()
        except TrialFailure as failure:
            return failure
        return None

    def repeat(self, circumstance: str, trial: Trial, first: TrialFailure, *, first_in_batch: bool = False) -> None:
        """Raise a Finding if a trial fails again in the same way. Failures that are not confirmed are noted."""
        self.progress("confirming a finding")
        failures = [first]
        for _ in range(_REPEATS):
            self._controller.discard()  # so that no back-off from the run before uses up this one's patience
            # A failure that only a repeat has shown has not been waited out yet.
            again = self.attempt(circumstance, trial, is_repeat=failures == [first])
            if again and any(again.topics & earlier.topics for earlier in failures):
                if isinstance(again, SetupFailure):
                    raise Unjudged(f"a run with no fault did not end as the clean runs did. {again}")
                # A repeat waits less, so what only it shows may have been on its way.
                confirmed = {topic for earlier in failures for topic in earlier.topics}
                again.differences = [it for it in again.differences if it.topic in confirmed]
                raise Finding(circumstance, again)
            failures += [again] if again else []
            if first_in_batch and not again:
                break
        if again:
            raise Unjudged(f"{circumstance}, no two runs failed in the same way. The last: {again}")
        how = (
            "Failed beside other faults, but not alone" if first_in_batch else f"Not confirmed by {_REPEATS} more runs"
        )
        for failure in failures:
            self.note(f"{how}: {circumstance}: {failure.differences[0].text}")


def run_all(steps: Iterable[Callable[[], None]]) -> None:
    """Run each step. A fault that never fires is reported last, so that it does not hide a later finding."""
    never_fired: list[NeverFired] = []
    for step in steps:
        try:
            step()
        except NeverFired as error:
            never_fired.append(error)
    if never_fired:
        raise never_fired[0]


@contextmanager
def replayed_with(change: Change) -> Iterator[None]:
    """Have the replay command of a finding inside the block name these edits."""
    try:
        yield
    except Finding as finding:
        finding.change = change
        raise
