"""Running checks on several clusters at once, since each check spends most of its time waiting."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from operator import setitem
from pathlib import Path

import psutil

from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import REQUEST_ERRORS
from kubeproof.conformance._checks.check import Check
from kubeproof.conformance._checks.runner import CheckResult, CheckRunner
from kubeproof.conformance._checks.timeouts import Clock

# All proxies share one Python process, and with more of them it would delay the controllers' requests.
_MOST_BY_DEFAULT = 4
_CLUSTERS_PER_CORE = 2
# A control plane, with room for a controller and its second replica.
_BYTES_PER_CLUSTER = 1 << 30
_CONTAINER_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")
_PROGRESS_INTERVAL = 0.2


def default_cluster_count() -> int:
    memory = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        memory = min(memory, int(_CONTAINER_MEMORY_LIMIT.read_text()))
    return max(1, min(_MOST_BY_DEFAULT, _CLUSTERS_PER_CORE * (os.cpu_count() or 1), memory // _BYTES_PER_CLUSTER))


class ParallelChecks:
    """Each runner has a thread, which takes the next check that has not begun. They share the `clock`.

    Two copies of a controller may need the same port or file. So once one of them fails to start, all threads end, and
    the checks that had not finished get no result here.
    """

    def __init__(
        self,
        checks: Iterable[Check],
        first: CheckRunner,
        start_another: Callable[[], CheckRunner],
        count: int,
        clock: Clock,
    ) -> None:
        self._clock = clock
        self._pending = deque(checks)
        self._results = {check.name: Future[CheckResult | None]() for check in self._pending}
        self._steps: dict[str, str] = {}
        self._lock = threading.Lock()
        self.runners = [first]
        self.notes: list[str] = []
        self._threads = ThreadPoolExecutor(count)
        self._work = [self._threads.submit(self._run_checks, first)]
        self._work += [self._threads.submit(self._start_and_run, start_another) for _ in range(count - 1)]

    def result_of(self, check: Check, progress: Callable[[str], None]) -> CheckResult | None:
        shown = None
        while True:
            with suppress(TimeoutError):
                return self._results[check.name].result(_PROGRESS_INTERVAL)
            for work in filter(Future.done, self._work):
                work.result()  # raises what has ended a thread
            if (step := self._steps.get(check.name)) and step != shown:
                progress(shown := step)

    def stop(self) -> None:
        """Return when no check runs. The runners can then be used again."""
        with self._lock:
            self._interrupt()
        self._threads.shutdown()
        self._clock.is_interrupted.clear()

    def _start_and_run(self, start_another: Callable[[], CheckRunner]) -> None:
        try:
            runner = start_another()
        except (ClusterError, *REQUEST_ERRORS) as error:
            self.notes.append(f"a further cluster did not start, so the checks ran on fewer. {error}")
        else:
            self.runners.append(runner)
            self._run_checks(runner)

    def _run_checks(self, runner: CheckRunner) -> None:
        with suppress(KeyboardInterrupt):
            while check := self._take():
                result = runner.run(check, partial(setitem, self._steps, check.name))
                with self._lock:
                    if runner.has_failed_to_start and not self._is_stopped:
                        self.notes.append("a copy of the controller did not start, so the checks ran on one cluster.")
                        self._interrupt()
                    if not self._is_stopped:
                        self._results[check.name].set_result(result)

    @property
    def _is_stopped(self) -> bool:
        return self._clock.is_interrupted.is_set()

    def _take(self) -> Check | None:
        with self._lock:
            return self._pending.popleft() if self._pending and not self._is_stopped else None

    def _interrupt(self) -> None:
        self._clock.is_interrupted.set()
        for result in self._results.values():
            if not result.done():
                result.set_result(None)
