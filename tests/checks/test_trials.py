"""When a trial that failed becomes a finding."""

from unittest.mock import Mock

import pytest

from kubeproof.conformance._checks.outcomes import (
    ControllerCrash,
    Difference,
    Finding,
    NeverFired,
    SetupFailure,
    TrialFailure,
    Unjudged,
)
from kubeproof.conformance._checks.trials import TrialRunner, run_all


def failure(topic, kind=TrialFailure):
    return kind([Difference(topic, f"{topic} is wrong.")])


def trial(*endings):
    """Each call raises the next of these, or with None passes."""
    return Mock(side_effect=endings)


@pytest.fixture
def controller():
    return Mock(**{"take_crash.return_value": None})


@pytest.fixture
def notes():
    return []


@pytest.fixture
def runner(controller, notes):
    snapshots = Mock(**{"changed.return_value": []})
    return TrialRunner(controller, Mock(), snapshots, note=notes.append, progress=Mock())


@pytest.mark.parametrize(
    "repeats", [[failure("a")], [None, failure("a")], [failure("b"), failure("b")]], ids=["next", "later", "another"]
)
def test_the_same_failure_twice_is_a_finding(runner, repeats):
    with pytest.raises(Finding) as raised:
        runner.repeat("In a test", trial(*repeats), failure("a"))

    assert (raised.value.circumstance, raised.value.failure) == ("In a test", repeats[-1])


def test_a_failure_that_only_a_repeat_showed_gets_the_full_patience(runner, controller, notes):
    def recovers_after_a_back_off():
        if controller.waiter.is_repeat:
            raise failure("b")

    runner.repeat("In a test", recovers_after_a_back_off, failure("a"))

    assert "b is wrong" in notes[-1]


def test_a_finding_leaves_out_what_only_the_repeat_shows(runner):
    again = TrialFailure([*failure("b").differences, *failure("a").differences])

    with pytest.raises(Finding) as raised:
        runner.repeat("In a test", trial(again), failure("a"))

    assert raised.value.failure.topics == {"a"}


def test_each_repeat_gets_a_new_controller(runner, controller):
    discarded = []

    runner.repeat("In a test", lambda: discarded.append(controller.discard.call_count), failure("a"))

    assert discarded == [1, 2]


def test_each_failure_that_is_not_confirmed_is_noted(runner, notes):
    runner.repeat("In a test", trial(failure("b"), None), failure("a"))

    assert notes == [f"Not confirmed by 2 more runs: In a test: {topic} is wrong." for topic in "ab"]


def test_a_failure_in_a_batch_is_noted_if_the_case_passes_alone(runner, notes):
    runner.repeat("In a test", trial(None), failure("a"), first_in_batch=True)

    assert notes == ["Failed beside other faults, but not alone: In a test: a is wrong."]


def test_failures_that_all_differ_leave_the_check_unjudged(runner):
    with pytest.raises(Unjudged, match="no two runs failed in the same way"):
        runner.repeat("In a test", trial(failure("b"), failure("c")), failure("a"))


def test_a_failure_before_the_fault_is_not_blamed_on_the_fault(runner):
    with pytest.raises(Unjudged, match="a run with no fault did not end as the clean runs did"):
        runner.repeat("In a test", trial(failure("a", SetupFailure)), failure("a"))


def test_one_crash_is_a_finding(runner):
    with pytest.raises(Finding, match="In a test: it exited"):
        runner.attempt("In a test", trial(ControllerCrash("it exited")))


@pytest.mark.parametrize("symptom", [failure("a"), NeverFired("no write")])
def test_a_crash_is_reported_in_place_of_its_symptom(runner, controller, symptom):
    controller.take_crash.return_value = ControllerCrash("it exited")

    with pytest.raises(Finding, match="it exited"):
        runner.attempt("In a test", trial(symptom))


@pytest.mark.parametrize(("ending", "replaced"), [(None, False), (failure("a"), True)])
def test_only_a_failure_gets_the_controller_replaced(runner, controller, ending, replaced):
    assert runner.attempt("In a test", trial(ending)) is ending
    assert controller.discard.called is replaced


def test_a_fault_that_never_fires_hides_no_later_finding():
    with pytest.raises(Finding):
        run_all([trial(NeverFired()), trial(Finding("In a test", failure("a")))])


def test_a_fault_that_never_fires_is_reported_in_the_end():
    with pytest.raises(NeverFired):
        run_all([trial(NeverFired()), trial(None)])
