"""How many of the faulty controllers, one for each check, `kubeproof check --quick` still convicts."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

from benchmarks.checks import FIRST_CHECKS, ZOO
from tests.checks.order import LIFECYCLE, faulty_command, sample_of

_LANES = 3


def main() -> None:
    controllers = [*FIRST_CHECKS, *LIFECYCLE]
    with ThreadPoolExecutor(_LANES) as lanes:
        statuses = dict(zip(controllers, lanes.map(_exit_status, controllers), strict=True))
    for status, outcome in enumerate(("passes", "convicts", "cannot judge")):
        names = [name for name in controllers if statuses[name] == status]
        print(f"--quick {outcome} {len(names)} of {len(controllers)}: {', '.join(names)}")


def _exit_status(controller: str) -> int:
    sample = sample_of(controller)
    with TemporaryDirectory() as report:
        options = ["--quick", "-n1", "--patience=4", "--install=crds.yaml", f"--sample={sample}", f"--report={report}"]
        check = [sys.executable, "-m", "kubeproof.conformance", "check", *options]
        command = [*check, "--", *faulty_command(controller)]
        return subprocess.run(command, cwd=ZOO, capture_output=True, check=False).returncode
