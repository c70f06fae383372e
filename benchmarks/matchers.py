"""How the matchers grow with their input, beside PyHamcrest. Needs KUBEPROOF_SHARED for the upstream Workload CRD."""

import copy
import os
import random
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import hamcrest

from kubeproof.cluster import load_manifests
from kubeproof.matchers import consist_of, expect, match_object

RUNS = 3


def seconds(action: Callable[[], object]) -> float:
    """Median CPU time. A mismatch is timed with the wording of its failure."""
    times = []
    for _ in range(RUNS):
        start = time.process_time()
        with suppress(AssertionError):
            action()
        times.append(time.process_time() - start)
    return statistics.median(times)


def pod(index: int) -> dict[str, Any]:
    container = {"name": "main", "image": "app:1", "resources": {"requests": {"cpu": "1"}}}
    metadata = {"name": f"pod-{index}", "namespace": "team-a", "labels": {"app": "train"}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}}


def as_hamcrest(value: Any) -> Any:
    """The nearest that PyHamcrest has to a partial object."""
    if isinstance(value, dict):
        return hamcrest.has_entries({key: as_hamcrest(item) for key, item in value.items()})
    return hamcrest.contains_exactly(*map(as_hamcrest, value)) if isinstance(value, list) else value


def row(name: str, ours: Callable[[], object], peer: Callable[[], object] | None) -> None:
    beside = f"{seconds(peer) * 1000:10.0f}" if peer else f"{'not run':>10}"
    print(f"{name:<52}{seconds(ours) * 1000:10.0f}{beside}", flush=True)


def any_order(size: int) -> None:
    wanted = [pod(index) for index in range(size)]
    found = random.Random(1).sample(copy.deepcopy(wanted), size)
    names = [{"metadata": {"name": each["metadata"]["name"]}} for each in wanted]

    def peer(items: list[Any], matchers: list[Any]) -> Callable[[], object] | None:
        # It tries every pair, so ten times the objects take a hundred times as long.
        return partial(hamcrest.assert_that, items, hamcrest.contains_inanyorder(*matchers)) if size <= 1000 else None

    row(f"consist_of, {size:,} objects", lambda: expect(found).to(consist_of(wanted)), peer(found, wanted))
    row(
        f"consist_of, {size:,} partial objects",
        lambda: expect(found).to(consist_of(map(match_object, names))),
        peer(found, [as_hamcrest(name) for name in names]),
    )
    wrong = [*found[:-1], pod(-1)]
    row(f"consist_of, {size:,} objects, one wrong", lambda: expect(wrong).to(consist_of(wanted)), peer(wrong, wanted))


def large_object(crd: dict[str, Any], times: int) -> None:
    versions = [{**each, "name": f"{each['name']}x{n}"} for n in range(times) for each in crd["spec"]["versions"]]
    wanted = {**crd, "spec": {**crd["spec"], "versions": versions}}
    found, wrong = copy.deepcopy(wanted), copy.deepcopy(wanted)
    wrong["spec"]["versions"][-1]["served"] = "no"

    def peer(value: object) -> None:
        hamcrest.assert_that(value, as_hamcrest(wanted))

    name = f"match_object, Workload CRD x{times}"
    row(name, lambda: expect(found).to(match_object(wanted)), partial(peer, found))
    # At ten times the size, PyHamcrest takes too long to word its failure.
    row(
        f"{name}, one wrong",
        lambda: expect(wrong).to(match_object(wanted)),
        partial(peer, wrong) if times == 1 else None,
    )


def main() -> None:
    [crd] = load_manifests(Path(os.environ["KUBEPROOF_SHARED"], "upstream/kueue/workloads.yaml"))
    print(f"{f'CPU ms, median of {RUNS}':<52}{'kubeproof':>10}{'hamcrest':>10}")
    for size in (1000, 10_000):
        any_order(size)
    for times in (1, 10):
        large_object(crd, times)


if __name__ == "__main__":
    main()
