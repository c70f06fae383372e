"""The facts of a run. Whatever can be computed from them is left to `results` and `gate`."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from kubeproof.conformance._report.requirements import Suite

# The name of the suite that `kubeproof check` runs.
GENERIC_CHECKS = "kubeproof-checks"
# A report lists an advisory check among the known failures, with this reason.
ADVISORY = "this check is advisory, and counts only with --strict or when it is named"


class ReportError(ValueError):
    """A report cannot be made, read, merged or judged as asked."""


class Outcome(StrEnum):
    """How a test ended, from worst to best."""

    FAILED = "failed"
    ERROR = "error"
    NOT_RUN = "not_run"
    SKIPPED = "skipped"
    XFAIL = "xfail"
    UNJUDGED = "unjudged"
    UNSUPPORTED = "unsupported"
    NOT_APPLICABLE = "not_applicable"
    PASSED = "passed"

    @property
    def rank(self) -> int:
        return list(Outcome).index(self)


@dataclass(frozen=True, kw_only=True)
class TestResult:
    """How one test ended, with the details of a failure."""

    __test__ = False  # pytest would collect it by its name

    outcome: Outcome = Outcome.NOT_RUN
    seconds: float = 0.0
    flaky: bool = False
    missing: tuple[str, ...] = ()
    message: str = ""
    timeline: tuple[tuple[float, str], ...] = ()
    sections: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Claims:
    """What an implementation file claims and excuses."""

    name: str
    version: str
    features: tuple[str, ...]
    known_failures: Mapping[str, str]
    unsupported: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class PytestRun:
    """One invocation of pytest. A merged report has several."""

    kubeproof: str
    command: tuple[str, ...]
    started: str
    seconds: float
    shard: str | None
    clusters: tuple[tuple[str, str], ...]
    interrupted: bool
    problems: tuple[str, ...]


@dataclass(frozen=True)
class Catalogue:
    """A suite's requirements and all of its tests, whether or not they ran."""

    suite: Suite
    tests: Mapping[str, tuple[str, ...]]
    """The requirements that each test checks."""

    @cached_property
    def tests_of(self) -> dict[str, list[str]]:
        tests: dict[str, list[str]] = {name: [] for name in self.suite.requirements}
        for test, requirements in sorted(self.tests.items()):
            for name in requirements:
                tests[name].append(test)
        return tests

    @cached_property
    def digest(self) -> str:
        entries = [
            [name, requirement.feature, requirement.level, self.tests_of[name]]
            for name, requirement in sorted(self.suite.requirements.items())
        ]
        return "sha256:" + hashlib.sha256(json.dumps(entries, separators=(",", ":")).encode()).hexdigest()


@dataclass(frozen=True, kw_only=True)
class Report:
    claims: Claims
    catalogue: Catalogue
    runs: tuple[PytestRun, ...]
    test_results: Mapping[str, TestResult]

    @property
    def suite(self) -> Suite:
        return self.catalogue.suite

    @property
    def problems(self) -> list[str]:
        """Faults of the runs themselves, such as a test file that could not be imported."""
        return list(dict.fromkeys(problem for run in self.runs for problem in run.problems))

    @property
    def unclaimed(self) -> list[str]:
        return [feature for feature in self.suite.features if feature not in self.claims.features]

    def result_of(self, test: str) -> TestResult:
        return self.test_results.get(test) or TestResult()
