"""Taking figures in turn, and printing each as a ratio to its baseline."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import TypeVar

from kubeproof.cluster import Kube
from kubeproof.cluster._cleanup.scope import Scope
from kubeproof.cluster._providers.provide import provide
from kubeproof.cluster._providers.spec import ClusterSpec

ROOT = Path(__file__).parent.parent
_Figure = TypeVar("_Figure")
_SCALES = {"s": 1, "ms": 1e3, "MB": 1e-6, "": 1}


def interleaved(rounds: int, *candidates: Callable[[], _Figure]) -> list[list[_Figure]]:
    """Take each figure once a round, so that a slow spell of the machine falls on all alike."""
    samples = [[candidate() for candidate in candidates] for _ in range(rounds)]
    return [list(column) for column in zip(*samples, strict=True)]


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def spread(samples: list[float], unit: str) -> str:
    """The median, with the range of a few samples or the quartiles of many."""
    scaled = [sample * _SCALES[unit] for sample in samples]
    low, high = statistics.quantiles(scaled)[::2] if len(scaled) > 20 else (min(scaled), max(scaled))
    return f"{statistics.median(scaled):.3g} {unit} ({low:.3g}-{high:.3g})"


def compare(name: str, ours: list[float], baseline: list[float], *, unit: str, at_most: float | None) -> None:
    ratio = statistics.median(ours) / statistics.median(baseline)
    verdict = "" if at_most is None else f"  at most {at_most:g}: {'met' if ratio <= at_most else 'MISSED'}"
    print(f"{name}: {spread(ours, unit)} against {spread(baseline, unit)} = {ratio:.2f}{verdict}", flush=True)


def run_pytest(*arguments: str | Path, cwd: Path = ROOT, **variables: str) -> str:
    """Run pytest with no other installed plugin, and with bytecode cached, as on a user's second run."""
    others = {plugin.name for plugin in entry_points(group="pytest11")} - {"kubeproof"}
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, "-m", "pytest", "-q", *(f"-pno:{name}" for name in others), *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, env=inherited | variables, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stdout + result.stderr)
    return result.stdout


@contextmanager
def embedded_kube() -> Iterator[Kube]:
    with provide(ClusterSpec()) as cluster:
        scope = Scope(cluster.access, cluster.admin, "benchmark")
        scope.add_namespace(scope.prefix)
        yield Kube(scope, cluster.admin, scope.prefix)
