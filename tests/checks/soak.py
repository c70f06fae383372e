"""Run every check on our own controllers, again and again."""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]
CONTROLLERS = {
    "kopf": [
        "--implementation=examples/kopf-operator/implementation.toml",
        "--sample=examples/kopf-operator/sample.yaml",
    ],
    "go": ["--implementation=examples/go-operator/implementation.toml", "--strict"],
    "reference": [
        "--implementation=controller/implementation.toml",
        "--sample=examples/reference-check/job-set.yaml",
        "--strict",
    ],
}


def passes(name: str, options: list[str]) -> bool:
    began = time.monotonic()
    with TemporaryDirectory() as report:
        arguments = ["check", *CONTROLLERS[name], *options, f"--report={report}"]
        command = [sys.executable, "-m", "kubeproof.conformance", *arguments]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    print(f"{name}: exit status {result.returncode} after {time.monotonic() - began:.0f} s", flush=True)
    if result.returncode:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def main(rounds: int, names: list[str], options: list[str]) -> int:
    results = [{name: passes(name, options) for name in names} for _ in range(rounds)]
    for name in names:
        print(f"{name}: {sum(result[name] for result in results)} of {rounds} runs passed")
    return 0 if all(all(result.values()) for result in results) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options, such as -n2, go to `kubeproof check`.")
    parser.add_argument("rounds", nargs="?", type=int, default=10)
    parser.add_argument("controllers", nargs="*", default=list(CONTROLLERS))
    given, others = parser.parse_known_args()
    sys.exit(main(given.rounds, given.controllers, others))
