import json
import queue
import threading
from contextlib import ExitStack, suppress

import pytest

from kubeproof.cluster._client import Query, Unreachable
from kubeproof.cluster._proxy import FaultNeverFired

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
