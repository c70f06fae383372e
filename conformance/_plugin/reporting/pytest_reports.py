"""One outcome out of pytest's reports on a test: its phases, subtests, reruns and repeats."""

from dataclasses import replace

import pytest

from kubeproof.conformance._report import Outcome, TestResult

_PHASES = {"setup", "call", "teardown"}
# The class of pytest 9, and that of the pytest-subtests plugin for pytest 8.
_SUBTEST_REPORTS = {"SubtestReport", "SubTestReport"}


class ReportsOfOneTest:
    def __init__(self) -> None:
        self._seconds = 0.0
        self._passed: set[str | None] = set()
        self._not_passed: list[TestResult] = []
        self._rerun_for: TestResult | None = None
        self._last_pass = TestResult()

    def add(self, report: pytest.TestReport, result: TestResult) -> None:
        is_subtest = type(report).__name__ in _SUBTEST_REPORTS
        if not is_subtest:
            self._seconds += max(report.duration, 0.0)
        if str(report.outcome) == "rerun":
            self._rerun_for = result
            self._passed.clear()
        elif result.outcome is not Outcome.PASSED:
            self._not_passed.append(result)
        elif report.failed:
            # pytest fails a test whose subtests failed only after its report was made.
            self._not_passed.append(TestResult(outcome=Outcome.FAILED, message="a part of it failed"))
        elif not is_subtest:
            self._passed.add(report.when)
            self._last_pass = result

    def conclude(self) -> TestResult:
        """A pass takes a set-up, a call and a teardown that all passed, and no subtest or repeat that did not."""
        if self._not_passed:
            result = min(self._not_passed, key=lambda each: each.outcome.rank)
        elif self._passed >= _PHASES:
            result = replace(
                self._rerun_for or self._last_pass, outcome=Outcome.PASSED, flaky=self._rerun_for is not None
            )
        else:
            result = self._rerun_for or TestResult(message="it was started and never finished")
        return replace(result, seconds=round(self._seconds, 3))
