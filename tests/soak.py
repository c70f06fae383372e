"""`python -m tests.soak [SEED...]`: the suites in a random order for each seed, odd ones with all cores busy."""

import os
import random
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from kubeproof.cluster._host.process import Process

SEED = "KUBEPROOF_SOAK_SEED"


def pytest_collection_modifyitems(items):
    random.Random(os.environ[SEED]).shuffle(items)


def passes(seed, busy):
    with ExitStack() as stack:
        log = Path(stack.enter_context(tempfile.NamedTemporaryFile()).name)
        for _ in range(os.cpu_count() if busy else 0):
            stack.enter_context(Process("load", [sys.executable, "-c", "while True: pass"], log=log))
        command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.soak", "suites"]
        result = subprocess.run(
            command, env=os.environ | {SEED: str(seed)}, capture_output=True, text=True, check=False
        )
    is_clean = result.returncode == 0 and "warnings summary" not in result.stdout
    report = result.stdout.splitlines()[-1] if is_clean else result.stdout + result.stderr
    print(f"seed {seed}, {'busy' if busy else 'idle'}: {report}", flush=True)
    return result.returncode == 0


if __name__ == "__main__":
    seeds = list(map(int, sys.argv[1:])) or range(20)
    passed = sum(passes(seed, busy=seed % 2 == 1) for seed in seeds)
    print(f"{passed} passed, {len(seeds) - passed} failed")
    sys.exit(passed < len(seeds))
