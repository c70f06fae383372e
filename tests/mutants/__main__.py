"""Run each mutant against the tests of the requirement that it breaks. Exits with 1 if any survives."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from kubeproof._formats.names import did_you_mean
from kubeproof.conformance._implementation.file import REFERENCE
from tests.mutants.catalogue import MUTANTS
from tests.mutants.suite_run import run_requirements

_ROW = "{:<42} {:<11} {:<9} {:>6}  {}"


def main():
    options = _parse_options()
    mutants = [MUTANTS[name] for name in options.names or MUTANTS]
    with tempfile.TemporaryDirectory(prefix="mutants-") as scratch, _own_kept_cluster(Path(scratch, "state")) as env:
        files = {mutant.name: mutant.write(Path(scratch, mutant.name)) for mutant in mutants}

        def run(implementation, requirements, folder):
            began = time.monotonic()
            flags = "--kube-keep", f"--kube-timeout-scale={options.timeout_scale}"
            return run_requirements(
                implementation, requirements, folder, *flags, env=env
            ), f"{time.monotonic() - began:.1f}s"

        print(_ROW.format("Mutant", "Breaks", "Result", "Time", "By"), flush=True)
        # Short timeouts must not be what fails the mutants.
        suite_run, took = run(REFERENCE, {mutant.breaks for mutant in mutants}, scratch)
        print(
            _ROW.format("(none)", "", "passes" if suite_run.all_passed else "FAILS", took, suite_run.summary()),
            flush=True,
        )
        if not suite_run.all_passed:
            print(suite_run.output, "On a slow machine, raise --timeout-scale.", sep="\n")
            return 2
        survivors = 0
        for mutant in mutants:
            suite_run, took = run(files[mutant.name], [mutant.breaks], Path(scratch, mutant.name))
            result = "caught" if suite_run.caught_by else "SURVIVED"
            print(
                _ROW.format(mutant.name, mutant.breaks, result, took, suite_run.caught_by or suite_run.summary()),
                flush=True,
            )
            survivors += not suite_run.caught_by
            if options.verbose or not suite_run.caught_by:
                print(suite_run.output, flush=True)
    print(f"{len(mutants) - survivors} of {len(mutants)} caught")
    return 1 if survivors else 0


def _parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.mutants", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--timeout-scale", type=float, default=0.2, help="default: %(default)s")
    parser.add_argument("-v", "--verbose", action="store_true", help="also show how each was caught")
    options = parser.parse_args()
    for name in options.names:
        if name not in MUTANTS:
            parser.error(f"there is no mutant {name!r}.{did_you_mean(name, MUTANTS)}")
    return options


@contextmanager
def _own_kept_cluster(state):
    env = {"KUBEPROOF_STATE_DIR": str(state)}
    try:
        yield env
    finally:
        down = [sys.executable, "-m", "kubeproof.conformance", "down"]
        subprocess.run(down, env=os.environ | env, stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    sys.exit(main())
