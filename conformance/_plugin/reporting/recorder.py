"""The plugin that gathers a run's outcomes, in the main process, and writes its report."""

import json
import sys
import time
from collections.abc import Generator, Iterator
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import pytest

from kubeproof import __version__
from kubeproof._formats.redaction import MASK, is_credential_name, redact_text
from kubeproof.conformance._plugin.options import implementation_of, options_of
from kubeproof.conformance._plugin.reporting import observer
from kubeproof.conformance._plugin.reporting.catalogue import collect_catalogue
from kubeproof.conformance._plugin.reporting.identity import suite_of_run
from kubeproof.conformance._plugin.reporting.pytest_reports import ReportsOfOneTest
from kubeproof.conformance._plugin.reporting.suites import suite_in
from kubeproof.conformance._plugin.stash_keys import NOTHING_PROVED, STATE
from kubeproof.conformance._report import (
    Catalogue,
    Outcome,
    Policy,
    PytestRun,
    Report,
    ReportError,
    RequirementsError,
    TestResult,
    Verdict,
    judge,
    load_claims,
    print_verdict,
    publish_report,
    read_result,
)

POLICY = pytest.StashKey[Policy]()
VERDICT = pytest.StashKey[Verdict]()


class Recorder:
    def __init__(self, config: pytest.Config, destination: Path) -> None:
        self._config = config
        self._destination = destination
        self._started, self._clock = datetime.now(UTC), time.monotonic()
        self._policy = config.stash.get(POLICY, Policy())
        try:
            self._folder = suite_of_run(config)
            suite = suite_in(self._folder)
            is_strict = config.getoption("kube_strict") or config.getini("kube_strict")
            insisted_on = suite.features if is_strict else self._policy.features
            self._claims = load_claims(implementation_of(config), suite, insisted_on=insisted_on)
            self._policy.check_against(suite)
        except (RequirementsError, ReportError) as error:
            raise pytest.UsageError(str(error)) from None
        self._catalogue = Catalogue(suite, {})
        self._problems = ["The run ended before the suite's tests were listed."]
        self._checks: dict[str, tuple[str, ...]] = {}
        self._tests: dict[str, ReportsOfOneTest] = {}
        self._by_node: dict[str, ReportsOfOneTest] = {}
        self._clusters: set[tuple[str, str]] = set()
        self._interrupted = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        try:
            self._catalogue, self._problems = collect_catalogue(self._config, self._folder, self._catalogue.suite)
        except RequirementsError as error:
            self._problems = [str(error)]
            raise pytest.UsageError(str(error)) from None
        return (yield)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest and xdist stop after -x or a collection error by a subclass, which the outcomes already explain.
        in_a_worker = "received keyboard-interrupt" in str(excinfo.value)
        self._interrupted = excinfo.type in (KeyboardInterrupt, pytest.exit.Exception) or in_a_worker

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not hasattr(report, observer.ATTRIBUTE):
            # xdist makes this report up for a test whose worker died.
            if not report.passed and (reports := self._by_node.get(report.nodeid)):
                reports.add(report, TestResult(outcome=Outcome.ERROR, message=redact_text(report.longreprtext)))
            return
        seen = json.loads(getattr(report, observer.ATTRIBUTE))
        if seen["folder"] != str(self._folder):
            return
        if seen["cluster"]:
            self._clusters.add(tuple(seen["cluster"]))
        self._checks[seen["test"]] = tuple(seen["requirements"])
        reports = self._by_node[report.nodeid] = self._tests.setdefault(seen["test"], ReportsOfOneTest())
        reports.add(report, read_result(seen["result"]))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        """Outermost, so that the report outlives a failed clean-up, and the matrix ends the terminal."""
        try:
            return (yield)
        except BaseException as error:
            self._problems.append(f"The run's clean-up ended in {type(error).__name__}.")
            raise
        finally:
            self._finish(session)

    def _finish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.INTERNAL_ERROR:
            self._problems.append("pytest ended in an internal error.")
        if NOTHING_PROVED in self._config.stash:
            self._problems.append(f"Under faults: {self._config.stash[NOTHING_PROVED]}")
        state = self._config.stash.get(STATE, None)
        # Otherwise a test's own result has already told of the crash.
        if state and state.crashed and all(it.conclude().outcome is Outcome.PASSED for it in self._tests.values()):
            self._problems.append("The controller or the cluster crashed after the last test that used it.")
        verdict = judge(self._report(), self._policy)
        try:
            publish_report(verdict, self._destination)
        except ReportError as error:
            pytest.exit(str(error), returncode=pytest.ExitCode.USAGE_ERROR)
        self._config.stash[VERDICT] = verdict
        if self._config.pluginmanager.has_plugin("terminalreporter"):
            writer = self._config.get_terminal_writer()
            print_verdict(verdict, folder=self._destination, colour=writer.hasmarkup)

    def _report(self) -> Report:
        test_results = {test: reports.conclude() for test, reports in self._tests.items()}
        # Options can make tests that the catalogue lacks. They count too, but never in place of a listed one.
        tests = dict(self._catalogue.tests)
        for test, names in self._checks.items():
            if declared := self._catalogue.suite.requirements.keys() & {*names, *tests.get(test, ())}:
                tests[test] = tuple(sorted(declared))
        unmarked_failures = [
            f"{test} failed; it names no requirement."
            for test, result in test_results.items()
            if test not in tests and result.outcome in (Outcome.FAILED, Outcome.ERROR)
        ]
        return Report(
            claims=self._claims,
            catalogue=Catalogue(self._catalogue.suite, tests),
            runs=(self._run([*self._problems, *unmarked_failures, *_settings_that_check_less(self._config)]),),
            test_results={test: result for test, result in test_results.items() if test in tests},
        )

    def _run(self, problems: list[str]) -> PytestRun:
        shard = self._config.getoption("kube_shard")
        return PytestRun(
            kubeproof=__version__,
            command=_command(self._config),
            started=self._started.isoformat(timespec="seconds"),
            seconds=round(time.monotonic() - self._clock, 3),
            shard=str(shard) if shard else None,
            clusters=tuple(sorted(self._clusters)),
            interrupted=self._interrupted,
            problems=tuple(problems),
        )


def _settings_that_check_less(config: pytest.Config) -> Iterator[str]:
    """Settings under which every test runs, but checks less."""
    if sys.flags.optimize:
        yield "Python ran with -O, which drops assert statements."
    if options_of(config).timeout_scale < 1:
        yield "--kube-timeout-scale was below 1, which shortens timeouts and the generic checks' quiet periods."


def _command(config: pytest.Config) -> tuple[str, ...]:
    arguments = ["pytest", *map(str, config.invocation_params.args)]
    return (
        "pytest",
        *(
            MASK if before.startswith("-") and is_credential_name(before) else redact_text(argument)
            for before, argument in pairwise(arguments)
        ),
    )
