from fractions import Fraction

import pytest

from kubeproof.controller._model.meta import Key, version_of
from kubeproof.controller._runtime.store import Store
from tests.controller.objects import obj

A, B = Key("a", "team"), Key("b", "team")


def thing(name, version, **fields):
    return obj("Thing", name, version=version, **fields)


@pytest.fixture
def store():
    return Store()


@pytest.fixture
def changes(store):
    seen = []
    store.listen(lambda *change: seen.append(tuple(state and version_of(state) for state in change)))
    return seen


def test_a_relist_reports_what_went_unseen_and_nothing_else(store, changes):
    store.take_list([thing("a", 1), thing("b", 2)], 2)
    changes.clear()

    store.take_list([thing("b", 2), thing("c", 5)], 6)

    assert changes == [(1, None), (None, 5)]
    assert store.get(A) is None


def test_a_late_watch_does_not_undo_a_reply(store, changes):
    store.take_list([thing("a", 1)], 1)
    store.take_reply(thing("a", 5))

    store.take_event("MODIFIED", thing("a", 3))
    store.take_event("DELETED", thing("a", 4))
    store.take_event("ADDED", thing("a", 5))

    assert changes == [(None, 1), (1, 5)]


def test_a_late_reply_does_not_bring_back_a_deleted_object(store):
    store.take_event("ADDED", thing("a", 2))
    store.take_event("DELETED", thing("a", 3))

    store.take_reply(thing("a", 2))

    assert store.get(A) is None


def test_a_list_from_before_a_reply_does_not_undo_it(store):
    store.take_reply(thing("a", 9))
    store.take_reply(thing("b", 8))

    store.take_list([thing("b", 3)], 7)

    assert [version_of(store.get(key)) for key in (A, B)] == [9, 8]


def test_an_index_follows_changes_and_keeps_the_order_of_arrival(store):
    by_colour = store.index(lambda it: [it["colour"]])
    store.take_list([thing("b", 1, colour="red"), thing("a", 2, colour="red")], 2)

    store.take_event("MODIFIED", thing("b", 3, colour="red"))
    assert [version_of(it) for it in by_colour.objects("red")] == [3, 2]

    store.take_event("MODIFIED", thing("b", 4, colour="blue"))
    store.take_event("DELETED", thing("a", 5, colour="red"))
    assert (by_colour.keys("red"), by_colour.keys("blue")) == ([], [B])


def test_totals_follow_changes_but_a_snapshot_does_not(store):
    total = store.totals(lambda it: {"size": Fraction(it["size"])})
    store.take_list([thing("a", 1, size=2), thing("b", 2, size=3)], 2)
    earlier = total.snapshot()

    store.take_event("MODIFIED", thing("a", 3, size=10))
    assert (earlier, total.snapshot()) == ({"size": 5}, {"size": 13})

    store.take_list([], 4)
    assert total.snapshot() == {}


def test_an_object_that_breaks_a_view_or_a_listener_holds_up_no_other(store):
    by_colour, heard = store.index(lambda it: [it["colour"]]), []
    store.listen(lambda _, after: heard.append(after["colour"]))

    store.take_list([thing("a", 1), thing("b", 2, colour="red")], 2)

    assert (by_colour.keys("red"), heard) == ([B], ["red"])
