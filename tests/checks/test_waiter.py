"""Quiet periods and patience, on a fake clock."""

import pytest

from kubeproof.conformance._checks.outcomes import Difference, NeverSettled
from kubeproof.conformance._checks.timeouts import Timeouts
from kubeproof.conformance._checks.waiter import Waiter

MISSING = [Difference("missing", "It is missing.")]


class Script:
    """The clock, and a controller that changes one object at the given times."""

    def __init__(self, *changes, reads=(), in_flight=(0, 0), is_kopf=False, **timeouts):
        self._reads = reads
        self.time, self.is_kopf, self._changes, self._in_flight = 0.0, is_kopf, changes, in_flight
        self.waiter = Waiter(Timeouts(**timeouts), self, self, lambda: None)

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds

    @property
    def last_change(self):
        return max((at for at in self._changes if at <= self.time), default=0)

    @property
    def last_new_read(self):
        return max((at for at in self._reads if at <= self.time), default=0)

    def changes_since(self, moment):
        times = [at for at in self._changes if moment <= at <= self.time]
        return {"Toy top": times} if times else {}

    def writes_in_flight(self):
        began, answered = self._in_flight
        return [began] if began <= self.time < answered else []


def about(seconds):
    return pytest.approx(seconds, abs=0.2)


def test_each_change_begins_the_quiet_period_again():
    script = Script(0.3, 0.6, 0.9, 5)

    assert script.waiter.settle() == []
    assert script.time == about(1.3)


def test_a_slow_controller_gets_a_longer_quiet_period():
    script = Script(2)
    script.waiter.pace.reaction = 2

    script.waiter.settle()

    assert script.time == about(2 + 0.4 + 1.25 * 2)


def test_a_write_in_flight_is_no_silence():
    script = Script(in_flight=(0.1, 3))

    script.waiter.settle()

    assert script.time == about(3)


def test_no_quiet_period_ends_while_the_controller_reads_its_children():
    script = Script(reads=[0.3, 0.6, 0.9, 1.2, 5])

    script.waiter.settle()

    assert script.time == about(1.6)


def test_reads_do_not_prolong_the_patience_or_a_long_watch():
    patient, watchful = Script(reads=[8]), Script(reads=[8])

    assert patient.waiter.settle(lambda: MISSING, patience=10) == MISSING
    watchful.waiter.settle(quiet_period=10)

    assert [patient.time, watchful.time] == [about(10), about(10)]


def test_no_quiet_period_ends_during_an_expected_back_off():
    script = Script()
    script.waiter.assume_busy(5)

    script.waiter.settle()

    assert script.time == about(5)


def test_a_difference_is_reported_after_a_silence_as_long_as_the_patience():
    script = Script(8)

    assert script.waiter.settle(lambda: MISSING, patience=10) == MISSING
    assert script.time == about(18)


def test_a_difference_that_goes_away_ends_the_wait():
    script = Script(4)

    assert script.waiter.settle(lambda: MISSING if script.time < 4 else [], patience=10) == []
    assert script.time == about(4.4)


def test_a_final_difference_is_not_waited_out():
    script, duplicate = Script(), [Difference("created", "There are two.", final=True)]

    assert script.waiter.settle(lambda: duplicate, patience=10) == duplicate
    assert script.time == about(0.4)


def test_a_loop_never_settles():
    script = Script(*(step / 10 for step in range(100)), patience=6)

    with pytest.raises(NeverSettled, match=r"changed Toy top 2\d times in 2s"):
        script.waiter.settle()


def test_a_short_burst_is_no_loop():
    assert Script(*(step / 100 for step in range(100)), patience=6).waiter.settle() == []


@pytest.mark.parametrize(
    ("settings", "patience"),
    [({}, 35), ({"is_kopf": True}, 70), ({"is_kopf": True, "patience": 4}, 4), ({"scale": 2}, 70)],
)
def test_the_patience(settings, patience):
    assert Script(**settings).waiter.patience == patience


def test_a_repeat_waits_only_for_as_long_as_clean_runs_need():
    waiter = Script().waiter
    waiter.is_repeat, waiter.pace.pause = True, 4

    assert waiter.patience == 8
