"""A fault at each write in turn, in creation and in deletion."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

from kubeproof._formats.objects import dig
from kubeproof.cluster._internal import Effect, Exchange
from kubeproof.conformance._checks.bench import GLANCE
from kubeproof.conformance._checks.specimen import Key, Phase, Write, is_creation
from kubeproof.conformance._checks.study import Study, in_turn, once_fired
from kubeproof.conformance._checks.verdicts import Difference, NeverFired, Suspicion, Unjudged, require_none

_KILL, _LOST_REPLY, _CONFLICT, _ERROR = "kill", "lost-reply", "409", "500"
_MOST_AT_ONCE = 40


@dataclass(frozen=True)
class _Case:
    """A fault at the nth write of a sort that changes something."""

    fault: str
    in_deletion: bool
    write: Write
    nth: int

    def __str__(self) -> str:
        write = f"the {self.write}" + (f" (number {self.nth})" if self.nth > 1 else "")
        deeds = {_KILL: f"a kill right after {write}", _LOST_REPLY: f"the reply to {write} lost"}
        deed = deeds.get(self.fault, f"{write} answered with {self.fault}")
        return f"With {deed}, during {'deletion' if self.in_deletion else 'creation'}"


# A case that has yet to be cleared, and what went wrong with it among others.
_Doubt = tuple[_Case, Suspicion | None]


def crash_after_write(study: Study) -> None:
    _try_in_turn(study, [(case, None) for case, _ in _cases(study, _KILL)])


def lost_reply(study: Study) -> None:
    cases = [case for case, _ in _cases(study, _LOST_REPLY)]
    if not study.has_timed_retries:
        _time_retries(study)
    _try_all(study, cases)


def api_errors(study: Study) -> None:
    cases = [case for code in (_ERROR, "429", "403") for case, _ in _cases(study, code)]
    # The server reports a conflict only to a write that names the version that it builds on.
    cases += [case for case, change in _cases(study, _CONFLICT) if _names_version(change)]
    study.has_timed_retries = True
    _try_all(study, cases)


def _names_version(change: Exchange) -> bool:
    return change.verb in ("update", "patch") and bool(dig(change.body, "metadata", "resourceVersion"))


def _cases(study: Study, fault: str) -> Iterator[tuple[_Case, Exchange]]:
    """One case for each write that every clean run made."""
    study.clean.learn()
    for in_deletion in (False, True):
        phases, so_far = [run.deletion if in_deletion else run.creation for run in study.clean.runs], Phase()
        for change in phases[0].changes:
            so_far.changes.append(change)
            write = Write.of(change)
            if (nth := so_far.count(write)) <= min(phase.count(write) for phase in phases):
                yield _Case(fault, in_deletion, write, nth), change


def _time_retries(study: Study) -> None:
    """A duplicate may come only with the retry, so the wait after a lost reply has to outlast the back-off."""
    study.progress("timing the controller's retries")
    cases = [case for case, change in _cases(study, _ERROR) if is_creation(change) or _can_batch(study)]
    for batch in [cases] if _can_batch(study) else [[case] for case in cases]:
        if study.runner.attempt(partial(_require_recovery, study, batch)):
            break  # it never retries, which is for api-errors to report
    study.has_timed_retries = True


def _require_recovery(study: Study, cases: list[_Case]) -> None:
    require_none(chain.from_iterable(_Run(study, cases).results().values()))


def _try_all(study: Study, cases: list[_Case]) -> None:
    """Back-offs take most of the time, so if the writes can be told apart, all cases wait theirs out together."""
    doubts: list[_Doubt] = [(case, None) for case in cases]
    if _can_batch(study):
        study.progress(f"{len(cases)} faults at once")
        batches = [cases[start : start + _MOST_AT_ONCE] for start in range(0, len(cases), _MOST_AT_ONCE)]
        doubts = [doubt for batch in batches for doubt in _doubts_after(study, batch)]
        if 1 < len(doubts) <= _MOST_AT_ONCE and not any(suspicion for _, suspicion in doubts):
            # A crowd makes a controller merge writes, and a smaller one may not.
            doubts = _doubts_after(study, [case for case, _ in doubts])
        doubts.sort(key=lambda doubt: doubt[1] is None)
    _try_in_turn(study, doubts)


def _doubts_after(study: Study, batch: list[_Case]) -> list[_Doubt]:
    try:
        with study.runner.running():
            run = _Run(study, batch)
            results = run.results()
    except (Suspicion, Unjudged):
        return [(case, None) for case in batch]  # there is no telling which case it was
    if any(results.values()):
        study.bench.kill(quietly=True)
    return [
        (case, Suspicion(results[case]) if results[case] else None)
        for case in batch
        if results[case] or case not in run.fired
    ]


def _try_in_turn(study: Study, doubts: list[_Doubt]) -> None:
    def try_alone(number: int, case: _Case, in_a_crowd: Suspicion | None) -> None:
        study.progress(f"fault {number} of {len(doubts)}")
        study.confirm(str(case), once_fired(study, partial(_inject, study, case)), in_a_crowd)

    in_turn(partial(try_alone, number, *doubt) for number, doubt in enumerate(doubts, 1))


def _inject(study: Study, case: _Case) -> None:
    run = _Run(study, [case])
    differences = run.results()[case]
    if case not in run.fired:
        raise NeverFired(f"a fault never fired, as the controller made no such write: {case}")
    require_none(differences)


def _can_batch(study: Study) -> bool:
    """Whether specimens share no object, and each request shows which of them it is for."""
    one, other, *_ = study.clean.runs
    return (
        study.clean.keeps_company
        and one.specimen.children.keys().isdisjoint(other.specimen.children)
        and all(
            run.specimen.is_named_in(change) if is_creation(change) else Key.at(change) in run.specimen.keys
            for run in study.clean.runs
            for change in (*run.creation.changes, *run.deletion.changes)
        )
    )


class _Run:
    """A specimen for each case, from creation to deletion."""

    def __init__(self, study: Study, cases: list[_Case]) -> None:
        self._study, self._bench = study, study.bench
        self._specimens = {case: study.colony.specimen() for case in cases}
        self._results: dict[_Case, list[Difference]] = {case: [] for case in cases}
        self.fired: set[_Case] = set()

    def results(self) -> dict[_Case, list[Difference]]:
        for in_deletion in (False, True):
            if cases := [case for case, differences in self._results.items() if not differences]:
                self._go_through(cases, in_deletion=in_deletion)
        return self._results

    def _go_through(self, cases: list[_Case], *, in_deletion: bool) -> None:
        study, bench = self._study, self._bench
        due = {case for case in cases if case.in_deletion == in_deletion}
        with ExitStack() as faults:
            for case in due:
                faults.enter_context(bench.fault(self._effect(case), partial(self._is_due, case)))
            (study.colony.delete if in_deletion else study.colony.create)(*(self._specimens[case] for case in cases))
            bench.wait_while_at_work(lambda: due <= self.fired, silence=bench.long_rest)
            if self._judge(list(due - self.fired), in_deletion=in_deletion):
                bench.wait_while_at_work(lambda: due <= self.fired)
        if any(case.fault == _KILL for case in due):
            study.runner.start()
        if any(case.fault == _LOST_REPLY for case in due):
            bench.allow(1.25 * bench.pace.retry + bench.rest)
        judge = partial(self._judge, cases, in_deletion=in_deletion)
        bench.settle(judge, rest=None if due else GLANCE, patience=bench.patience if due else bench.usual_patience)
        for case in due:
            writes = self._specimens[case].phase.writes
            delays = [after.at - write.at for write, after in pairwise(writes) if write.fault == _ERROR]
            bench.pace.retry = max([bench.pace.retry, *delays])

    def _judge(self, cases: list[_Case], *, in_deletion: bool) -> list[Difference]:
        """While one case may yet come right, the wait goes on, however final the others are."""
        unlike = self._study.unlike_deletion if in_deletion else self._study.unlike_creation
        self._results |= {case: unlike(self._specimens[case]) for case in cases}
        found = [self._results[case] for case in cases if self._results[case]]
        return next((each for each in found if not any(it.final for it in each)), found[0] if found else [])

    def _is_due(self, case: _Case, exchange: Exchange) -> bool:
        specimen = self._specimens[case]
        if Write.of(exchange) != case.write or self._bench.traffic.specimen_for(exchange) is not specimen:
            return False
        if case.fault in (_KILL, _LOST_REPLY):
            return specimen.phase.changes[-1:] == [exchange] and specimen.phase.count(case.write) == case.nth
        return specimen.phase.count(case.write) == case.nth - 1 and (
            case.fault != _CONFLICT or _names_version(exchange)
        )

    def _effect(self, case: _Case) -> Effect:
        def act(exchange: Exchange) -> None:
            if case.fault == _KILL:
                self._bench.kill()
            if case.fault == _CONFLICT:
                # A real conflict comes with a newer version, whose event a controller may rightly wait for.
                self._bench.objects.nudge(Key.at(exchange))
            self.fired.add(case)

        code = int(case.fault) if case.fault.isdigit() else None
        return Effect(label=case.fault, after_commit=code is None, action=act, code=code)
