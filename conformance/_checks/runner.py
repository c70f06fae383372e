"""Running a trial, and running it again if it goes wrong."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kubeproof.conformance._checks.bench import Bench
from kubeproof.conformance._checks.colony import Colony
from kubeproof.conformance._checks.verdicts import BadStart, Finding, Suspicion, Unjudged

Trial = Callable[[], None]

_REPEATS = 2


class Runner:
    def __init__(self, bench: Bench, colony: Colony, progress: Callable[[str], None]) -> None:
        self._bench, self._colony = bench, colony
        self.progress = progress
        self.notes: list[str] = []

    def start(self) -> None:
        self._bench.start(self._colony.sample.kind)

    @contextmanager
    def running(self, *, hurried: bool = False) -> Iterator[None]:
        """One run. After a bad one the controller is replaced, since it may carry the damage in its memory."""
        began, self._bench.hurried = time.monotonic(), hurried
        try:
            self.start()
            yield
        except Exception as error:
            if isinstance(error, Suspicion):
                error.story = self._bench.story(began)
            self._colony.clear()
            self._bench.kill(quietly=True)
            raise
        self._colony.clear()

    def attempt(self, trial: Trial, *, hurried: bool = False) -> Suspicion | None:
        try:
            with self.running(hurried=hurried):
                trial()
        except Suspicion as suspicion:
            return suspicion
        return None

    def repeat(self, circumstance: str, trial: Trial, first: Suspicion, *, was_in_a_crowd: bool = False) -> None:
        """Raise a Finding if a trial goes wrong again as it did. One good run alone clears what a crowd has shown."""
        self.progress("confirming a finding")
        suspected = {difference.about for difference in first.differences}
        for _ in range(_REPEATS):
            again = self.attempt(trial, hurried=True)
            found = {difference.about for difference in again.differences} if again else set()
            if again and suspected & found:
                if isinstance(again, BadStart):
                    raise Unjudged(f"a run with no fault did not end as the clean runs did. {again}")
                again.circumstance = circumstance
                raise Finding(again)
            if was_in_a_crowd and not again:
                return
            suspected |= found
        if again:
            raise Unjudged(f"{circumstance}, no two runs went wrong alike. The last: {again}")
        self.notes.append(f"Not confirmed by {_REPEATS} more runs: {circumstance}: {first.differences[0].text}")
