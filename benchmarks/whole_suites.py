"""The whole of `suites/`, and where its time goes, beside the same with polled waits. Also a pytest plugin."""

import dataclasses
import functools
import json
import os
import statistics
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import pytest

from benchmarks.measuring import compare, interleaved, run_pytest, timed
from kubeproof.conformance._environment.environment import Environment
from kubeproof.conformance._environment.launcher import Launcher
from kubeproof.matchers._assertions import waits
from kubeproof.matchers._assertions.polling import poll

ROUNDS = 2
POLLING = "KUBEPROOF_BENCHMARK_POLLING"

_seconds: Counter[str] = Counter()


def pytest_configure() -> None:
    _account(Environment, "__init__", lambda _: "start")
    _account(Launcher, "install", lambda _: "start")
    _account(Launcher, "start", lambda _: "controller starts")
    _account(waits.Wait, "_run", lambda wait: "holds" if wait._options.timeout is None else "waits")
    if os.environ.get(POLLING):
        vars(waits)["watch"] = _polled


def _polled(state: Any, subject: Any) -> Any:
    state.options = dataclasses.replace(state.options, interval=0.25)
    return poll(state, subject.get)


def _account(owner: type, method: str, heading: Callable[[Any], str]) -> None:
    original = getattr(owner, method)

    @functools.wraps(original)
    def accounted(self: object, *args: object) -> object:
        began = time.perf_counter()
        try:
            return original(self, *args)
        finally:
            _seconds.update({heading(self): time.perf_counter() - began})

    setattr(owner, method, accounted)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.when == "teardown":
        _seconds.update({"teardown": report.duration})


def pytest_terminal_summary() -> None:
    print(f"seconds: {json.dumps(_seconds)}")


def main() -> None:
    parts: dict[str, list[dict[str, float]]] = {"watched": [], "polled": []}

    def run(name: str) -> None:
        output = run_pytest("-p", __name__, "suites", **{POLLING: "1" if name == "polled" else ""})
        parts[name].append(json.loads(output.split("seconds: ")[1].splitlines()[0]))

    totals = interleaved(ROUNDS, lambda: timed(lambda: run("watched")), lambda: timed(lambda: run("polled")))
    compare("The whole of suites/, against waits polled at 250 ms", *totals, unit="s", at_most=None)
    for name, runs in parts.items():
        medians = (f"{heading} {statistics.median(run[heading] for run in runs):.1f} s" for heading in runs[0])
        print(f"  {name}: {', '.join(medians)}")
