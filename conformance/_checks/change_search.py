"""Trying many changes, side by side where possible, and narrowing a failure to the fewest edits that show it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeAlias

from kubeproof.conformance._checks.edit import Change
from kubeproof.conformance._checks.outcomes import (
    ControllerCrash,
    Difference,
    Finding,
    NeverSettled,
    SetupFailure,
    TrialFailure,
    Unjudged,
    raise_all,
    require_none,
)

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext

# For each change what is wrong. A change that is absent, or has None, could not be judged.
Results: TypeAlias = Mapping[Change, list[Difference] | None]
_Failures: TypeAlias = dict[Change, TrialFailure]

_LARGEST_BATCH = 16
_MOST_FINDINGS = 4
_MOST_ROUNDS = 3


class ChangeSearch:
    """`run` tries a batch of changes, each on an instance of its own. `describe` gives the circumstance of one."""

    def __init__(
        self, ctx: CheckContext, run: Callable[[list[Change]], Results], describe: Callable[[Change], str]
    ) -> None:
        self._ctx, self._run, self._describe = ctx, run, describe
        self._batch_size = _LARGEST_BATCH if ctx.baseline.can_batch else 1
        self._failed_batches = 0
        self.judged: set[Change] = set()

    def require_all_pass(self, changes: list[Change], *, can_shrink: bool = True) -> None:
        """Raise a Finding for the changes that fail, if that is confirmed."""
        failures = self.screen(changes)
        if can_shrink:
            failures = self._screen_halves(changes, failures)
        raise_all(self._findings(failures, can_shrink=can_shrink))

    def screen(self, changes: list[Change], *, is_patient: bool = False) -> _Failures:
        """Run each change once. Unless `is_patient`, no back-off is waited out."""
        failures: _Failures = {}
        self._failed_batches = 0
        for batch in self._batches(changes):
            self._ctx.progress(f"change {changes.index(batch[0]) + 1} of {len(changes)}")
            failures |= self._try(batch, is_patient)
        return failures

    def _screen_halves(self, changes: list[Change], failures: _Failures) -> _Failures:
        """An edit that cannot be judged hides the others in its change, so those are tried again, by halves."""
        failures, allowance = dict(failures), len(changes) - 1
        while halves := [
            it for change in changes if change[1:] and change not in {*self.judged, *failures} for it in _halves(change)
        ]:
            changes = halves[:allowance]
            allowance -= len(changes)
            if changes != halves:
                self._ctx.note("Some edits were not judged, since they shared a change with one that was not served.")
            failures |= self.screen(changes)
        return failures

    def _batches(self, changes: list[Change]) -> Iterator[list[Change]]:
        return (changes[start : start + self._batch_size] for start in range(0, len(changes), self._batch_size))

    def _try(self, batch: list[Change], is_patient: bool) -> _Failures:
        """A crash, a loop or a panic does not tell which change caused it, so then the batch is halved."""
        results: dict[Change, list[Difference] | None] = {}
        circumstance = self._describe(batch[0]) if len(batch) == 1 else f"With {len(batch)} edited objects at once"
        try:
            failure = self._ctx.attempt(
                circumstance, lambda: results.update(self._results(batch)), is_patient=is_patient
            )
        except Finding as crash:
            failure = crash.failure
        if failure is None:
            self.judged.update(change for change, differences in results.items() if differences is not None)
            if any(results.values()):
                self._ctx.controller.discard()
            return {change: TrialFailure(differences) for change, differences in results.items() if differences}
        if len(batch) == 1:
            self._failed_batches += 1
            return {batch[0]: failure}
        failures: _Failures = {}
        for half in batch[: len(batch) // 2], batch[len(batch) // 2 :]:
            if self._failed_batches >= _MOST_FINDINGS:
                self._ctx.note("Some changes were not judged, since others in their batch stopped the controller.")
                return failures
            failures |= self._try(half, is_patient)
        if isinstance(failure, ControllerCrash) and not failures:
            raise Finding(circumstance, failure)
        if not failures:
            self._ctx.note(f"Seen once, and in neither half of the batch: {circumstance}: {failure}")
        return failures

    def _results(self, batch: list[Change]) -> Results:
        try:
            return self._run(batch)
        except NeverSettled as loop:
            raise TrialFailure([Difference("loop", f"It loops: {loop}.")]) from None

    def _shrink(self, change: Change, failure: TrialFailure, is_patient: bool) -> tuple[Change, TrialFailure]:
        """First each edit alone is tried, then the change without each edit."""
        alone: list[Change] = [(edit,) for edit in change if change[1:]]
        without = [tuple(it for it in change if it != edit) for edit in change if change[2:]]
        for batch in (*self._batches(alone), *self._batches(without)):
            self._ctx.progress("looking for the smallest edit")
            for smaller, again in self._try(batch, is_patient).items():
                if again.topics & failure.topics:
                    return self._shrink(smaller, again, is_patient)
        return change, failure

    def _findings(self, failures: _Failures, *, can_shrink: bool) -> list[Finding]:
        """One change stands for all that fail in its way. If it passes after all, those are run again."""
        findings: list[Finding] = []
        unjudged: list[Unjudged] = []
        explained: set[str] = set()
        confirmations = 0
        for number in range(_MOST_ROUNDS):
            if len(findings) == _MOST_FINDINGS:
                break
            is_patient = number > 0
            failures = self._still_failing(failures) if is_patient else failures
            chosen = _distinct(failures)[: _MOST_FINDINGS - len(findings)]
            shrunk = [(self._shrink(*it, is_patient) if can_shrink else it, it[1]) for it in chosen]
            smallest = dict(it for it, _ in shrunk)
            failing = smallest if is_patient else self._still_failing(smallest)
            candidates = dict(_distinct(failing))
            for change, failure in candidates.items():
                confirmations += 1
                try:
                    self._confirm(change, failure)
                    continue
                except Finding as finding:
                    finding.change = change
                    findings.append(finding)
                except Unjudged as problem:
                    unjudged.append(problem)
                explained.update(failure.topics, *(whole.topics for (it, _), whole in shrunk if it == change))
            decided = {*candidates, *(smallest.keys() - failing.keys())}
            failures = {it: why for it, why in failures.items() if it not in decided and why.topics - explained}
        for change, failure in _distinct(failures):
            self._ctx.note(f"Failed, and was not looked into: {self._describe(change)}: {failure.differences[0].text}")
        if unjudged and len(unjudged) == confirmations:
            raise unjudged[0]
        for reason in unjudged:
            self._ctx.note(f"A change was not judged: {reason}")
        return findings

    def _still_failing(self, failures: _Failures) -> _Failures:
        """A crash needs no second run."""
        crashes = {change: it for change, it in failures.items() if isinstance(it, ControllerCrash)}
        return self.screen([change for change in failures if change not in crashes], is_patient=True) | crashes

    def _confirm(self, change: Change, failure: TrialFailure) -> None:
        def trial() -> None:
            require_none(self._results([change]).get(change) or [])

        if isinstance(failure, ControllerCrash):
            raise Finding(self._describe(change), failure)
        self._ctx.confirm(self._describe(change), trial, first_failure=failure, in_batch=self._batch_size > 1)


def _halves(change: Change) -> tuple[Change, Change]:
    return change[: len(change) // 2], change[len(change) // 2 :]


def _distinct(failures: _Failures) -> list[tuple[Change, TrialFailure]]:
    """The shortest change for each way to fail. Failures of the set-up come last."""
    ordered = sorted(failures.items(), key=lambda item: (isinstance(item[1], SetupFailure), len(item[0])))
    distinct: list[tuple[Change, TrialFailure]] = []
    for change, failure in ordered:
        if not failure.topics <= {topic for _, it in distinct for topic in it.topics}:
            distinct.append((change, failure))
    return distinct
