"""`kubeproof check`: the first release's checks beside that release, and then all checks."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import ROOT, Cost, compare_costs, cost_of, interleaved
from benchmarks.releases import first_release

ZOO = ROOT / "tests" / "checks" / "zoo"
GO_EXAMPLE = ROOT / "examples" / "go-operator"
# Three writes in creation, and two in deletion.
FIVE_WRITES = ("ambiguous-names", "correct")
FIRST_CHECKS = (
    *("converges", "quiet-at-rest", "same-name", "ambiguous-names", "long-names", "cleanup", "late-finalizer"),
    *("recreate", "restart", "crash-after-write", "api-errors", "lost-reply", "watch-expiry", "stale-view"),
)


def check(*arguments: str, python: str | Path = sys.executable, cwd: Path) -> Cost:
    with TemporaryDirectory() as report:
        return cost_of(python, "-m", "kubeproof.conformance", "check", f"--report={report}", *arguments, cwd=cwd)


def check_zoo(controller: tuple[str, ...], *options: str, python: str | Path = sys.executable) -> Cost:
    command = [sys.executable, "controllers.py", *controller]
    return check("--install=crds.yaml", "--sample=toy.yaml", *options, "--", *command, python=python, cwd=ZOO)


def main() -> None:
    only = f"--only={','.join(FIRST_CHECKS)}"
    with first_release() as first:
        ours, baseline = interleaved(
            1, lambda: check_zoo(FIVE_WRITES, only), lambda: check_zoo(FIVE_WRITES, python=first)
        )
    compare_costs("The first 14 checks on five writes, against the first release", ours, baseline, at_most=0.4)
    full, quick = interleaved(1, lambda: check_zoo(FIVE_WRITES), lambda: check_zoo(FIVE_WRITES, "--quick"))
    compare_costs("--quick on five writes, against all checks", quick, full, at_most=0.25)
    subprocess.run(["go", "build", "-o", "bin/operator"], cwd=GO_EXAMPLE, check=True)
    full, quick = interleaved(1, lambda: check(cwd=GO_EXAMPLE), lambda: check("--quick", cwd=GO_EXAMPLE))
    compare_costs("--quick on the Go example, against all checks", quick, full, at_most=0.25)
