from concurrent.futures import ThreadPoolExecutor

import pytest

from kubeproof.controller._model.meta import Key
from kubeproof.controller._runtime.work_queue import WorkQueue

A, B, END = Key("a"), Key("b"), Key("end")


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def queue(clock):
    return WorkQueue(max_backoff=0.04, clock=clock)


def drain(queue):
    """Take all that is due, without waiting. Timers fire in order, so one for the present comes last."""
    queue.add_after(END, 0)
    taken = list(iter(queue.take, END))
    queue.done(END)
    return taken


def test_a_key_waits_only_once(queue):
    for key in (A, B, A):
        queue.add(key)

    assert drain(queue) == [A, B]


def test_a_key_that_changes_while_it_is_worked_on_returns_afterwards(queue):
    queue.add(A)
    queue.take()

    queue.add(A)
    assert drain(queue) == []

    queue.done(A)
    assert drain(queue) == [A]


@pytest.mark.parametrize("delays", [(1, 5), (5, 1)])
def test_the_earliest_delay_holds(queue, clock, delays):
    for delay in delays:
        queue.add_after(A, delay)
    assert drain(queue) == []

    clock.now = 2
    assert drain(queue) == [A]

    queue.done(A)
    clock.now = 6
    assert drain(queue) == []


def test_backoff_doubles_up_to_its_cap_and_success_resets_it(queue, clock):
    def fails_and_returns_after(delay):
        queue.done(A, failed=True)
        clock.now += delay * 0.9
        assert drain(queue) == []
        clock.now += delay * 0.2
        assert drain(queue) == [A]

    queue.add(A)
    queue.take()
    for delay in (0.01, 0.02, 0.04, 0.04):
        fails_and_returns_after(delay)

    queue.done(A)
    queue.add(A)
    queue.take()
    fails_and_returns_after(0.01)


def test_waiting_workers_wake_for_a_timer_and_for_the_end():
    queue = WorkQueue(max_backoff=1)
    with ThreadPoolExecutor() as pool:
        try:
            first = pool.submit(queue.take)
            queue.add_after(A, 0.01)
            assert first.result(timeout=30) == A
            second = pool.submit(queue.take)
        finally:
            queue.close()
        assert second.result(timeout=30) is None
