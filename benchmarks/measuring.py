"""Taking figures in turn, and printing each as a ratio to its baseline."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple, TypeVar

import psutil

from kubeproof.cluster import Kube
from kubeproof.cluster._cleanup.scope import Scope
from kubeproof.cluster._providers.provide import provide
from kubeproof.cluster._providers.spec import ClusterSpec

ROOT = Path(__file__).parent.parent
_Figure = TypeVar("_Figure")
_SCALES = {"s": 1, "ms": 1e3, "MB": 1e-6, "": 1}
_MEMORY_INTERVAL = 0.5


class Cost(NamedTuple):
    """Of a command and all that it starts."""

    wall: float
    cpu: float
    memory: float
    """The peak of the processes' summed resident sets, in bytes. Pages that they share count for each."""
    output: str


def interleaved(rounds: int, *candidates: Callable[[], _Figure]) -> list[list[_Figure]]:
    """Take each figure once a round, so that a slow spell of the machine falls on all alike."""
    samples = [[candidate() for candidate in candidates] for _ in range(rounds)]
    return [list(column) for column in zip(*samples, strict=True)]


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def cost_of(*command: str | Path, cwd: Path = ROOT, **variables: str) -> Cost:
    """Bytecode is cached, as on a user's second run. A command that fails ends the benchmark."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    began, cpu, peak = time.perf_counter(), _children_cpu(), 0
    with TemporaryFile("w+") as output, ThreadPoolExecutor(1) as thread:
        process = subprocess.Popen(command, cwd=cwd, env=inherited | variables, stdout=output, stderr=output)
        status = thread.submit(process.wait)
        while wait([status], _MEMORY_INTERVAL).not_done:
            peak = max(peak, _memory_of(process.pid))
        output.seek(0)
        cost = Cost(time.perf_counter() - began, _children_cpu() - cpu, peak, output.read())
    if status.result():
        raise SystemExit(cost.output)
    return cost


def run_pytest(*arguments: str | Path, python: str | Path = sys.executable, cwd: Path = ROOT, **variables: str) -> Cost:
    """With no other installed plugin."""
    others = {plugin.name for plugin in entry_points(group="pytest11")} - {"kubeproof"}
    return cost_of(python, "-m", "pytest", "-q", *(f"-pno:{name}" for name in others), *arguments, cwd=cwd, **variables)


def spread(samples: list[float], unit: str) -> str:
    """The median, with the range of a few samples or the quartiles of many."""
    scaled = [sample * _SCALES[unit] for sample in samples]
    low, high = statistics.quantiles(scaled)[::2] if len(scaled) > 20 else (min(scaled), max(scaled))
    return f"{statistics.median(scaled):.4g} {unit} ({low:.4g}-{high:.4g})"


def compare(name: str, ours: list[float], baseline: list[float], *, unit: str, at_most: float | None) -> None:
    ratio = statistics.median(ours) / statistics.median(baseline)
    verdict = "" if at_most is None else f"  at most {at_most:g}: {'met' if ratio <= at_most else 'MISSED'}"
    print(f"{name}: {spread(ours, unit)} against {spread(baseline, unit)} = {ratio:.2f}{verdict}", flush=True)


def compare_costs(
    name: str, ours: list[Cost], baseline: list[Cost], *, at_most: float | None, cpu_at_most: float | None = None
) -> None:
    compare(name, [it.wall for it in ours], [it.wall for it in baseline], unit="s", at_most=at_most)
    compare("  CPU", [it.cpu for it in ours], [it.cpu for it in baseline], unit="s", at_most=cpu_at_most)
    compare("  peak memory", [it.memory for it in ours], [it.memory for it in baseline], unit="MB", at_most=None)


def report_cost(name: str, cost: Cost) -> None:
    print(f"{name}: {cost.wall:.3g} s, CPU {cost.cpu:.3g} s, peak memory {cost.memory / 1e6:.0f} MB", flush=True)


@contextmanager
def embedded_kube() -> Iterator[Kube]:
    with provide(ClusterSpec()) as cluster:
        scope = Scope(cluster.access, cluster.admin, "benchmark")
        scope.add_namespace(scope.prefix)
        yield Kube(scope, cluster.admin, scope.prefix)


def _children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _memory_of(pid: int) -> int:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return sum(it.memory_info().rss for it in (process, *process.children(recursive=True)))
    return 0
