"""How soon a wait notices a write, and how it grows with a large selection."""

import itertools
import json
import multiprocessing
import random
import threading
import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing.synchronize import Event
from pathlib import Path

from tenacity import Retrying, retry_if_not_result, wait_fixed

from benchmarks.measuring import compare, embedded_kube, interleaved, timed
from kubeproof._formats.objects import Obj
from kubeproof.cluster import Handle, Kube, Selection
from kubeproof.cluster._client import Api, Query, name_selector
from kubeproof.matchers import eventually, have_each, have_field, have_len

WRITES = 60
SIZES = (10_000, 1_000)
_numbers = map(str, itertools.count(1))
_random = random.Random(1)


def main() -> None:
    with embedded_kube() as kube:
        _latency(kube)
        _large_selection(kube)


def _counter(name: str) -> Obj:
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "labels": {"a": "b"}},
        "data": {"n": "0"},
    }


def _latency(kube: Kube) -> None:
    counter, api = kube.create(_counter("latency")), Api(kube.kubeconfig)
    query = Query(api.resource("ConfigMap"), kube.namespace, fields=name_selector(counter.name))

    def ours(wanted: str) -> float:
        eventually(counter).should(have_field("data.n", wanted))
        return time.perf_counter()

    def bare_watch(wanted: str) -> float:
        options = query.parameters | {"watch": "true", "resourceVersion": api.list(query).version}
        stream = api.transport.stream(query.resource.path(kube.namespace), options, silence=10)
        # Timed as the event is read: unlike ours, it is not charged for closing its stream.
        return next(time.perf_counter() for line in stream.lines() if json.loads(line)["object"]["data"]["n"] == wanted)

    def polling(wanted: str) -> float:
        Retrying(wait=wait_fixed(0.25), retry=retry_if_not_result(bool))(lambda: counter.get()["data"]["n"] == wanted)
        return time.perf_counter()

    # A wait uses up a connection. With a client of its own, the next write does not pay for a new one.
    writer = Handle(Api(kube.kubeconfig), query.resource, kube.namespace, counter.name)
    candidates = [partial(_notice, writer, wait) for wait in (ours, bare_watch, polling)]
    noticed, watched, polled = interleaved(WRITES, *candidates)
    compare("From a write to eventually's return, against a bare watch", noticed, watched, unit="ms", at_most=1.5)
    compare("The same, against tenacity at 250 ms", noticed, polled, unit="ms", at_most=0.1)


def _notice(counter: Handle, wait: Callable[[str], float]) -> float:
    """Seconds from sending a write, at a random moment of the wait, to the wait's return."""
    wanted, sent = next(_numbers), []

    def write() -> None:
        sent.append(time.perf_counter())
        counter.patch({"data": {"n": wanted}})

    writer = threading.Timer(_random.uniform(0.05, 0.3), write)
    writer.start()
    returned = wait(wanted)
    writer.join()
    return returned - sent[0]


def _large_selection(kube: Kube) -> None:
    clients = [kube.new_namespace() for _ in SIZES]
    for size, client in zip(SIZES, clients, strict=True):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(client.create, (_counter(f"c{number:05}") for number in range(size))))

    seconds = interleaved(3, *(partial(_wait_for_all, client, timed) for client in clients))
    compare("A wait on 10,000 changing objects, against 1,000", *seconds, unit="s", at_most=12)
    memory = interleaved(1, *(partial(_wait_for_all, client, _peak_bytes) for client in clients))
    compare("Its memory", *memory, unit="MB", at_most=12)
    with _all_changing(clients[0]):
        try:
            eventually(_counters(clients[0]), timeout=5).should(have_len(0))
        except AssertionError as failure:
            print(f"The timeline of such a wait that fails: {len(vars(failure)['timeline'])} lines")


def _counters(kube: Kube) -> Selection:
    return kube.all("ConfigMap", labels={"a": "b"})


def _wait_for_all(kube: Kube, measure: Callable[[Callable[[], object]], float]) -> float:
    with _all_changing(kube) as wanted:
        return measure(lambda: eventually(_counters(kube), timeout=600).should(have_each(have_field("data.n", wanted))))


@contextmanager
def _all_changing(kube: Kube) -> Iterator[str]:
    """From the start of the block, another process gives each object a new value, once."""
    wanted, processes = next(_numbers), multiprocessing.get_context("spawn")
    started = processes.Event()
    writer = processes.Process(target=_change_all, args=(kube.kubeconfig, kube.namespace, wanted, started))
    writer.start()
    started.wait()
    yield wanted
    writer.join()


def _change_all(kubeconfig: Path, namespace: str, value: str, started: Event) -> None:
    with closing(Api(kubeconfig)) as api, ThreadPoolExecutor(4) as pool:
        resource, patch = api.resource("ConfigMap"), {"data": {"n": value}}
        names = [obj["metadata"]["name"] for obj in api.list(Query(resource, namespace, labels="a=b")).items]
        started.set()
        list(pool.map(lambda name: api.patch(resource, namespace, name, patch), names))


def _peak_bytes(action: Callable[[], object]) -> float:
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
