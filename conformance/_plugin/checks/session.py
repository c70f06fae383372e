"""The checks of one pytest run, and their results as pytest's outcomes."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

from kubeproof.cluster import ClusterError
from kubeproof.conformance._environment import ClusterLock
from kubeproof.conformance._plugin.checks.check_options import check_options_of
from kubeproof.conformance._plugin.checks.pytest_options import SUMMARY, setting
from kubeproof.conformance._plugin.reporting.outcomes import advise, cannot_judge, does_not_apply
from kubeproof.conformance._plugin.stash_keys import CAVEATS, CLUSTER
from kubeproof.conformance._plugin.state import state_of

if TYPE_CHECKING:
    from kubeproof.conformance._checks import Check, CheckResult, CheckRunner

PROGRESS = pytest.StashKey[Callable[[str], None]]()

__tracebackhide__ = True


class CheckSession:
    """The cluster is started by the first check, so that a failure to start makes it unjudged and not an error."""

    def __init__(self, config: pytest.Config) -> None:
        try:
            self._options = check_options_of(config)
        except ValueError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        self._state, self._stack = state_of(config), ExitStack()
        self._progress = config.stash.get(PROGRESS, lambda _: None)
        self._summary = config.stash.setdefault(SUMMARY, [])
        self._is_strict = setting(config, "strict")
        self._runner: CheckRunner | None = None

    def run(self, check: Check, item: pytest.Item) -> None:
        result, has_gate = self._result_of(check, item), self._state.options.report is not None
        item.stash[CAVEATS] = list(result.notes)
        if not (has_gate and result.outcome == "passed"):  # the gate prints the notes of a check that passed
            self._summary += [f"note: {check.name}: {note}" for note in result.notes]
        is_advisory = check.level == "stricter" and not (self._is_strict or check.name in self._options.only)
        match result.outcome:
            case "passed":
                item.stash[CAVEATS] += filter(None, [result.message])
            case "failed" if is_advisory:
                advise(result.message)
            case "failed":
                pytest.fail(result.message, pytrace=False)
            case "not applicable":
                does_not_apply(result.message)
            case "unjudged" if has_gate or is_advisory:
                cannot_judge(result.message)
            case "unjudged":
                pytest.fail(f"could not be judged: {result.message}", pytrace=False)  # nothing would notice a skip

    def close(self) -> None:
        with self._stack:
            if self._runner:
                self._summary += self._runner.summary()
                self._state.summary_lines += self._runner.close()

    def _result_of(self, check: Check, item: pytest.Item) -> CheckResult:
        from kubeproof.cluster._internal import REQUEST_ERRORS  # slow to import, and not needed to list the tests
        from kubeproof.conformance._checks import CheckResult

        try:
            self._runner = self._runner or self._start()
        except (ClusterError, pytest.fail.Exception, *REQUEST_ERRORS) as error:
            return CheckResult("unjudged", str(error))
        access = self._state.environment(self._state.cluster_spec).access()
        item.stash[CLUSTER] = (access.provider, access.version)
        return self._runner.run(check)

    def _start(self) -> CheckRunner:
        from kubeproof.conformance._checks import CheckRunner

        self._progress("starting the cluster")
        environment, scale = self._state.environment(self._state.cluster_spec), self._state.options.timeout_scale
        with ExitStack() as stack:
            if self._state.is_sharing:
                stack.enter_context(ClusterLock(environment.access().folder, exclusive=True))
            runner = CheckRunner(environment, self._options, time_scale=scale, progress=self._progress)
            self._stack = stack.pop_all()
        return runner
