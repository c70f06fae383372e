"""Which runs a test gets after its clean run, and what they show."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from kubeproof.conformance._checks.finding_text import describe
from kubeproof.conformance._checks.keys import WriteType
from kubeproof.conformance._checks.outcomes import Finding, Unjudged
from kubeproof.conformance._checks.reruns.counts import FaultCounts
from kubeproof.conformance._checks.reruns.faults import PlannedFault, plan_runs, spell
from kubeproof.conformance._checks.reruns.options import FaultOptions
from kubeproof.conformance._checks.reruns.rerun import Recovery, Rerun
from kubeproof.conformance._checks.timeouts import Pace


@dataclass
class FaultResult:
    outcome: Literal["passed", "failed", "flaky", "unjudged"] = "passed"
    message: str = ""
    notes: list[str] = field(default_factory=list)
    counts: FaultCounts = field(default_factory=FaultCounts)


class _Flaky(Exception):
    """The test failed with no fault."""


class _Confirmed(Exception):
    def __init__(self, run: Rerun) -> None:
        self.run = run


class FaultSearch:
    """`execute` runs the test as a `Rerun` says, and concludes it. `replay` gives the command for some faults."""

    def __init__(
        self,
        execute: Callable[[Rerun], None],
        options: FaultOptions,
        pace: Pace,
        *,
        replay: Callable[[Sequence[PlannedFault]], str],
        progress: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._execute, self._options, self._pace = execute, options, pace
        self._replay, self._progress = replay, progress
        self._margin = options.timeouts.margin
        self._result = FaultResult()
        self._tried: set[PlannedFault] = set()
        self._fired: set[PlannedFault] = set()
        self._survived: set[PlannedFault] = set()
        self._too_slow: set[str] = set()
        """The categories of which one fault alone takes the controller longer than the test waits."""
        self._runs = 0
        self._crashes: list[Rerun] = []

    def after(self, clean: Rerun) -> FaultResult:
        """Ends at the first finding."""
        result, plan = self._result, self._plan(clean)
        try:
            self._try_all(plan)
        except _Confirmed as confirmed:
            self._fail(confirmed.run)
        except _Flaky as flaky:
            result.outcome, result.message = "flaky", str(flaky)
        except Unjudged as problem:
            result.outcome, result.message = "unjudged", str(problem)
        if self._crashes and result.outcome != "failed":  # a crash needs no confirmation
            self._fail(min(self._crashes, key=lambda run: len(run.fired)))
        if missed := [it.spelling for it in dict.fromkeys(self._options.only) if it not in self._fired]:
            result.notes.append(f"{', '.join(missed)} never fired. The clean run's writes: {_writes_of(clean)}.")
        tried, fired, survived = len(self._tried), len(self._fired), len(self._survived)
        result.counts = FaultCounts(sum(map(len, plan)), tried, fired, survived, self._runs)
        return result

    def _fail(self, run: Rerun) -> None:
        assert run.failure is not None
        finding = Finding(_circumstance(run.fired), run.failure)
        self._result.outcome, self._result.message = "failed", describe(finding, self._replay(run.fired), [])

    def _plan(self, clean: Rerun) -> list[tuple[PlannedFault, ...]]:
        runs = plan_runs(
            clean.log.changes,
            began=clean.log.began,
            watches=clean.has_watches,
            may_kill=not clean.stops_controller,
            seed=self._options.seed,
        )
        offered = {fault: fault for run in runs for fault in run}
        only = tuple(offered.get(fault, fault) for fault in dict.fromkeys(self._options.only))
        return [only] if only else runs

    def _try_all(self, runs: list[tuple[PlannedFault, ...]]) -> None:
        """Faults that did not fire, or that shared a failed run, get a second run if the budget allows."""
        left = list(runs)
        for _ in range(self._options.budget):
            if not left:
                return
            faults = left.pop(0)
            is_second_chance = faults[0] in self._tried
            self._tried.update(faults)
            run = self._run(f"with {_count(faults)}", faults)
            suspects = self._look_into(run) if run.failure else ()
            again = tuple(it for it in faults if it not in self._survived and it not in suspects)
            left += [again] if again and not is_second_chance else []
            left = [it for it in left if it[0].category not in self._too_slow]

    def _look_into(self, failed: Rerun) -> tuple[PlannedFault, ...]:
        """Raise if the failure is confirmed. Otherwise note why not, and return the faults that were suspected."""
        self._run("without faults")
        failed = self._halve(failed)
        suspects, first = tuple(failed.fired), failed.failure
        assert first is not None
        recoveries = {} if failed.crash else self._measure(suspects)
        allowance = sum(it.delay for it in recoveries.values())

        def fails_again(faults: Sequence[PlannedFault], purpose: str = "to confirm a failure") -> Rerun | None:
            run = self._run(purpose, tuple(faults), allowance=allowance)
            return run if run.failure and run.failure.topics & first.topics else None

        def passes_control() -> bool:
            run = self._run("without faults, as a control", delays=recoveries, allowance=allowance)
            if run.failure:
                self._run("without faults")
            return not run.failure

        if not (again := fails_again(suspects)):
            self._result.notes.append(f"{_circumstance(suspects)}, it failed once and passed in a repeat.")
            return suspects
        if not (passes_control() and passes_control()):
            self._too_slow.update([] if suspects[1:] else [suspects[0].category])
            self._result.notes.append(
                f"{_circumstance(suspects)}, the controller took {allowance:.1f}s to recover. The test also fails if "
                "the controller is merely that slow, so this was not judged. Give the test longer timeouts."
            )
            return suspects
        for fault in suspects:
            if fault in again.fired and (others := [it for it in again.fired if it != fault]):
                again = fails_again(others, "to narrow a failure") or again
        if not ((last := fails_again(again.fired)) and passes_control()):
            self._result.notes.append(f"{_circumstance(again.fired)}, it failed in some runs and passed in others.")
            return suspects
        raise _Confirmed(last)

    def _halve(self, failed: Rerun) -> Rerun:
        fired = tuple(fault for fault in failed.faults if fault in failed.fired)
        for half in (fired[: len(fired) // 2], fired[len(fired) // 2 :]) if fired[1:] else ():
            if (run := self._run("to narrow a failure", half)).failure:
                return self._halve(run)
        return failed

    def _measure(self, faults: tuple[PlannedFault, ...]) -> dict[PlannedFault, Recovery]:
        """The test is paused, so that it cannot give up and delete what the controller would have come back to."""
        run = self._run("to time the controller's recovery", faults, measures=True)
        costly = ((fault, it) for fault, it in run.recoveries.items() if it.delay)
        return {fault: Recovery(self._margin * it.delay, self._margin * it.outage) for fault, it in costly}

    def _run(
        self,
        purpose: str,
        faults: tuple[PlannedFault, ...] = (),
        *,
        measures: bool = False,
        delays: dict[PlannedFault, Recovery] | None = None,
        allowance: float = 0.0,
    ) -> Rerun:
        """Any run that fails though nothing was done to it shows that the test is flaky."""
        self._runs += 1
        self._progress(f"run {self._runs}, {purpose}")
        allowance = max(allowance, self._margin * self._pace.retry * len(faults or delays or ()))
        self._execute(run := Rerun(faults=faults, measures=measures, delays=delays or {}, allowance=allowance))
        self._crashes += [run] if run.crash else []
        if run.failure and not (run.fired or run.delays):
            raise _Flaky(f"it passed once, and then failed without any fault. {run.failure.explained}")
        self._fired.update(run.fired)
        self._survived.update(() if run.failure or measures else run.fired)
        return run


def _count(faults: Sequence[PlannedFault]) -> str:
    effects = ", ".join(dict.fromkeys(fault.effect for fault in faults))
    return f"{len(faults)} fault{'s' * (len(faults) > 1)} ({effects})"


def _writes_of(run: Rerun) -> str:
    """As a fault spells them."""
    counts = Counter(map(WriteType.of, run.log.changes))
    return ", ".join(f"{spell(it)}:1" + f" to {count}" * (count > 1) for it, count in counts.items()) or "none"


def _circumstance(faults: Sequence[PlannedFault]) -> str:
    return f"With {', and '.join(map(str, faults))}" if faults else "Without any fault"
