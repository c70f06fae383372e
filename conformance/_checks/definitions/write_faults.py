"""A fault at each of the controller's writes in turn, in each phase."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, TypeAlias

from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.clean_edit import confirm_during
from kubeproof.conformance._checks.instance import WriteLog, is_creation
from kubeproof.conformance._checks.keys import Key, WriteType
from kubeproof.conformance._checks.outcomes import (
    ControllerCrash,
    Difference,
    Finding,
    NeverFired,
    TrialFailure,
    Unjudged,
    raise_all,
    require_none,
)
from kubeproof.conformance._checks.phases import CREATION, DELETION, EditPhase, Phase
from kubeproof.conformance._checks.trials import replayed_with, run_all
from kubeproof.conformance._checks.workloads import jobs_held_up_by_webhooks
from kubeproof.conformance._checks.write_fault import (
    CONFLICT,
    ERROR,
    KILL,
    LOST_REPLY,
    describe_fault,
    is_nth_write,
    names_version,
)

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Exchange
    from kubeproof.conformance._checks.context import CheckContext

_MAX_BATCH = 40
# A controller with one worker has to get through a batch within the waits that were set for one instance.
_MAX_WRITES_IN_BATCH = 500


@dataclass(frozen=True)
class _Case:
    """A fault at the nth write of a type. Only writes that change something are counted."""

    fault: str
    phase: Phase
    write: WriteType
    nth: int

    @property
    def phases(self) -> tuple[Phase, Phase]:
        return CREATION, self.phase if isinstance(self.phase, EditPhase) else DELETION

    def __str__(self) -> str:
        return f"With {describe_fault(self.fault, self.write, self.nth)}, during {self.phase.name}"


# The cases that have not passed yet, each with its failure in a batch if it had one.
_Pending: TypeAlias = dict[_Case, TrialFailure | None]


@check(
    "crash-after-write",
    "A kill right after any write changes neither the end state nor the count of creates and deletes.",
    title="Crash after a write",
    order=100,
)
def crash_after_write(ctx: CheckContext) -> None:
    _try_alone(ctx, dict.fromkeys(case for case, _ in _cases(ctx, KILL)))


@check(
    "api-errors",
    "A 403, 409, 429 or 500 at any write changes neither the end state nor the count of creates and deletes.",
    title="API errors",
    order=110,
)
def api_errors(ctx: CheckContext) -> None:
    codes = [ERROR, "403"] if ctx.options.quick else [ERROR, "429", "403"]
    cases = [case for code in codes for case, _ in _cases(ctx, code)]
    cases += [case for case, change in _cases(ctx, CONFLICT) if names_version(change)]
    _try_all(ctx, cases)


@check(
    "lost-reply",
    "A lost reply to any write changes neither the end state nor the count of creates and deletes.",
    order=120,
)
def lost_reply(ctx: CheckContext) -> None:
    cases = [case for case, _ in _cases(ctx, LOST_REPLY)]
    _measure_back_off(ctx)
    _try_all(ctx, cases)


def _cases(ctx: CheckContext, fault: str) -> Iterator[tuple[_Case, Exchange]]:
    """One case for each write that every clean run made.

    Beside another instance, an object that they share may have been changed already. For a write to one, only the
    first two runs count, which were alone.
    """
    ctx.baseline.learn()
    own = ctx.baseline.runs[0].instance.keys
    for phase in (*ctx.baseline.phases, *ctx.edits.phases()):
        logs, so_far = phase.clean_logs(ctx.baseline), WriteLog()
        for change in logs[0].changes:
            so_far.changes.append(change)
            write = WriteType.of(change)
            counted = logs if Key.at(change) in own else logs[:2]
            if (nth := so_far.count(write)) <= min(log.count(write) for log in counted):
                yield _Case(fault, phase, write, nth), change


def _measure_back_off(ctx: CheckContext) -> None:
    """A duplicate may come only with the retry, so the wait after a lost reply has to outlast the back-off."""
    ctx.progress("timing the controller's retries")
    cases = [case for case, change in _cases(ctx, ERROR) if is_creation(change) or ctx.baseline.can_batch]
    for batch in _batches(ctx, cases):
        if failure := ctx.attempt(_circumstance(batch), partial(_require_recovery, ctx, batch)):
            # Whether it recovers from errors is for api-errors to judge.
            ctx.note(f"Its back-off was not measured, as it did not recover from a 500: {failure.differences[0].text}")
            break


def _batches(ctx: CheckContext, cases: list[_Case]) -> list[list[_Case]]:
    writes = sum(len(log.changes) for log in ctx.baseline.runs[0].logs.values())
    size = max(1, min(_MAX_BATCH, _MAX_WRITES_IN_BATCH // writes)) if ctx.baseline.can_batch else 1
    return [cases[start : start + size] for start in range(0, len(cases), size)]


def _circumstance(cases: list[_Case]) -> str:
    faults = ", ".join(dict.fromkeys(case.fault for case in cases))
    return str(cases[0]) if len(cases) == 1 else f"With {len(cases)} faults ({faults}) at once, each for its own object"


def _require_recovery(ctx: CheckContext, cases: list[_Case]) -> None:
    batch = _Batch(ctx, cases)
    batch.run()
    require_none(chain.from_iterable(batch.differences.values()))


def _try_all(ctx: CheckContext, cases: list[_Case]) -> None:
    """Back-offs take most of the time, so the cases run side by side where they can. The rest then run alone."""
    if not ctx.baseline.can_batch:
        _try_alone(ctx, dict.fromkeys(cases), in_series=True)
        return
    pending: _Pending = {}
    batches = _batches(ctx, cases)
    for number, batch in enumerate(batches, 1):
        ctx.progress(f"{len(batch)} faults at once, batch {number} of {len(batches)}")
        pending |= _try_together(ctx, batch)
    if len(pending) > 1 and len(_batches(ctx, list(pending))) == 1 and not any(pending.values()):
        # A busy controller merges writes, so their faults may still fire in a smaller batch.
        pending = _try_together(ctx, list(pending))
    _try_alone(ctx, dict(sorted(pending.items(), key=lambda item: item[1] is None)))


def _try_together(ctx: CheckContext, cases: list[_Case]) -> _Pending:
    batch, circumstance = _Batch(ctx, cases), _circumstance(cases)
    try:
        problem: Exception | None = ctx.attempt(circumstance, batch.run)
    except Finding:
        # One case alone makes a clearer finding. If none crashes it, the crash still counts.
        with suppress(Unjudged):
            _try_alone(ctx, dict.fromkeys(cases))
        raise
    except Unjudged as unjudged:
        problem = unjudged
    if problem:
        ctx.note(f"{circumstance}, the run failed, so each fault was tried alone: {problem}")
        _try_alone(ctx, dict.fromkeys(cases))
        return {}
    if any(batch.differences.values()):
        ctx.controller.discard()
    return {
        case: TrialFailure(differences) if differences else None
        for case, differences in batch.differences.items()
        if differences or case not in batch.fired
    }


def _try_alone(ctx: CheckContext, pending: _Pending, *, in_series: bool = False) -> None:
    """Each phase gives at most one finding, since every failure takes the whole patience.

    `in_series`, the faults at one write first share a run: the write gets the first of them, and each retry the next.
    """
    findings: dict[Phase, Finding] = {}
    passed: set[_Case] = set()
    unsteady: set[Phase] = set()

    def confirm(number: int, case: _Case) -> None:
        if case.phase in findings or case.phase in unsteady:
            return
        ctx.progress(f"fault {number} of {len(pending)}")
        series = [it for it in pending if in_series and replace(it, fault=case.fault) == case]
        if series[1:] and case == series[0]:
            passed.update(_passed_in_series(ctx, series))
        if case in passed:
            return
        trial = ctx.until_fired(partial(_inject, ctx, case))
        try:
            confirm_case = partial(ctx.confirm, str(case), trial, first_failure=pending[case], in_batch=True)
            if not confirm_during(ctx, case.phase, confirm_case):
                unsteady.add(case.phase)
        except Finding as finding:
            if any(finding.failure.topics <= it.failure.topics for it in findings.values()):
                raise  # a fault that shows in two phases will show in the others too
            findings[case.phase] = finding
            if isinstance(finding.failure, ControllerCrash):
                raise

    try:
        run_all(partial(confirm, number, case) for number, case in enumerate(pending, 1))
    except (Finding, Unjudged):
        if not findings:
            raise
    raise_all(findings.values())


def _passed_in_series(ctx: CheckContext, cases: list[_Case]) -> set[_Case]:
    batch = _Batch(ctx, cases, share_instance=True)
    circumstance = f"{cases[0]}, and its retries with {', '.join(case.fault for case in cases[1:])}"

    def trial() -> None:
        batch.run()
        require_none(batch.differences[cases[0]])

    with replayed_with(cases[0].phase.change):
        return set() if ctx.attempt(circumstance, trial, is_patient=False) else batch.fired


def _inject(ctx: CheckContext, case: _Case) -> None:
    batch = _Batch(ctx, [case])
    batch.run()
    if case not in batch.fired:
        raise NeverFired(f"a fault never fired, as the controller made no such write: {case}")
    if batch.differences[case] and case.fault == KILL and batch.has_reordered_jobs(case):
        ctx.note(f"Not judged, as a Job started late for want of the controller's webhook: {case}.")
        return
    require_none(batch.differences[case])


class _Batch:
    """One instance for each case, unless they share one. They go through the phases together, each with its fault."""

    def __init__(self, ctx: CheckContext, cases: list[_Case], *, share_instance: bool = False) -> None:
        self._ctx, self._cases, self._share_instance = ctx, cases, share_instance
        self.differences: dict[_Case, list[Difference]] = {case: [] for case in cases}
        self.fired: set[_Case] = set()
        # Each fault asks this of the same write, and the answer takes a search of all instances.
        self._target_of = lru_cache(maxsize=1)(ctx.instances.target_of)

    def run(self) -> None:
        shared = self._ctx.instances.new() if self._share_instance else None
        self._instances = {case: shared or self._ctx.instances.new() for case in self._cases}
        edits = dict.fromkeys(case.phase for case in self._cases if isinstance(case.phase, EditPhase))
        for phase in (CREATION, *edits, DELETION):
            if cases := [case for case in self._cases if phase in case.phases and not self.differences[case]]:
                self._run_phase(phase, cases)

    def has_reordered_jobs(self, case: _Case) -> bool:
        """Simulated Jobs all take the same time, so one that starts late ends last, and that may rightly matter."""
        children = self._instances[case].children
        held_up = jobs_held_up_by_webhooks(children, self._ctx.objects)
        return any(key.kind == job.kind and key not in held_up for job in held_up for key in children)

    def _run_phase(self, phase: Phase, cases: list[_Case]) -> None:
        ctx, wait = self._ctx, self._ctx.wait
        due = {case for case in cases if case.phase is phase}
        with ExitStack() as faults:
            for case in (case for case in cases if case in due):
                faults.enter_context(self._fault(case))
            phase.begin(ctx.instances, *dict.fromkeys(self._instances[case] for case in cases))
            wait.until_or_idle(lambda: due <= self.fired, silence=wait.long_quiet_period)
            if self._compare(phase, list(due - self.fired)):
                wait.until_or_idle(lambda: due <= self.fired)
        if any(case.fault == KILL for case in due):
            ctx.start_controller()
        if any(case.fault == LOST_REPLY for case in due):
            wait.assume_busy(ctx.timeouts.margin * wait.pace.retry + wait.quiet_period)
        quiet_period = None if due else ctx.timeouts.short_quiet_period
        patience = wait.patience if due else wait.usual_patience
        if wait.settle(partial(self._compare, phase, cases), quiet_period=quiet_period, patience=patience):
            self.differences |= {case: ctx.compare(phase, self._instances[case]) for case in cases}
        for case in due:
            writes = self._instances[case].log.writes
            delays = [after.at - write.at for write, after in pairwise(writes) if write.fault == ERROR]
            wait.pace.retry = max([wait.pace.retry, *delays])

    def _compare(self, phase: Phase, cases: list[_Case]) -> list[Difference]:
        """The differences of one case. The first that may still recover ends the comparison, as the wait goes on."""
        for case in sorted(cases, key=lambda case: not self.differences[case]):
            differences = self.differences[case] = self._ctx.compare(phase, self._instances[case])
            if differences and not any(it.final for it in differences):
                return differences
        return next(filter(None, map(self.differences.get, cases)), [])

    def _fault(self, case: _Case) -> AbstractContextManager[object]:
        instance, code = self._instances[case], int(case.fault) if case.fault.isdigit() else None

        def is_due(exchange: Exchange) -> bool:
            if self._target_of(exchange) is not instance or WriteType.of(exchange) != case.write:
                return False
            return is_nth_write(exchange, instance.log, case.write, case.nth, case.fault)

        def fire(exchange: Exchange) -> None:
            if case.fault == KILL:
                self._ctx.controller.kill()
            if case.fault == CONFLICT:
                # A real conflict comes with a newer version, whose event a controller may rightly wait for.
                self._ctx.objects.touch(Key.at(exchange))
            self.fired.add(case)

        return self._ctx.controller.fault(is_due, fire, label=case.fault, code=code, after_commit=code is None)
