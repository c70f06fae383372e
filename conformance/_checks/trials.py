"""Running a trial, and running it again if it fails.

A trial is a function that creates instances of a sample, does something to them or to the controller, and raises
TrialFailure if the result is wrong.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeAlias

from kubeproof.conformance._checks.outcomes import Finding, NeverFired, SetupFailure, TrialFailure, Unjudged

if TYPE_CHECKING:
    from kubeproof.conformance._checks.controller import ProxiedController
    from kubeproof.conformance._checks.instances import SampleInstances

Trial: TypeAlias = Callable[[], None]

_REPEATS = 2


class TrialRunner:
    def __init__(
        self,
        controller: ProxiedController,
        instances: SampleInstances,
        *,
        note: Callable[[str], None],
        progress: Callable[[str], None],
    ) -> None:
        self._controller, self._instances = controller, instances
        self.note, self.progress = note, progress

    @contextmanager
    def running(self, *, is_repeat: bool = False) -> Iterator[None]:
        """One run, with clean-up. A failed run gets the controller replaced, since its memory may be affected."""
        controller = self._controller
        began, controller.waiter.is_repeat = controller.waiter.now(), is_repeat
        try:
            controller.start(self._instances.sample.kind)
            yield
        except Exception as error:
            if isinstance(error, TrialFailure):
                error.timeline = controller.timeline.since(began)
            self._instances.clear()
            controller.discard()
            raise
        self._instances.clear()

    def attempt(self, trial: Trial, *, is_repeat: bool = False) -> TrialFailure | None:
        try:
            with self.running(is_repeat=is_repeat):
                trial()
        except TrialFailure as failure:
            return failure
        return None

    def repeat(self, circumstance: str, trial: Trial, first: TrialFailure, *, first_in_batch: bool = False) -> None:
        """Raise a Finding if a trial fails again in the same way. Drop a failure seen in a batch if it passes alone."""
        self.progress("confirming a finding")
        topics = first.topics
        for _ in range(_REPEATS):
            again = self.attempt(trial, is_repeat=True)
            if again and topics & again.topics:
                if isinstance(again, SetupFailure):
                    raise Unjudged(f"a run with no fault did not end as the clean runs did. {again}")
                raise Finding(circumstance, again)
            if first_in_batch and not again:
                return
            topics |= again.topics if again else set()
        if again:
            raise Unjudged(f"{circumstance}, no two runs failed in the same way. The last: {again}")
        self.note(f"Not confirmed by {_REPEATS} more runs: {circumstance}: {first.differences[0].text}")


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
