"""What the `kube` fixture costs each test, and whether that grows over 2,000 tests. Also a pytest plugin."""

import statistics
import tempfile
import threading
from collections import defaultdict
from pathlib import Path

import psutil
import pytest

from benchmarks.measuring import ROOT, compare, run_pytest

TESTS, SAMPLE = 2000, 200
MANY = f"""
import time, pytest
from kubeproof.matchers import consistently, have_field

@pytest.mark.parametrize("number", range({TESTS}))
def test_many(kube, number, record_property):
    body = {{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {{"name": "a", "namespace": kube.namespace}}}}
    began = time.perf_counter()
    kube._api.create(body)
    record_property("write", time.perf_counter() - began)
    consistently(kube.ref("ConfigMap", "a"), duration=0.001).should(have_field("kind", "ConfigMap"))
"""

_figures: dict[str, list[float]] = defaultdict(list)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    _figures[report.when].append(report.duration)
    if report.when == "teardown":
        _figures["write"].append(float(str(report.user_properties[0][1])))
        _figures["threads"].append(threading.active_count())
        _figures["open files"].append(psutil.Process().num_fds())


def pytest_terminal_summary() -> None:
    fixture = [sum(pair) for pair in zip(_figures["setup"], _figures["teardown"], strict=True)]
    compare("Set-up and teardown of kube, against one write", fixture, _figures["write"], unit="ms", at_most=10)
    whole = [sum(pair) for pair in zip(fixture, _figures["call"], strict=True)]
    compare("Time per test, the last 200 against the first", whole[-SAMPLE:], whole[:SAMPLE], unit="ms", at_most=1.1)
    tenths = (statistics.median(whole[start : start + SAMPLE]) * 1000 for start in range(0, TESTS, SAMPLE))
    print(f"Milliseconds per test, for each 200: {' '.join(f'{median:.0f}' for median in tenths)}")
    for name in ("threads", "open files"):
        counts = _figures[name]
        print(f"Most {name}: {max(counts[:SAMPLE])} in the first 200, {max(counts[-SAMPLE:])} in the last")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "test_many.py").write_text(MANY)
        output = run_pytest("-p", __name__, cwd=Path(scratch), PYTHONPATH=str(ROOT)).output
    print(output.rpartition("[100%]")[2].strip())
