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
from kubeproof.conformance._plugin.options import options_of
from kubeproof.conformance._report import observer
from kubeproof.conformance._report.catalogue import collect_catalogue
from kubeproof.conformance._report.claims import load_claims
from kubeproof.conformance._report.gate import Verdict, judge
from kubeproof.conformance._report.history import History
from kubeproof.conformance._report.identity import suite_of_run
from kubeproof.conformance._report.model import Attempt, Catalogue, Outcome, Report, ReportError, Run
from kubeproof.conformance._report.policy import Policy
from kubeproof.conformance._report.publish import publish
from kubeproof.conformance._report.reader import read_attempt
from kubeproof.conformance._report.writers.terminal import print_verdict
from kubeproof.conformance._requirements import RequirementsError, load_suite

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
            suite = load_suite(self._folder)
            self._claims = load_claims(options_of(config).implementation, suite)
            self._policy.check_against(suite)
        except (RequirementsError, ReportError) as error:
            raise pytest.UsageError(str(error)) from None
        self._catalogue = Catalogue(suite, {})
        self._problems = ["The run ended before the suite's tests were listed."]
        self._checks: dict[str, tuple[str, ...]] = {}
        self._histories: dict[str, History] = {}
        self._by_node: dict[str, History] = {}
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
        self._interrupted = excinfo.type in (KeyboardInterrupt, pytest.exit.Exception)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not hasattr(report, observer.ATTRIBUTE):
            # xdist makes this report up for a test whose worker died.
            if not report.passed and (history := self._by_node.get(report.nodeid)):
                history.add(report, Attempt(outcome=Outcome.ERROR, message=redact_text(report.longreprtext)))
            return
        seen = json.loads(getattr(report, observer.ATTRIBUTE))
        if seen["folder"] != str(self._folder):
            return
        if seen["cluster"]:
            self._clusters.add(tuple(seen["cluster"]))
        self._checks[seen["test"]] = tuple(seen["requirements"])
        history = self._by_node[report.nodeid] = self._histories.setdefault(seen["test"], History())
        history.add(report, read_attempt(seen["attempt"]))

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
        verdict = judge(self._report(), self._policy)
        try:
            publish(verdict, self._destination)
        except ReportError as error:
            pytest.exit(str(error), returncode=pytest.ExitCode.USAGE_ERROR)
        self._config.stash[VERDICT] = verdict
        if self._config.pluginmanager.has_plugin("terminalreporter"):
            writer = self._config.get_terminal_writer()
            print_verdict(verdict, folder=self._destination, colour=writer.hasmarkup)

    def _report(self) -> Report:
        attempts = {test: history.conclude() for test, history in self._histories.items()}
        # Options can make tests that the catalogue lacks. They count too, but never in place of a listed one.
        tests = dict(self._catalogue.tests)
        for test, names in self._checks.items():
            if declared := self._catalogue.suite.requirements.keys() & {*names, *tests.get(test, ())}:
                tests[test] = tuple(sorted(declared))
        strays = [
            f"{test} failed; it names no requirement."
            for test, attempt in attempts.items()
            if test not in tests and attempt.outcome in (Outcome.FAILED, Outcome.ERROR)
        ]
        return Report(
            claims=self._claims,
            catalogue=Catalogue(self._catalogue.suite, tests),
            runs=(self._run([*self._problems, *strays, *_weakenings(self._config)]),),
            attempts={test: attempt for test, attempt in attempts.items() if test in tests},
        )

    def _run(self, problems: list[str]) -> Run:
        shard = self._config.getoption("kube_shard")
        return Run(
            kubeproof=__version__,
            command=_command(self._config),
            started=self._started.isoformat(timespec="seconds"),
            seconds=round(time.monotonic() - self._clock, 3),
            shard=str(shard) if shard else None,
            clusters=tuple(sorted(self._clusters)),
            interrupted=self._interrupted,
            problems=tuple(problems),
        )


def _weakenings(config: pytest.Config) -> Iterator[str]:
    """Settings under which every test runs, but checks less."""
    if sys.flags.optimize:
        yield "Python ran with -O, which drops assert statements."
    if options_of(config).timeout_scale < 1:
        yield "--kube-timeout-scale was below 1, which cuts every `consistently` short."


def _command(config: pytest.Config) -> tuple[str, ...]:
    arguments = ["pytest", *map(str, config.invocation_params.args)]
    return (
        "pytest",
        *(
            MASK if before.startswith("-") and is_credential_name(before) else redact_text(argument)
            for before, argument in pairwise(arguments)
        ),
    )
