"""One outcome out of pytest's reports on a test: its phases, subtests, reruns and repeats."""

from dataclasses import replace

import pytest

from kubeproof.conformance._report import Attempt, Outcome

_PHASES = {"setup", "call", "teardown"}
# The class of pytest 9, and that of the pytest-subtests plugin for pytest 8.
_SUBTEST_REPORTS = {"SubtestReport", "SubTestReport"}


class ReportsOfOneTest:
    def __init__(self) -> None:
        self._seconds = 0.0
        self._passed: set[str | None] = set()
        self._setbacks: list[Attempt] = []
        self._rerun_for: Attempt | None = None
        self._last_pass = Attempt()

    def add(self, report: pytest.TestReport, attempt: Attempt) -> None:
        is_subtest = type(report).__name__ in _SUBTEST_REPORTS
        if not is_subtest:
            self._seconds += max(report.duration, 0.0)
        if str(report.outcome) == "rerun":
            self._rerun_for = attempt
            self._passed.clear()
        elif attempt.outcome is not Outcome.PASSED:
            self._setbacks.append(attempt)
        elif report.failed:
            # pytest fails a test whose subtests failed only after its report was made.
            self._setbacks.append(Attempt(outcome=Outcome.FAILED, message="a part of it failed"))
        elif not is_subtest:
            self._passed.add(report.when)
            self._last_pass = attempt

    def conclude(self) -> Attempt:
        """A pass takes a set-up, a call and a teardown that all passed, and no setback."""
        if self._setbacks:
            attempt = min(self._setbacks, key=lambda setback: setback.outcome.rank)
        elif self._passed >= _PHASES:
            attempt = replace(
                self._rerun_for or self._last_pass, outcome=Outcome.PASSED, flaky=self._rerun_for is not None
            )
        else:
            attempt = self._rerun_for or Attempt(message="it was started and never finished")
        return replace(attempt, seconds=round(self._seconds, 3))
