"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all. Give it a machine that does nothing else."""

import sys
from importlib import import_module

NAMES = (
    *("envtest", "whole_suites", "checks", "quick_findings", "many_writes", "install"),
    *("runs", "waits", "many_tests", "controller", "stateful_sets", "matchers"),
)

if __name__ == "__main__":
    chosen = sys.argv[1:] or NAMES
    if unknown := set(chosen) - set(NAMES):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(NAMES)}")
    for name in chosen:
        print(f"\n== {name}", flush=True)
        import_module(f"benchmarks.{name}").main()
