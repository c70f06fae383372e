"""How many faults fired in the whole run. pytest's reports bring each test's counts, also from an xdist worker."""

import pytest

from kubeproof.conformance._checks import FaultCounts, describe_counts, why_nothing_is_proved
from kubeproof.conformance._plugin.stash_keys import NOTHING_PROVED

ATTRIBUTE = "kubeproof_faults"


class FaultSummary:
    def __init__(self) -> None:
        self._counts: list[FaultCounts] = []
        self._notes: list[str] = []
        self._has_run_tests = False
        self._problem: str | None = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_run_tests |= report.when == "call" or report.skipped
        if seen := getattr(report, ATTRIBUTE, None):
            counts, notes = seen
            self._counts.append(FaultCounts(*counts))
            self._notes += [f"note: {report.nodeid}: {note}" for note in notes]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._has_run_tests and (problem := why_nothing_is_proved(self._counts)):
            session.config.stash[NOTHING_PROVED] = problem  # the gate may accept the tests that failed
            if session.exitstatus == pytest.ExitCode.OK:
                self._problem, session.exitstatus = problem, pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if not self._has_run_tests:
            return
        for note in self._notes:
            terminalreporter.line(f"kubeproof: {note}", yellow=True)
        hit = sum(bool(counts.fired) for counts in self._counts)
        tests = f"Of the tests that passed without faults, {hit} met a fault and {len(self._counts) - hit} met none."
        terminalreporter.line(f"kubeproof: {describe_counts(self._counts)} {tests}")
        if self._problem:
            terminalreporter.line(f"kubeproof: {self._problem}", red=True)
