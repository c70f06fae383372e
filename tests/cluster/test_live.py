import threading

import pytest

from kubeproof.cluster._client import reflector
from kubeproof.matchers import be_forbidden_error, be_numerically, consistently, eventually, have_field, have_len
from tests.objects import config_map, crd, custom

GET_ONLY = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]


def values(changes):
    return [change.after and change.after["data"]["n"] for change in changes]


def test_every_version_since_the_list_is_seen_in_order(kube):
    counter = kube.create(config_map(data={"n": "0"}))
    view = counter.open_watch(5)
    for number in "123":
        counter.patch({"data": {"n": number}})
    counter.delete()

    assert view.current()["data"] == {"n": "0"}
    assert values(view.catch_up(10)) == ["1", "2", "3", None]
    assert view.gap is None
    view.close()


def test_an_object_that_came_and_went_is_seen_though_the_state_is_the_same(kube):
    view = kube.all("ConfigMap", labels={"brief": "yes"}).open_watch(5)
    kube.create(config_map(labels={"brief": "yes"}, data={"n": "1"})).delete()

    assert values(view.catch_up(10)) == ["1", None]
    view.close()


def test_a_selection_stays_in_order_and_follows_its_filter(kube):
    view = kube.all("ConfigMap", where=lambda obj: obj["data"].get("n") == "in").open_watch(5)
    handles = {name: kube.create(config_map(name, data={"n": "in"})) for name in "cab"}
    kube.create(config_map("d", data={"n": "out"}))
    handles["b"].patch({"data": {"n": "out"}})

    assert values(view.catch_up(10)) == ["in", "in", "in", None]
    assert [obj["metadata"]["name"] for obj in view.current()] == ["a", "c"]
    view.close()


def test_an_expired_watch_lists_again_and_reports_the_gap(kube, group):
    _, counter = kube.apply([crd(group), custom(group) | {"data": {"n": "0"}}])
    view = counter.open_watch(5)
    view._version = "1"  # older than the kind itself, so the server answers 410
    counter.patch({"data": {"n": "1"}})

    assert view.advance(10) is not None

    assert view.current()["data"] == {"n": "1"}
    assert "410" in view.gap
    view.close()


def test_catching_up_from_a_forgotten_version_is_a_gap_though_the_state_is_the_same(kube, group, monkeypatch):
    monkeypatch.setattr(reflector, "_FIRST_PAUSE", 0.2)  # longer than the silence that ends a catching up
    _, quiet = kube.apply([crd(group), custom(group)])
    view = quiet.open_watch(5)
    view._version = "1"

    list(view.catch_up(10))

    assert "410" in view.gap
    view.close()


def test_a_view_of_a_quiet_object_keeps_up_with_the_servers_version(kube, monkeypatch):
    monkeypatch.setattr(reflector, "_WATCH_SECONDS", 3)  # a bookmark comes shortly before a watch ends
    view = kube.create(config_map("quiet")).open_watch(5)
    later = int(kube.create(config_map("busy")).get()["metadata"]["resourceVersion"])

    eventually(lambda: view.advance(0.1) or int(view._version), timeout=30).should(be_numerically(">=", later))
    view.close()


def test_a_kind_that_cannot_be_watched_is_refused_with_the_way_out(kube):
    with pytest.raises(TypeError, match=r"eventually\(it.get\)"):
        eventually(kube.all("ComponentStatus")).should(have_len(1))


def test_a_stalled_watch_cannot_make_consistently_pass(kube, monkeypatch):
    counter = kube.create(config_map(data={"n": "0"}))
    watch = reflector.Reflector._watch

    def stall_once(self, since):
        monkeypatch.setattr(reflector.Reflector, "_watch", watch)
        counter.patch({"data": {"n": "1"}})
        counter.patch({"data": {"n": "0"}})
        self._stopped.wait()

    monkeypatch.setattr(reflector.Reflector, "_watch", stall_once)
    with pytest.raises(AssertionError, match='found "1"'):
        consistently(counter, duration=0.5).should(have_field("data.n", "0"))


def test_without_the_right_to_watch_a_handle_is_polled_and_proves_no_constancy(kube):
    kube.create(config_map(data={"n": "0"}))
    reader = kube.acting_as(rules=GET_ONLY)
    counter = reader.ref("ConfigMap", "settings")

    eventually(counter).should(have_field("data.n", "0"))
    eventually(reader.all("ConfigMap")).should(be_forbidden_error())
    with pytest.raises(AssertionError, match="could not be listed"):
        consistently(counter, duration=0.05).should(have_field("data.n", "0"))


def test_a_wait_leaves_no_thread(kube, monkeypatch):
    tester, started, start = threading.current_thread(), [], threading.Thread.start

    def noting_start(thread):
        # The namespace cleaner starts threads too, at any moment, for the tests that came before.
        if threading.current_thread() in (tester, *started):
            started.append(thread)
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", noting_start)
    with pytest.raises(AssertionError):
        eventually(kube.all("Secret"), timeout=0.1).should(have_len(1))
    assert started
    assert [thread for thread in started if thread.is_alive()] == []
