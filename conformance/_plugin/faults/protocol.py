"""Taking pytest's place in running a test, so that all its runs give one result."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Literal

import pytest

from kubeproof.conformance._checks import FaultOptions, FaultResult, FaultSearch, Rerun, describe_counts
from kubeproof.conformance._plugin.faults.runs import ProxiedRuns
from kubeproof.conformance._plugin.faults.settings import fault_options_of, replay_command
from kubeproof.conformance._plugin.faults.summary import ATTRIBUTE, FaultSummary
from kubeproof.conformance._plugin.options import options_of
from kubeproof.conformance._plugin.reporting.outcomes import cannot_judge
from kubeproof.conformance._plugin.stash_keys import CAVEATS


def register(config: pytest.Config) -> None:
    try:
        options = fault_options_of(config)
    except ValueError as error:
        raise pytest.UsageError(f"kubeproof: {error}.") from None
    if config.getoption("setuponly", False) or config.getoption("setupplan", False):  # no test runs
        return
    runs = ProxiedRuns(options)
    for plugin in (runs, _Protocol(runs, options), *[FaultSummary()] * (not hasattr(config, "workerinput"))):
        config.pluginmanager.register(plugin)


class _Protocol:
    def __init__(self, runs: ProxiedRuns, options: FaultOptions) -> None:
        self._runs, self._options = runs, options

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if not isinstance(item, pytest.Function) or "_kube_context" not in item.fixturenames:
            return None
        if "subtests" in item.fixturenames:  # they report themselves at once, also in a run that would not count
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        *reports, teardown = self._runs.run(item, clean := Rerun())
        if reports[1:] and all(it.passed and not hasattr(it, "wasxfail") for it in (*reports, teardown)):
            reports[1] = self._under_faults(item, clean, reports[1])
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        rest = _report_of(item, "teardown", partial(_tear_down_wider_fixtures, item, nextitem))
        item.ihook.pytest_runtest_logreport(report=rest if teardown.passed and not rest.passed else teardown)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _under_faults(self, item: pytest.Function, clean: Rerun, passed: pytest.TestReport) -> pytest.TestReport:
        result, runs = FaultResult(), self._runs
        output, properties = list(item._report_sections), list(item.user_properties)

        def judge() -> None:
            nonlocal result
            if problem := runs.problem or clean.crash:
                result = FaultResult("unjudged", str(problem))
            else:
                execute, replay = partial(runs.repeat, item), partial(replay_command, item)
                result = FaultSearch(execute, self._options, runs.pace, replay=replay).after(clean)
            item._report_sections[:], item.user_properties[:] = output, properties
            _conclude(item, result)

        report = _report_of(item, "call", judge)
        report.duration += passed.duration
        setattr(report, ATTRIBUTE, (tuple(result.counts), result.notes))
        return report


def _conclude(item: pytest.Item, result: FaultResult) -> None:
    __tracebackhide__ = True
    item.stash[CAVEATS] = [*result.notes, *[describe_counts([result.counts])] * bool(result.counts.offered)]
    if result.outcome == "failed":
        pytest.fail(result.message, pytrace=False)
    if result.outcome != "passed":
        reason = f"flaky: {result.message}" if result.outcome == "flaky" else result.message
        if options_of(item.config).report:
            cannot_judge(reason)
        pytest.fail(f"could not be judged: {reason}", pytrace=False)  # nothing would notice a skip


def _report_of(item: pytest.Item, when: Literal["call", "teardown"], step: Callable[[], None]) -> pytest.TestReport:
    call = pytest.CallInfo.from_call(step, when, reraise=(KeyboardInterrupt, pytest.exit.Exception))
    report: pytest.TestReport = item.ihook.pytest_runtest_makereport(item=item, call=call)
    return report


def _tear_down_wider_fixtures(item: pytest.Item, nextitem: pytest.Item | None) -> None:
    session, capture = item.session, item.config.pluginmanager.getplugin("capturemanager")
    with capture.item_capture("teardown", item) if capture else nullcontext():
        session._setupstate.teardown_exact(None if session.shouldfail or session.shouldstop else nextitem)
