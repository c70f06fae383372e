"""The whole of `suites/`, beside the first release's own."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Cost, compare_costs, interleaved, run_pytest
from benchmarks.releases import first_release

ROUNDS = 3


def main() -> None:
    with first_release() as first, TemporaryDirectory() as scratch:

        def suites(python: str | Path) -> Cost:
            return run_pytest("--pyargs", "kubeproof.suites", python=python, cwd=Path(scratch))

        ours, baseline = interleaved(ROUNDS, lambda: suites(sys.executable), lambda: suites(first))
    compare_costs("All of suites/, against the first release", ours, baseline, at_most=0.75)
