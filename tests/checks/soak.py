"""Run every check on the reference controller and on the kopf example, again and again: `soak.py [ROUNDS]`."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]
CONTROLLERS = {
    "kopf example": ("examples/kopf-operator/implementation.toml", "examples/kopf-operator/sample.yaml"),
    "reference": ("controller/implementation.toml", "examples/reference-check/job-set.yaml"),
}


def passes(name: str) -> bool:
    implementation, sample = CONTROLLERS[name]
    began = time.monotonic()
    with TemporaryDirectory() as report:
        arguments = ["check", f"--implementation={implementation}", f"--sample={sample}", f"--report={report}"]
        command = [sys.executable, "-m", "kubeproof.conformance", *arguments]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    print(f"{name}: exit status {result.returncode} after {time.monotonic() - began:.0f} s", flush=True)
    if result.returncode:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def main(rounds: int) -> int:
    results = [{name: passes(name) for name in CONTROLLERS} for _ in range(rounds)]
    for name in CONTROLLERS:
        print(f"{name}: {sum(result[name] for result in results)} of {rounds} runs passed")
    return 0 if all(all(result.values()) for result in results) else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 10))
