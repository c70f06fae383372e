"""How the reference controller grows: JobSets in one ClusterQueue, each admitted with a Slice and a Node of its own.

Each run has a fresh embedded cluster, and is timed from the first JobSet's creation to the last one's start.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import NamedTuple

import psutil
import urllib3
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.measuring import compare, interleaved
from kubeproof._formats.objects import Obj, in_namespace, is_true
from kubeproof.cluster._client import Api, Query, Reflector
from kubeproof.cluster._providers.spec import ClusterSpec
from kubeproof.cluster._simulation.node_objects import ready_node
from kubeproof.conformance._environment.environment import Environment
from kubeproof.conformance._implementation.file import REFERENCE, load_implementation
from kubeproof.suites import _queues as queues, _slices as tpu
from kubeproof.suites._jobs import queued
from kubeproof.suites._objects import manifest, now, uid_of

SIZES = (2000, 200)
ROUNDS = 3
WORKLOADS_PER_NAMESPACE = 20
QUIET_PERIOD = 3.0
DEADLINE = 1800.0
MAX_MEGABYTES = 300


class Result(NamedTuple):
    seconds: float
    megabytes: float
    writes_at_rest: float


def measure(count: int) -> Result:
    with ExitStack() as stack:
        environment = Environment(ClusterSpec(), load_implementation(REFERENCE))
        stack.callback(environment.close, patience=0)
        environment.ensure_controller()
        controller = next(
            each for each in psutil.Process().children(True) if "kubeproof.controller" in each.cmdline()[:3]
        )
        api = stack.enter_context(closing(Api(environment.access().kubeconfig)))
        namespaces = [f"team-{number}" for number in range(max(1, count // WORKLOADS_PER_NAMESPACE))]
        create(api, [manifest("v1", "Namespace", name) for name in namespaces])
        create(api, dependencies(count, namespaces))
        started: set[str] = set()
        stack.enter_context(watching(api, "Slice", lambda slice_: activate(api, slice_)))
        stack.enter_context(watching(api, "JobSet", lambda job: job["spec"]["suspend"] or started.add(uid_of(job))))

        began, peak = time.monotonic(), 0
        jobs = [in_namespace(queued(tpu.tpu_job(f"train-{n}")), namespaces[n % len(namespaces)]) for n in range(count)]
        threading.Thread(target=create, args=(api, jobs), daemon=True).start()
        while len(started) < count:
            if trouble := environment.crash_report() or (time.monotonic() > began + DEADLINE and "Time is up."):
                raise SystemExit(f"Only {len(started)} of {count} jobs started. {trouble}")
            peak = max(peak, controller.memory_info().rss)
            time.sleep(0.02)
        seconds = time.monotonic() - began

        check_outcome(api, count)
        written = writes_of(controller)
        time.sleep(QUIET_PERIOD)
        return Result(seconds, peak / 1e6, writes_of(controller) - written)


def dependencies(count: int, namespaces: list[str]) -> Iterator[Obj]:
    yield queues.topology("tpu", tpu.BLOCK, tpu.PARTITION, queues.HOSTNAME)
    yield queues.resource_flavor("tpu", topologyName="tpu", nodeLabels=tpu.TPU7X)
    yield queues.admission_check("slice", tpu.SLICE_CONTROLLER)
    quota = queues.resource_group("tpu", {tpu.TPU: count * tpu.PARTITION_CHIPS})
    yield queues.cluster_queue("shared", quota, checks=["slice"])
    yield from (in_namespace(queues.local_queue("team", "shared"), namespace) for namespace in namespaces)
    for number in range(count):
        labels = tpu.TPU7X | {tpu.BLOCK: "only", tpu.PARTITION: f"p{number}", tpu.HEALTH: "HEALTHY"}
        yield ready_node(f"node-{number}", labels, {tpu.TPU: tpu.PARTITION_CHIPS})


def create(api: Api, objects: Iterable[Obj]) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(api.create, objects))


@contextmanager
def watching(api: Api, kind: str, react: Callable[[Obj], object]) -> Iterator[None]:
    query = Query(api.resource(kind))
    reflector = Reflector(
        api, query, on_list=lambda all_: list(map(react, all_.items)), on_event=lambda _, obj: react(obj)
    )
    reflector.start()
    try:
        yield
    finally:
        reflector.stop()


def activate(api: Api, slice_: Obj) -> None:
    """Play the hardware."""
    if "status" not in slice_:
        ready = {"type": "Ready", "status": "True", "reason": "ACTIVE", "message": "", "lastTransitionTime": now()}
        patch = {"status": {"conditions": [ready]}}
        api.patch(api.resource_of(slice_), None, slice_["metadata"]["name"], patch, subresource="status")


def check_outcome(api: Api, count: int) -> None:
    slices, workloads = (api.list(Query(api.resource(kind))).items for kind in ("Slice", "Workload"))
    partitions = {partition for slice_ in slices for partition in slice_["spec"]["partitionIds"]}
    admitted = [workload for workload in workloads if is_true(workload, "Admitted")]
    if not len(admitted) == len(slices) == len(partitions) == count:
        raise SystemExit(
            f"{count} jobs gave {len(admitted)} admitted, {len(slices)} Slices, {len(partitions)} partitions."
        )


def writes_of(controller: psutil.Process) -> float:
    port = controller.environ()["KUBEPROOF_METRICS_PORT"]
    families = text_string_to_metric_families(urllib3.request("GET", f"http://127.0.0.1:{port}/metrics").data.decode())
    [writes] = (family for family in families if family.name == "kubeproof_writes")
    return sum(sample.value for sample in writes.samples)


def main() -> None:
    many, few = interleaved(ROUNDS, *(partial(measure, count) for count in SIZES))
    seconds = [[run.seconds for run in runs] for runs in (many, few)]
    compare("2,000 Workloads admitted with Slices, against 200", *seconds, unit="s", at_most=12)
    peak, writes = max(run.megabytes for run in many), sum(run.writes_at_rest for run in many)
    verdict = "met" if peak < MAX_MEGABYTES and not writes else "MISSED"
    print(f"At most {peak:.0f} MB, and {writes:.0f} writes at rest  under {MAX_MEGABYTES} MB, and none: {verdict}")
