"""From tests to requirements, and from requirements to the matrix of features by level."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from kubeproof.conformance._report.model import Attempt, Outcome, Report
from kubeproof.conformance._report.requirements import LEVELS, Level, Requirement


class Result(StrEnum):
    """How a requirement fared."""

    FAILED = "failed"
    KNOWN_FAILURE = "known_failure"
    NOT_RUN = "not_run"
    UNJUDGED = "unjudged"
    UNSUPPORTED = "unsupported"
    NOT_APPLICABLE = "not_applicable"
    PASSED = "passed"
    UNCLAIMED = "unclaimed"

    @property
    def label(self) -> str:
        return self.replace("_", " ")


class Grade(StrEnum):
    """How a group of requirements fared."""

    FAILURE = "failure"
    PARTIAL = "partial"
    SUCCESS = "success"
    NOT_APPLICABLE = "not_applicable"


_RESULT_OF_WORST = {
    Outcome.FAILED: Result.FAILED,
    Outcome.UNJUDGED: Result.UNJUDGED,
    Outcome.UNSUPPORTED: Result.UNSUPPORTED,
    Outcome.PASSED: Result.PASSED,
}


@dataclass(frozen=True)
class Assessment:
    """A requirement, with what became of each of its tests."""

    id: str
    requirement: Requirement
    attempts: Mapping[str, Attempt]
    claimed: bool
    known_failure: str | None

    @property
    def result(self) -> Result:
        if not self.claimed:
            return Result.UNCLAIMED
        outcomes = {attempt.outcome for attempt in self.attempts.values()}
        if outcomes == {Outcome.NOT_APPLICABLE}:
            return Result.NOT_APPLICABLE
        worst = min(outcomes - {Outcome.NOT_APPLICABLE}, key=lambda outcome: outcome.rank, default=Outcome.NOT_RUN)
        if worst is Outcome.FAILED and self.known_failure is not None:
            return Result.KNOWN_FAILURE
        return _RESULT_OF_WORST.get(worst, Result.NOT_RUN)

    @property
    def flaky(self) -> bool:
        return any(attempt.flaky for attempt in self.attempts.values())

    @property
    def seconds(self) -> float:
        return round(sum(attempt.seconds for attempt in self.attempts.values()), 3)

    @property
    def failures(self) -> dict[str, Attempt]:
        return {test: it for test, it in self.attempts.items() if it.outcome in (Outcome.FAILED, Outcome.ERROR)}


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
            attempts={test: report.attempt(test) for test in report.catalogue.tests_of[name]},
            claimed=requirement.feature in report.claims.features,
            known_failure=report.claims.known_failures.get(name),
        )
        for name, requirement in report.suite.requirements.items()
    }


def grade(results: list[Result], *, doubtful: bool) -> Cell:
    counted = [result for result in results if result is not Result.NOT_APPLICABLE]
    passed = counted.count(Result.PASSED)
    if Result.FAILED in counted or Result.KNOWN_FAILURE in counted:
        return Cell(Grade.FAILURE, passed, len(counted))
    if passed < len(counted) or doubtful or not results:
        return Cell(Grade.PARTIAL, passed, len(counted))
    return Cell(Grade.SUCCESS if counted else Grade.NOT_APPLICABLE, passed, len(counted))


def matrix(report: Report) -> dict[str, dict[Level, Cell]]:
    """A row for each claimed feature, with a cell for each level that it has."""
    groups: dict[tuple[str, Level], list[Result]] = {}
    for assessment in assess(report).values():
        groups.setdefault((assessment.requirement.feature, assessment.requirement.level), []).append(assessment.result)
    doubtful = bool(report.problems)
    return {
        feature: {
            level: grade(groups[feature, level], doubtful=doubtful) for level in LEVELS if (feature, level) in groups
        }
        for feature in report.suite.features
        if feature in report.claims.features
    }
