"""The phases of an instance's life. The write faults are tried in each phase that the clean runs went through."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kubeproof.conformance._checks.edit import Change, in_words
from kubeproof.conformance._checks.instance import SampleInstance, WriteLog
from kubeproof.conformance._checks.outcomes import Difference
from kubeproof.conformance._checks.side_effects import still_there

if TYPE_CHECKING:
    from kubeproof.conformance._checks.baseline import Baseline
    from kubeproof.conformance._checks.clean_runs import BaselineRecorder
    from kubeproof.conformance._checks.instances import SampleInstances


class Phase(ABC):
    """Something that is done to an instance, and how the controller's response should end."""

    name: str
    change: Change = ()

    @abstractmethod
    def begin(self, instances: SampleInstances, *batch: SampleInstance) -> None:
        """Do it to each instance of the batch."""

    @abstractmethod
    def compare(
        self, instances: SampleInstances, baseline: BaselineRecorder, instance: SampleInstance
    ) -> list[Difference]:
        """How an instance now differs from those of the clean runs at the end of this phase."""

    def clean_logs(self, baseline: BaselineRecorder) -> list[WriteLog]:
        return [run.logs[self] for run in baseline.runs]

    def _count_differences(self, baseline: BaselineRecorder, log: WriteLog) -> Iterator[Difference]:
        """Only creates are counted: given those, the end state shows how many objects were deleted."""
        clean = self.clean_logs(baseline)
        for kind in dict.fromkeys(kind for each in (log, *clean) for kind in each.creates):
            count, usual = log.creates[kind], [each.creates[kind] for each in clean]
            if count > max(usual):
                text = (
                    f"The controller created {count} {kind} and deleted {log.deletes[kind]}; "
                    f"in a clean run it creates {max(usual)} and deletes {clean[0].deletes[kind]}."
                )
                yield Difference(f"{kind.qualified} created", text, final=True)
            elif count < min(usual):
                text = f"The controller created {count} {kind}; in a clean run it creates {min(usual)}."
                yield Difference(f"{kind.qualified} not created", text)


class _Creation(Phase):
    name = "creation"

    def begin(self, instances: SampleInstances, *batch: SampleInstance) -> None:
        instances.create(*batch)

    def compare(
        self, instances: SampleInstances, baseline: BaselineRecorder, instance: SampleInstance
    ) -> list[Difference]:
        differences = baseline.learn().compare(instances.state(instance))
        # An object that is missing need not be reported as not created, too.
        missing = {it.topic.replace(" missing", " not created") for it in differences if it.topic.endswith(" missing")}
        return [
            *(it for it in self._count_differences(baseline, instance.log) if it.topic not in missing),
            *differences,
        ]


class _Deletion(Phase):
    name = "deletion"

    def begin(self, instances: SampleInstances, *batch: SampleInstance) -> None:
        instances.delete(*batch)

    def compare(
        self, instances: SampleInstances, baseline: BaselineRecorder, instance: SampleInstance
    ) -> list[Difference]:
        # A reconcile that has not yet seen the deletion rightly creates a missing child again. That is wrong only if
        # the child stays, unless the deletion creates objects of that kind itself.
        kinds = baseline.kinds_not_made_in_deletion
        excused = {f"{kind.qualified} {topic}" for kind in kinds for topic in ("created", "not created")}
        counts = (it for it in self._count_differences(baseline, instance.log) if it.topic not in excused)
        usual = {fact.topic for fact in baseline.lasting_effects}
        lasting = (fact for fact in instances.lasting_effects(instance) if fact.topic not in usual)
        return [*counts, *instances.leftovers(instance, usual=baseline.leftovers), *still_there(lasting)]


class EditPhase(Phase):
    """An edit of an instance that has come to rest. It has clean runs of its own."""

    def __init__(self, change: Change, logs: list[WriteLog], end: Baseline) -> None:
        self.change, self._logs, self._end = change, logs, end
        self.name = f"an edit ({in_words(change)})"

    def begin(self, instances: SampleInstances, *batch: SampleInstance) -> None:
        for refused in instances.edit(dict.fromkeys(batch, self.change)).values():
            raise refused

    def clean_logs(self, baseline: BaselineRecorder) -> list[WriteLog]:
        return self._logs

    def compare(
        self, instances: SampleInstances, baseline: BaselineRecorder, instance: SampleInstance
    ) -> list[Difference]:
        return [*self._end.compare(instances.state(instance)), *self._count_differences(baseline, instance.log)]


CREATION: Phase = _Creation()
DELETION: Phase = _Deletion()
