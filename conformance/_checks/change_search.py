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
        # An edit that cannot be judged hides the others in its change, so those get a second chance.
        halves = [
            it for change in changes if change[1:] and change not in {*self.judged, *failures} for it in _halves(change)
        ]
        failures |= self.screen(halves[: len(changes) // 2] if can_shrink else [])
        distinct = _distinct(failures)
        for change, failure in distinct[_MOST_FINDINGS:]:
            self._ctx.note(f"Seen once and not looked into: {self._describe(change)}: {failure.differences[0].text}")
        smallest = dict(self._shrink(*it) if can_shrink else it for it in distinct[:_MOST_FINDINGS])
        raise_all(self._confirmed(smallest))

    def screen(self, changes: list[Change], *, is_patient: bool = False) -> _Failures:
        """Run each change once. Unless `is_patient`, no back-off is waited out."""
        failures: _Failures = {}
        self._failed_batches = 0
        for batch in self._batches(changes):
            self._ctx.progress(f"change {changes.index(batch[0]) + 1} of {len(changes)}")
            failures |= self._try(batch, is_patient)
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
        return failures

    def _results(self, batch: list[Change]) -> Results:
        try:
            return self._run(batch)
        except NeverSettled as loop:
            raise TrialFailure([Difference("loop", f"It loops: {loop}.")]) from None

    def _shrink(self, change: Change, failure: TrialFailure) -> tuple[Change, TrialFailure]:
        """First each edit alone is tried, then the change without each edit."""
        alone: list[Change] = [(edit,) for edit in change if change[1:]]
        without = [tuple(it for it in change if it != edit) for edit in change if change[2:]]
        for batch in (*self._batches(alone), *self._batches(without)):
            self._ctx.progress("looking for the smallest edit")
            for smaller, again in self._try(batch, is_patient=False).items():
                if again.topics & failure.topics:
                    return self._shrink(smaller, again)
        return change, failure

    def _confirmed(self, failures: _Failures) -> Iterator[Finding]:
        crashes = {change: it for change, it in failures.items() if isinstance(it, ControllerCrash)}
        failures = self.screen([change for change in failures if change not in crashes], is_patient=True) | crashes
        unjudged: list[Unjudged] = []
        for change, failure in _distinct(failures):
            try:
                if isinstance(failure, ControllerCrash):
                    raise Finding(self._describe(change), failure)
                self._confirm(change, failure)
            except Finding as finding:
                finding.change = change
                yield finding
            except Unjudged as problem:
                unjudged.append(problem)
        if unjudged and len(unjudged) == len(_distinct(failures)):
            raise unjudged[0]

    def _confirm(self, change: Change, failure: TrialFailure) -> None:
        def trial() -> None:
            require_none(self._results([change]).get(change) or [])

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
