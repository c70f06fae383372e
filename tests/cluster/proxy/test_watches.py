import json
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest

from kubeproof.cluster._client import Query, Unreachable
from kubeproof.cluster._proxy import FaultNeverFired
from kubeproof.matchers import be_false, consistently, eventually, have_len

SOON = 30


@pytest.fixture
def version(kube, client):
    return lambda kind="ConfigMap": client.list(Query(client.resource(kind), kube.namespace)).version


@pytest.fixture
def watch(kube, client):
    """Opens a watch, and gives a queue of its events as (type, name or code), then None when it ends."""

    def open_watch(since, kind="ConfigMap"):
        query = {"watch": "true", "resourceVersion": since, "fieldSelector": "metadata.name!=kube-root-ca.crt"}
        stream = client.transport.stream(client.resource(kind).path(kube.namespace), query, silence=SOON)
        events = queue.Queue()

        def read():
            with suppress(Unreachable):
                for event in map(json.loads, stream.lines()):
                    events.put((event["type"], event["object"].get("code") or event["object"]["metadata"]["name"]))
            events.put(None)

        threading.Thread(target=read, daemon=True).start()
        stack.callback(stream.interrupt)
        return events

    with ExitStack() as stack:
        yield open_watch


def test_each_event_arrives_while_the_watch_is_open(kube, watch, version, config_map):
    events = watch(version())

    for name in ("small", "large"):
        kube.create(config_map(name, data={"k": "x" * (900_000 if name == "large" else 1)}))
        assert events.get(timeout=SOON) == ("ADDED", name)


def test_held_events_come_late_and_in_order_while_other_kinds_flow(kube, proxy, watch, version, config_map):
    maps, secrets = watch(version()), watch(version("Secret"), "Secret")

    with proxy.hold_events("ConfigMap"):
        kube.create(config_map("a")).delete()
        kube.create(config_map("s", "Secret"))
        assert secrets.get(timeout=SOON) == ("ADDED", "s")
        with pytest.raises(queue.Empty):
            maps.get(timeout=0.2)

    assert [maps.get(timeout=SOON) for _ in range(2)] == [("ADDED", "a"), ("DELETED", "a")]


def test_only_a_list_reveals_what_an_expired_watch_missed(kube, proxy, watch, version, config_map):
    doomed = kube.create(config_map("doomed"))
    since = version()
    events = watch(since)

    with proxy.expire_watches("ConfigMap"):
        doomed.delete()

    assert [events.get(timeout=SOON) for _ in range(2)] == [("ERROR", 410), None]
    assert watch(since).get(timeout=SOON) == ("ERROR", 410)
    afresh = watch(version())
    kube.create(config_map("next"))
    assert afresh.get(timeout=SOON) == ("ADDED", "next")


def test_a_version_that_a_list_gives_again_is_good_again(kube, proxy, client, watch, version, config_map):
    since = version()
    watch(since)
    with proxy.expire_watches():
        pass

    exactly = {"resourceVersion": since, "resourceVersionMatch": "Exact"}
    client.transport.send("GET", client.resource("ConfigMap").path(kube.namespace), query=exactly)

    events = watch(since)
    kube.create(config_map("next"))
    assert events.get(timeout=SOON) == ("ADDED", "next")


def test_a_cut_watch_can_be_resumed(kube, proxy, watch, version, config_map):
    since = version()
    events = watch(since)

    proxy.cut_watches("ConfigMap")

    assert events.get(timeout=SOON) is None
    kube.create(config_map("a"))
    assert watch(since).get(timeout=SOON) == ("ADDED", "a")


def test_a_fault_for_a_kind_that_is_not_watched_is_an_error(proxy, watch, version):
    watch(version())

    with (
        pytest.raises(FaultNeverFired, match=r"no watch of Secret.*It watches: ConfigMap"),
        proxy.hold_events("Secret"),
    ):
        pass


def test_of_held_changes_only_each_objects_latest_may_be_delivered(kube, thread, watch, version, config_map):
    events = watch(version())
    [relay] = thread.server.watches.relays

    with thread.holding("ConfigMap", then="deliver-latest"):
        a, b = kube.create(config_map("a")), kube.create(config_map("b"))
        for number, each in enumerate((a, b, a)):
            each.patch({"data": {"n": str(number)}})
        eventually(lambda: relay._events).should(have_len(5))

    wanted = [("ADDED", "a"), ("ADDED", "b"), ("MODIFIED", "b"), ("MODIFIED", "a")]
    assert [events.get(timeout=SOON) for _ in wanted] == wanted


def test_a_reply_may_wait_for_its_own_event(thread, client, watch, version, config_map, monkeypatch):
    monkeypatch.setattr("kubeproof.cluster._proxy.watches._EVENT_DEADLINE", SOON)
    thread.server.events_come_first = True
    watch(version())
    [relay] = thread.server.watches.relays
    relay._watches = SimpleNamespace(holds_back=lambda _: is_late)  # a watch that is behind, as the server's can be
    is_late = True

    with ThreadPoolExecutor() as pool:
        creation = pool.submit(client.create, config_map("a"))
        try:
            consistently(creation.done, duration=0.3).should(be_false())
        finally:
            is_late = False
            thread.call(relay.wakeup.set)

    assert relay.version == creation.result()["metadata"]["resourceVersion"]
