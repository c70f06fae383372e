"""The edits of one sample that the API accepts, and clean runs of a few of them, kept for all checks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from kubeproof.conformance._checks.baseline import Baseline, State
from kubeproof.conformance._checks.change_search import ChangeSearch, Results
from kubeproof.conformance._checks.coverage import FieldCoverage
from kubeproof.conformance._checks.edit import Change, Edit, edited, in_words
from kubeproof.conformance._checks.edit_sources import MOST_EDITS_AT_ONCE, Alternatives, EditSources, packed
from kubeproof.conformance._checks.edit_steps import EditSteps
from kubeproof.conformance._checks.instance import WriteLog
from kubeproof.conformance._checks.keys import WriteType
from kubeproof.conformance._checks.outcomes import Disagreement, Unjudged
from kubeproof.conformance._checks.phases import EditPhase

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext

_MOST_PHASES = 3
_Run = tuple[WriteLog, State]


class EditRecorder:
    def __init__(self, ctx: CheckContext) -> None:
        self._ctx, self._options = ctx, ctx.options
        self._sources: EditSources | None = None
        self._phases: list[EditPhase] | None = None
        self._stored: dict[Edit, bool] = {}
        self.coverage = FieldCoverage()

    def changes(self, source: Callable[[EditSources], Iterable[Alternatives]], budget: int) -> list[Change]:
        """Up to `budget` changes, of which the later ones may have several edits."""
        return self._given() or packed(self.accepted(source, budget * MOST_EDITS_AT_ONCE), budget)

    def single_changes(self, source: Callable[[EditSources], Iterable[Alternatives]], budget: int) -> list[Change]:
        return self._given() or [(edit,) for edit in self.accepted(source, budget)]

    def accepted(self, source: Callable[[EditSources], Iterable[Alternatives]], most: int) -> list[Edit]:
        """The first edits from a source that a dry run accepts, and that leave the subject changed."""
        ctx = self._ctx
        ctx.baseline.learn()
        ctx.reset()  # its webhooks must answer
        usual = self._content(())

        def is_stored(edit: Edit) -> bool:
            if edit not in self._stored:
                self._stored[edit] = self._content((edit,)) not in (None, usual)
            return self._stored[edit]

        def first_accepted() -> Iterator[Edit]:
            seen: set[Edit] = set()
            for alternatives in islice(source(self._edit_sources()), 4 * most):
                if (edit := next(filter(is_stored, alternatives), None)) and edit not in seen:
                    seen.add(edit)
                    yield edit

        return list(islice(first_accepted(), most))

    def phases(self) -> list[EditPhase]:
        """A few edits that between them cause each type of write that any of the edits tried does."""
        if self._options.quick:
            return []
        if self._phases is None:
            self._ctx.progress("learning what it does after an edit")
            changes = self.single_changes(EditSources.ordinary, (self._options.budget + 1) // 2)
            first = self._run(changes, is_thorough=False)
            self._ctx.controller.discard()  # an edit may have left its mark on the process
            second = self._run(list(_most_varied(first)), is_thorough=True)
            self._phases = [phase for change in second if (phase := self._phase(change, first[change], second[change]))]
            self._ctx.controller.discard()
        if not self._phases:
            self._ctx.note("No edit was tried, as none that the API accepts has a steady effect.")
        return self._phases

    def require_stored(self, change: Change) -> None:
        """Raise Unjudged if a change from --edit names no field, or leaves the stored subject as it is."""
        ctx = self._ctx
        ctx.baseline.learn()
        ctx.reset()  # its webhooks must answer
        content = self._content(change)
        if content is None:
            cause = ctx.instances.unknown_fields(change)
        elif content != self._content(()):
            cause = None
        elif edited(ctx.sample.subject, change) == ctx.sample.subject:
            cause = "the sample is already so"
        else:
            cause = "a default or a webhook makes it as the sample is"
        if cause:
            raise Unjudged(f"with {in_words(change)} the {ctx.sample.kind} does not change: {cause}. Correct --edit")

    def _given(self) -> list[Change]:
        if not self._options.edits:
            return []
        self.require_stored(self._options.edits)
        return [self._options.edits]

    def _content(self, change: Change) -> object:
        if (stored := self._ctx.instances.admitted(change)) is None:
            return None
        return stored | {"metadata": [stored["metadata"].get(part) for part in ("labels", "annotations")]}

    def _edit_sources(self) -> EditSources:
        if self._sources is None:
            subject = self._ctx.sample.subject
            others = [
                it.subject
                for it in self._options.samples
                if it.subject is not subject and all(it.subject[key] == subject[key] for key in ("apiVersion", "kind"))
            ]
            schema = self._ctx.objects.schema_of(subject)
            self._sources = EditSources(subject, schema, others=others, seed=self._options.seed)
            self.coverage.field_count = self._sources.field_count
        return self._sources

    def _run(self, changes: list[Change], *, is_thorough: bool) -> dict[Change, _Run]:
        """A controller that fails at one of these edits is left to the checks that are about edits."""
        ctx, runs = self._ctx, dict[Change, _Run]()

        def run(batch: list[Change]) -> Results:
            steps = EditSteps(ctx)
            instances = steps.edit(steps.set_up(batch))
            steps.await_rest(instances.values(), is_thorough=is_thorough)
            for change, instance in instances.items():
                state = ctx.instances.state(instance)
                if instance.log.changes and not steps.is_unserved(instance, state, change):
                    runs[change] = instance.log, state
            return {change: [] for change in batch}

        failed = ChangeSearch(ctx, run, lambda change: f"With {in_words(change)}").screen(changes)
        return {change: runs[change] for change in changes if change in runs and change not in failed}

    def _phase(self, change: Change, *runs: _Run) -> EditPhase | None:
        with suppress(Disagreement):
            end = Baseline([state for _, state in runs], self._ctx.exemptions, known=self._ctx.baseline.learn())
            return EditPhase(change, [log for log, _ in runs], end)
        return None


def _most_varied(runs: dict[Change, _Run]) -> Iterator[Change]:
    writes = {change: set(map(WriteType.of, log.changes)) for change, (log, _) in runs.items()}

    def worth(change: Change) -> int:
        return sum(3 if write.verb in ("create", "delete") else 1 for write in writes[change])

    for _ in range(_MOST_PHASES):
        if not (best := max(writes, key=worth, default=None)) or not writes[best]:
            return
        yield best
        writes = {change: types - writes[best] for change, types in writes.items()}
