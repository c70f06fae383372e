"""Which runs a test gets, and what is concluded. The test here is a function of the faults, so no cluster is needed."""

import itertools
import json

import pytest

from kubeproof.cluster._internal import Exchange
from kubeproof.conformance._checks import FaultOptions, FaultSearch, Pace, PlannedFault, Rerun, why_nothing_is_proved
from kubeproof.conformance._checks.outcomes import ControllerCrash
from kubeproof.conformance._checks.reruns.rerun import Recovery


def clean_run(creates=3, **fields):
    run = Rerun(has_watches=True, **fields)
    versioned = json.dumps({"metadata": {"resourceVersion": "1"}}).encode()
    run.log.changes += [Exchange("POST", "/api/v1/namespaces/a/pods", {}, kind="Pod") for _ in range(creates)]
    run.log.changes.append(Exchange("PUT", "/apis/a.b/v1/toys/top/status", {}, versioned, kind="Toy"))
    return run


def search(fails, *, clean=None, fires=lambda fault: True, works=True, recovery=0.0, **options):
    """`fails` gets the spellings of the faults that fired, and the run. Gives the result and all the runs."""
    runs = []

    def execute(run):
        runs.append(run)
        run.log = clean_run().log if works else run.log
        run.fired = list(filter(fires, run.faults))
        run.recoveries = dict.fromkeys(run.fired if run.measures else (), Recovery(recovery))
        run.conclude("It failed." if fails({fault.spelling for fault in run.fired}, run) else None)

    def replay(faults):
        return " ".join(fault.spelling for fault in faults)

    return FaultSearch(execute, FaultOptions(**options), Pace(), replay=replay).after(clean or clean_run()), runs


def never(*_):
    return False


def test_a_large_budget_tries_every_fault_once_and_stops():
    result, runs = search(never, budget=100)
    faults = [fault for run in runs for fault in run.faults]

    assert len(faults) == len(set(faults)) == result.counts.fired == 4 * 6 + 1
    assert [fault.spelling for fault in faults if fault.code == 409] == ["409:update:Toy.a.b/status:1"]
    assert [run.faults[0].category for run in runs[:5]] == ["error", "lost-reply", "kill", "expiry", "error"]
    assert len(runs) == 8
    assert all(PlannedFault.parse(fault.spelling) == fault for fault in faults)


def test_the_budget_bounds_the_runs_and_the_seed_chooses_the_faults():
    def faults(seed):
        return [run.faults for run in search(never, clean=clean_run(30), budget=3, seed=seed)[1]]

    assert list(map(len, faults(1))) == [31, 31, 4]
    assert faults(1) == faults(1) != faults(2)


def test_a_test_that_stops_the_controller_itself_gets_no_kill():
    _, runs = search(never, clean=clean_run(stops_controller=True), budget=100)
    assert {fault.category for run in runs for fault in run.faults} == {"error", "lost-reply", "expiry"}


@pytest.mark.parametrize(
    "culprits", [["lost-reply:create:Pod:6"], ["lost-reply:create:Pod:2", "lost-reply:create:Pod:9"]]
)
def test_a_failure_is_narrowed_to_the_faults_that_it_takes(culprits):
    result, _ = search(lambda fired, _: fired >= set(culprits), clean=clean_run(10))

    assert result.outcome == "failed"
    assert result.message.startswith("With the reply to the create of Pod (number ")
    assert result.message.endswith(f"Replay: {' '.join(culprits)}")


def test_a_replay_makes_one_run_with_just_its_faults():
    fault = PlannedFault.parse("kill:create:Pod:2")
    assert [run.faults for run in search(never, only=[fault])[1]] == [(fault,)]


@pytest.mark.parametrize("pattern", ["F", "FP", "FPF", "FPPF", "FFP", "FPFF"])
def test_a_test_that_fails_whatever_the_faults_gives_no_finding(pattern):
    outcomes = itertools.cycle(pattern)
    result, _ = search(lambda *_: next(outcomes) == "F")

    assert result.outcome == "flaky"
    assert "failed without any fault" in result.message


def test_a_failure_that_does_not_come_back_is_a_note():
    numbers = itertools.count()
    result, _ = search(lambda *_: next(numbers) == 0)

    assert result.outcome == "passed"
    assert "failed once and passed in a repeat" in result.notes[0]


def test_a_test_that_also_fails_for_a_mere_delay_does_not_blame_the_controller():
    result, runs = search(lambda _, run: any(it.code for it in (*run.fired, *run.delays)), recovery=8)

    assert result.outcome == "passed"
    assert "Give the test longer timeouts" in result.notes[0]
    assert sum(run.measures for run in runs) == 1
    assert why_nothing_is_proved([result.counts]) is None


def test_a_slow_recovery_is_no_excuse_if_the_test_passes_with_that_delay():
    assert search(lambda _, run: any(it.code for it in run.fired), recovery=8)[0].outcome == "failed"


def test_a_test_whose_timeouts_can_grow_is_given_the_time():
    result, _ = search(lambda fired, run: "kill:create:Pod:1" in fired and run.allowance < 8, recovery=8, budget=20)

    assert result.outcome == "passed"
    assert result.counts.survived == result.counts.fired


def test_faults_that_never_fire_prove_nothing():
    result, runs = search(never, fires=never, budget=100)

    assert len(runs) == 2 * 8
    assert "no fault fired" in why_nothing_is_proved([result.counts])
    assert "changed nothing" in why_nothing_is_proved([search(never, clean=Rerun())[0].counts])


def test_an_expiry_proves_nothing_in_a_run_that_gave_the_controller_no_work():
    result, _ = search(never, fires=lambda fault: fault.write is None, works=False, budget=100)
    assert "no fault fired" in why_nothing_is_proved([result.counts])


def test_an_expiry_after_which_the_controller_does_no_work_is_a_finding():
    result, _ = search(lambda fired, _: fired, fires=lambda fault: fault.write is None, works=False, budget=100)
    assert result.message.endswith("Replay: expiry")


@pytest.mark.parametrize(
    ("number", "circumstance"), [(0, "With the create of Pod answered with "), (1, "Without any fault: ")]
)
def test_a_controller_that_died_once_is_a_finding(number, circumstance):
    numbers = itertools.count()

    def fails(_, run):
        run.crash = ControllerCrash("It exited with status 2.") if (now := next(numbers)) == number else None
        return now == 0

    result, _ = search(fails)

    assert result.outcome == "failed"
    assert result.message.startswith(circumstance)
    assert "It exited with status 2." in result.message


def test_a_crash_that_comes_back_is_narrowed():
    def fails(fired, run):
        run.crash = ControllerCrash("It exited with status 2.") if "lost-reply:create:Pod:2" in fired else None

    assert search(fails)[0].message.endswith("Replay: lost-reply:create:Pod:2")


def test_a_chosen_fault_that_never_fires_is_named_with_the_writes_that_there_are():
    only = [PlannedFault.parse(text) for text in ("500:create:Pod:1", "500:update:Toy/status:1")]
    result, _ = search(never, fires=only[0].__eq__, only=only)

    assert result.notes == [
        "500:update:Toy/status:1 never fired. The clean run's writes: create:Pod:1 to 3, update:Toy.a.b/status:1."
    ]
