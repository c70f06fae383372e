"""`kubeproof check` on a controller of 50 writes, beside one of 5."""

from benchmarks.checks import check_zoo
from benchmarks.measuring import compare_costs, interleaved


def main() -> None:
    many, few = interleaved(1, lambda: check_zoo(("writes", "50")), lambda: check_zoo(("writes", "5")))
    compare_costs("All checks on 50 writes, against 5", many, few, at_most=5)
