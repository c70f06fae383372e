"""Show that a check gives the same verdict alone, in the full run and in reverse order, for each faulty controller."""

import argparse
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from kubeproof.cluster._internal import ClusterSpec
from kubeproof.conformance._checks import CheckOptions, CheckRunner, Sample, all_checks
from kubeproof.conformance._environment import Environment
from kubeproof.conformance._implementation import build_implementation

ZOO = Path(__file__).with_name("zoo")
# `cordons` is correct, but it changes a dependency. Each controller that is not named here takes toy.yaml.
SAMPLES = {"recreate": "park.yaml", "converges_on_tanks": "tank.yaml", "cordons": "toy-and-node.yaml"}
CONTROLLERS = [
    *("converges", "quiet-at-rest", "same-name", "ambiguous-names", "long-names", "cleanup", "late-finalizer"),
    *("recreate", "restart", "crash-after-write", "api-errors", "lost-reply", "watch-expiry", "stale-view"),
    *("trusts_events", "never_relists_children", "dies", "idles", "never_settles", "shares", "converges_on_tanks"),
    *("crashes_when_busy", "fails_once", "uses_removed_api", "leaks_custom_leases", "cordons"),
]
# Those of lifecycle.py, with their samples.
LIFECYCLE = {
    **dict.fromkeys(("spec-edit", "schema-values", "rollback", "time-travel", "missed-state"), "crate.yaml"),
    **dict.fromkeys(("dependency-late", "dependency-deleted", "dependency-changed"), "crate.yaml"),
    **dict.fromkeys(("child-deleted", "child-edited", "name-taken"), "crate.yaml"),
    **dict.fromkeys(("foreign-finalizer", "changes-undone"), "toy-and-node.yaml"),
}


def faulty_command(controller):
    return [sys.executable, "lifecycle.py" if controller in LIFECYCLE else "controllers.py", controller, "faulty"]


def sample_of(controller):
    return ZOO / (SAMPLES | LIFECYCLE).get(controller, "toy.yaml")


def compare_orders(controller, names, time_scale):
    """Whether the verdicts agree. The runs share a cluster, but each learns its own baseline from a new process."""
    began = time.monotonic()
    table = {"name": controller, "version": "0", "install": ["crds.yaml"], "command": faulty_command(controller)}
    environment = Environment(ClusterSpec(), build_implementation(table, source=controller, folder=ZOO))
    options = CheckOptions(samples=[Sample.load(sample_of(controller))], patience=4)

    def run(selection):
        with closing(CheckRunner(environment, options, time_scale=time_scale)) as runner:
            return {name: runner.run(all_checks()[name]) for name in selection}

    try:
        full, reverse = run(names), run(names[::-1])
        # The check that came first in each of those has already run alone.
        alone = {names[0]: full[names[0]], names[-1]: reverse[names[-1]]}
        for name in names[1:-1]:
            alone |= run([name])
    finally:
        environment.close(patience=10)
    runs = {"alone": alone, "in the full run": full, "in reverse order": reverse}
    unstable = [name for name in names if len({results[name].outcome for results in runs.values()}) > 1]
    verdicts = ", ".join(f"{name} {result.outcome}" for name, result in full.items() if result.outcome != "passed")
    lines = [f"{controller}: {'DIFFERS' if unstable else 'same'} after {time.monotonic() - began:.0f} s ({verdicts})"]
    for name in unstable:
        lines += [f"  {name} {how}: {results[name].outcome}. {results[name].message}" for how, results in runs.items()]
    print("\n".join(lines), flush=True)
    return not unstable


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("controllers", nargs="*", default=[*CONTROLLERS, *LIFECYCLE], help="of the zoo (default: all)")
    parser.add_argument("--lanes", type=int, default=os.cpu_count(), help="controllers at once, each on a cluster")
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(all_checks()), metavar="CHECK,...")
    parser.add_argument("--timeout-scale", type=float, default=1.0, metavar="FACTOR")
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.lanes) as lanes:
        futures = [
            lanes.submit(compare_orders, it, arguments.only, arguments.timeout_scale) for it in arguments.controllers
        ]
    same = [future.result() for future in futures]
    print(f"{sum(same)} of {len(same)} controllers got the same verdicts in every order.")
    return 0 if all(same) else 1


if __name__ == "__main__":
    sys.exit(main())
