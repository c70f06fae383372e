"""The plugin that `kubeproof check` adds: it passes the options on, and prints a line for each check."""

import sys
import textwrap
import time
from collections.abc import Generator

import pytest
from rich.text import Text

from kubeproof._formats.redaction import redact_text
from kubeproof.conformance._checks import CheckOptions
from kubeproof.conformance._plugin.checks.check_options import CHECK_OPTIONS
from kubeproof.conformance._plugin.checks.session import PROGRESS, SECONDS
from kubeproof.conformance._plugin.reporting.identity import requirements_of
from kubeproof.conformance._plugin.reporting.outcomes import ADVICE
from kubeproof.conformance._report import PipeConsole, printable

_CLEAR_LINE = "\r\x1b[K"
# In a log, where no line can be redrawn, a step is shown only after this many seconds without output.
_LONGEST_SILENCE = 20.0


class Presenter:
    def __init__(self, options: CheckOptions) -> None:
        self._options, self._only = options, options.selected
        self._console = PipeConsole(file=sys.stdout, soft_wrap=True)
        self._labels: dict[str, str] = {}
        self._label, self._seconds = "", 0.0
        self._last_output = time.monotonic()
        self._reasons_shown: set[str] = set()

    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[PROGRESS] = self._show_step
        config.stash[CHECK_OPTIONS] = self._options

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if not self._only or requirements_of(item)[0] in self._only]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for number, item in enumerate(session.items, 1):
            self._labels[item.nodeid] = f"[{number:2}/{len(session.items)}] {requirements_of(item)[0]:18}"

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._label = self._labels[nodeid]
        self._show_step("running")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call":
            report.duration = item.stash.get(SECONDS, report.duration)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str]:
        return report.outcome if report.when == "call" or not report.passed else "", "", ""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.passed and report.when != "call":
            return
        self._seconds = report.duration
        if isinstance(report.longrepr, tuple):
            self._show_skip(report.longrepr[2].removeprefix("Skipped: "))
        elif report.passed:
            self._show_result("passed", "green")
        else:
            self._show_finding("FAILED", "bold red", report.longreprtext)

    def _show_finding(self, result: str, style: str, finding: str) -> None:
        self._show_result(result, style)
        self._print(Text(f"\n{textwrap.indent(self._safe(finding), '    ')}\n"))

    def _show_skip(self, reason: str) -> None:
        if reason.startswith(ADVICE):
            self._show_finding("advice", "bold yellow", reason.removeprefix(ADVICE))
        elif reason.startswith("does not apply"):
            self._show_result(reason, "dim")
        else:
            self._show_result("could not be judged, as above" if reason in self._reasons_shown else reason, "yellow")
            self._reasons_shown.add(reason)

    def _show_step(self, step: str) -> None:
        if sys.stdout.isatty():
            print(f"{_CLEAR_LINE}{self._label} {step}..."[: self._console.width], end="", flush=True)
        elif time.monotonic() > self._last_output + _LONGEST_SILENCE:
            self._print(Text(f"{self._label} {step}..."))

    def _show_result(self, result: str, style: str) -> None:
        self._print(Text.assemble(f"{self._label} {self._seconds:5.1f}s  ", (self._safe(result), style)))

    def _print(self, text: Text) -> None:
        if sys.stdout.isatty():
            print(_CLEAR_LINE, end="")
        self._console.print(text)
        self._last_output = time.monotonic()

    def _safe(self, text: str) -> str:
        encoding = self._console.encoding
        return printable(redact_text(text)).encode(encoding, "backslashreplace").decode(encoding)
