"""One run of a test, from set-up to teardown, with the controller behind the proxy."""

from collections.abc import Generator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, cast

import pytest
from _pytest.runner import runtestprotocol

from kubeproof._formats.redaction import redact_text
from kubeproof.cluster import ClusterError
from kubeproof.conformance._checks import FaultInjector, FaultOptions, Pace, Rerun, Unjudged
from kubeproof.conformance._plugin.faults.pause import MainThreadPause
from kubeproof.conformance._plugin.stash_keys import PAUSE
from kubeproof.conformance._report import clip, first_line
from kubeproof.matchers import configure

if TYPE_CHECKING:
    from kubeproof.conformance._environment import Environment
    from kubeproof.conformance._plugin.context import TestContext

# An allowance is added in full to a wait of this many seconds, the default, and in proportion to any other.
_USUAL_TIMEOUT = 10.0
_LONGEST_DETAIL = 4000
# The settings of pytest-timeout, if it limits the test from set-up to teardown.
_LIMIT = pytest.StashKey[Any]()


class ProxiedRuns:
    """Faults hit from the moment that a test has its cluster until its teardown begins."""

    def __init__(self, options: FaultOptions) -> None:
        self._options, self.pace = options, Pace()
        self._injectors: dict[Environment, FaultInjector] = {}
        self._run: Rerun | None = None
        self._injector: FaultInjector | None = None
        self._injecting = ExitStack()
        self.problem: Unjudged | None = None
        """Why the latest run does not count."""

    def run(self, item: pytest.Function, run: Rerun) -> list[pytest.TestReport]:
        """Nothing is reported, and the fixtures of the test's class and module stay up."""
        if item.cls and vars(item).pop("_instance", None):
            item._obj = None  # pytest then makes a new instance of the class
        self._run, self._injector, self.problem = run, None, None
        try:
            with self._injecting:  # for an interrupt; otherwise the teardown has closed it
                reports = runtestprotocol(item, log=False, nextitem=cast(pytest.Item, item.parent))
        finally:
            self._run = None
        failed = next((report for report in reports if not report.passed), None)
        run.conclude(*(_describe(failed) if failed else (None,)))
        return reports

    def repeat(self, item: pytest.Function, run: Rerun) -> None:
        if limit := item.stash.get(_LIMIT, None):  # its timer has run since the clean run, and stops at any failure
            item.ihook.pytest_timeout_cancel_timer(item=item)
            item.ihook.pytest_timeout_set_timer(
                item=item, settings=limit._replace(timeout=limit.timeout + run.allowance)
            )
        self.run(item, run)
        if self.problem:
            raise self.problem
        if run.failure and self._injector:
            self._injector.replace_controller()

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> None:
        if not settings.func_only:
            item.stash.setdefault(_LIMIT, settings)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: "pytest.FixtureDef[Any]", request: pytest.FixtureRequest
    ) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        value = yield
        if self._run and fixturedef.argname == "_kube_context":
            try:
                self._begin(self._run, request.node, value)
            except (Unjudged, ClusterError) as problem:
                self.problem = Unjudged(str(problem))
        return value

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self) -> Generator[None]:
        __tracebackhide__ = True
        try:
            self._injecting.close()
        except Unjudged as problem:
            self.problem = problem
        yield

    def pytest_unconfigure(self) -> None:
        for injector in self._injectors.values():
            injector.close()

    def _begin(self, run: Rerun, item: pytest.Item, context: "TestContext") -> None:
        context.controller()
        if (environment := context.environment) not in self._injectors:
            self._injectors[environment] = FaultInjector(environment, self._options.timeouts, self.pace)
        self._injector, main_thread = self._injectors[environment], MainThreadPause()
        self._injecting.enter_context(self._injector.injecting(run, item.stash.get(PAUSE, main_thread.paused)))
        self._injecting.enter_context(main_thread.possible())
        if run.allowance:
            scale = self._options.time_scale + run.allowance / _USUAL_TIMEOUT
            self._injecting.enter_context(configure(time_scale=scale))


def _describe(report: pytest.TestReport) -> tuple[str, str]:
    """A sentence, and the details."""
    crash = getattr(report.longrepr, "reprcrash", None)
    message = (crash.message if crash else report.longreprtext).removeprefix("AssertionError: ")
    message = redact_text(message.removeprefix("Failed: "))
    where = f" at line {crash.lineno}" if crash and crash.path.endswith(report.location[0]) else ""
    sections = [f"{title}:\n{text}" for title, text in report.sections if not title.startswith("Captured ")]
    details = [clip(text, _LONGEST_DETAIL) for text in (message.partition("\n")[2].strip("\n"), *sections) if text]
    return f"The test {report.outcome}{where}: {first_line(message)}", "\n\n".join(details)
