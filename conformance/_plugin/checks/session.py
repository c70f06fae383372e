"""The checks of one pytest run, and their results as pytest's outcomes."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import pytest

from kubeproof.cluster import ClusterError
from kubeproof.conformance._environment import ClusterLock
from kubeproof.conformance._plugin.checks.check_options import check_options_of
from kubeproof.conformance._plugin.checks.pytest_options import SUMMARY, setting
from kubeproof.conformance._plugin.reporting.identity import requirements_of
from kubeproof.conformance._plugin.reporting.outcomes import advise, cannot_judge, does_not_apply
from kubeproof.conformance._plugin.stash_keys import CAVEATS, CLUSTER
from kubeproof.conformance._plugin.state import state_of

if TYPE_CHECKING:
    from kubeproof.conformance._checks import Check, CheckResult, CheckRunner, ParallelChecks

PROGRESS = pytest.StashKey[Callable[[str], None]]()
# On a test whose check ran on another thread: how long it took there.
SECONDS = pytest.StashKey[float]()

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
        self._runners: list[CheckRunner] = []
        self._parallel: ParallelChecks | None = None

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
        from kubeproof.conformance._checks import CheckRunner, summary_of

        with self._stack:
            self._stop_parallel_checks()
            if self._runners:
                self._summary += summary_of(self._runners)
                with ThreadPoolExecutor() as threads:
                    others = threads.map(CheckRunner.close, self._runners[1:])
                    self._state.summary_lines += chain(self._runners[0].close(), *others)

    def _result_of(self, check: Check, item: pytest.Item) -> CheckResult:
        from kubeproof.cluster._internal import REQUEST_ERRORS  # slow to import, and not needed to list the tests
        from kubeproof.conformance._checks import CheckResult

        try:
            if not self._runners:
                self._start(item.session)
        except (ClusterError, pytest.fail.Exception, *REQUEST_ERRORS) as error:
            return CheckResult("unjudged", str(error))
        access = self._state.environment(self._state.cluster_spec).access()
        item.stash[CLUSTER] = (access.provider, access.version)
        if self._parallel:
            if result := self._parallel.result_of(check, self._progress):
                item.stash[SECONDS] = result.seconds
                return result
            self._stop_parallel_checks()
            self._runners[0].forget_clean_runs()  # another copy of the controller may have disturbed them
        return self._runners[0].run(check, self._progress)

    def _start(self, session: pytest.Session) -> None:
        from kubeproof.conformance._checks import CheckRunner, Clock, ParallelChecks, all_checks, default_cluster_count

        self._progress("starting the cluster")
        state, clock = self._state, Clock()
        new_runner = partial(CheckRunner, options=self._options, time_scale=state.options.timeout_scale, clock=clock)
        environment = state.environment(state.cluster_spec)
        with ExitStack() as stack:
            if state.is_sharing:
                stack.enter_context(ClusterLock(environment.access().folder, exclusive=True))
            first = new_runner(environment)
            self._runners, self._stack = [first], stack.pop_all()
        if (count := min(self._options.clusters or default_cluster_count(), len(session.items))) > 1:
            checks = [all_checks()[requirements_of(item)[0]] for item in session.items]
            self._parallel = ParallelChecks(
                checks, first, lambda: new_runner(state.start_another_environment()), count, clock
            )

    def _stop_parallel_checks(self) -> None:
        parallel, self._parallel = self._parallel, None
        if parallel:
            parallel.stop()
            self._runners = parallel.runners
            self._summary += [f"note: {note}" for note in dict.fromkeys(parallel.notes)]
