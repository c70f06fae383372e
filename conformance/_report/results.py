"""From tests to requirements, and from requirements to the matrix of features by level."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from kubeproof.conformance._report.model import ADVISORY, Outcome, Report, TestResult
from kubeproof.conformance._report.requirements import LEVELS, Level, Requirement


class RequirementResult(StrEnum):
    """The result of one requirement, from those of its tests."""

    FAILED = "failed"
    KNOWN_FAILURE = "known_failure"
    ADVICE = "advice"
    NOT_RUN = "not_run"
    UNJUDGED = "unjudged"
    UNSUPPORTED = "unsupported"
    NOT_APPLICABLE = "not_applicable"
    PASSED = "passed"
    UNCLAIMED = "unclaimed"

    @property
    def label(self) -> str:
        return self.replace("_", " ")

    @property
    def as_stored(self) -> "RequirementResult":
        """Format 1 has no word for advice. A reader derives it again from the requirement's level."""
        return RequirementResult.KNOWN_FAILURE if self is RequirementResult.ADVICE else self


class Grade(StrEnum):
    """The result of a group of requirements."""

    FAILURE = "failure"
    PARTIAL = "partial"
    SUCCESS = "success"
    NOT_APPLICABLE = "not_applicable"


_RESULT_OF_WORST = {
    Outcome.FAILED: RequirementResult.FAILED,
    Outcome.UNJUDGED: RequirementResult.UNJUDGED,
    Outcome.UNSUPPORTED: RequirementResult.UNSUPPORTED,
    Outcome.PASSED: RequirementResult.PASSED,
}


@dataclass(frozen=True)
class Assessment:
    """A requirement, with the result of each of its tests."""

    id: str
    requirement: Requirement
    test_results: Mapping[str, TestResult]
    claimed: bool
    known_failure: str | None

    @property
    def result(self) -> RequirementResult:
        if not self.claimed:
            return RequirementResult.UNCLAIMED
        outcomes = {result.outcome for result in self.test_results.values()}
        if outcomes == {Outcome.NOT_APPLICABLE}:
            return RequirementResult.NOT_APPLICABLE
        worst = min(outcomes - {Outcome.NOT_APPLICABLE}, key=lambda outcome: outcome.rank, default=Outcome.NOT_RUN)
        if worst is Outcome.FAILED and self.known_failure is not None:
            return RequirementResult.ADVICE if self.is_advisory else RequirementResult.KNOWN_FAILURE
        return _RESULT_OF_WORST.get(worst, RequirementResult.NOT_RUN)

    @property
    def is_advisory(self) -> bool:
        return self.known_failure == ADVISORY

    @property
    def flaky(self) -> bool:
        return any(result.flaky for result in self.test_results.values())

    @property
    def seconds(self) -> float:
        return round(sum(result.seconds for result in self.test_results.values()), 3)

    @property
    def failed_tests(self) -> dict[str, TestResult]:
        return {test: it for test, it in self.test_results.items() if it.outcome in (Outcome.FAILED, Outcome.ERROR)}


@dataclass(frozen=True)
class Cell:
    grade: Grade
    passed: int
    total: int

    def __str__(self) -> str:
        return "not applicable" if self.grade is Grade.NOT_APPLICABLE else f"{self.grade} {self.passed}/{self.total}"


def assess(report: Report) -> dict[str, Assessment]:
    return {
        name: Assessment(
            name,
            requirement,
            test_results={test: report.result_of(test) for test in report.catalogue.tests_of[name]},
            claimed=requirement.feature in report.claims.features,
            known_failure=report.claims.known_failures.get(name),
        )
        for name, requirement in report.suite.requirements.items()
    }


def grade(results: list[RequirementResult], *, incomplete: bool) -> Cell:
    counted = [result for result in results if result is not RequirementResult.NOT_APPLICABLE]
    passed = counted.count(RequirementResult.PASSED)
    if {RequirementResult.FAILED, RequirementResult.KNOWN_FAILURE, RequirementResult.ADVICE}.intersection(counted):
        return Cell(Grade.FAILURE, passed, len(counted))
    if passed < len(counted) or incomplete or not results:
        return Cell(Grade.PARTIAL, passed, len(counted))
    return Cell(Grade.SUCCESS if counted else Grade.NOT_APPLICABLE, passed, len(counted))


def matrix(report: Report) -> dict[str, dict[Level, Cell]]:
    """A row for each claimed feature, with a cell for each level that it has."""
    groups: dict[tuple[str, Level], list[RequirementResult]] = {}
    for assessment in assess(report).values():
        groups.setdefault((assessment.requirement.feature, assessment.requirement.level), []).append(assessment.result)
    incomplete = bool(report.problems)
    return {
        feature: {
            level: grade(groups[feature, level], incomplete=incomplete)
            for level in LEVELS
            if (feature, level) in groups
        }
        for feature in report.suite.features
        if feature in report.claims.features
    }
