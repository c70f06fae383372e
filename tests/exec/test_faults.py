"""`exec --faults` and `pytest --kube-faults`, on faulty controllers and their correct twin."""

import re
import shlex
import shutil
from contextlib import suppress

import psutil
import pytest

from kubeproof.cluster._polling import holds_within
from kubeproof.matchers import be_empty, eventually

pytestmark = pytest.mark.slow

TESTS = """
import pytest
from kubeproof.matchers import eventually, expect, have_field, have_len

@pytest.fixture(scope="module", autouse=True)
def once():
    print("set up", file=open("module.log", "a"))
    yield
    print("torn down", file=open("module.log", "a"))

@pytest.fixture
def toy(kube):
    return kube.create({"apiVersion": "zoo.kubeproof.test/v1", "kind": "Toy", "metadata": {"name": "top"}})

class TestToy:
    def test_ready(self, kube, toy):
        assert not vars(self)
        self.is_used = True
        eventually(toy, timeout=TIMEOUT).should(have_field("status.phase", "Ready"))
        expect(kube.all("ConfigMap", labels={"of": toy.get()["metadata"]["uid"]})).to(have_len(1))

def test_nothing(kube):
    assert kube.namespace
"""
MARKING = """
import pytest

def pytest_itemcollected(item):
    item.add_marker(pytest.mark.kube_requirement("TOY-1", "TOY-2"))
"""
FAILING_AFTER_ONE_RUN = """
import pathlib, signal, pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    yield
    is_first = not pathlib.Path("limits.log").exists()
    print(signal.getitimer(signal.ITIMER_REAL)[0] > 0, file=open("limits.log", "a"))
    assert is_first
"""


def under_exec(project, controller, *arguments, status):
    project.env["TOY_CONTROLLER"] = controller
    return project.kubeproof("exec", "--faults", *project.options, *arguments, status=status)


def under_pytest(project, controller, *arguments, timeout=3, status):
    project.env["TOY_CONTROLLER"] = controller
    project.write("test_toy.py", TESTS.replace("TIMEOUT", str(timeout)))
    return project.run("--kube-faults", *arguments, status=status)


def is_stopped(process):
    with suppress(psutil.Error):
        return process.status() == psutil.STATUS_STOPPED
    return False


def replay_in(output):
    return shlex.split(re.search(r"^Replay: (.*)", output, re.MULTILINE)[1])


def test_a_correct_controller_passes_each_kind_of_fault(guest_toys):
    output = under_pytest(guest_toys, "correct", "--kube-fault-budget=4", timeout=30, status=0)

    fired = re.search(r"(\d+) faults fired, of 8 tried, in 4 more runs\. 4 more were not tried\.", output)
    assert int(fired[1]) >= 6, output  # an expiry may come after the test's end
    assert "1 met a fault and 1 met none" in output
    assert "2 passed" in output
    assert (guest_toys.folder / "module.log").read_text() == "set up\ntorn down\n"


class TestExec:
    def test_a_controller_that_never_retries_fails_with_one_fault(self, guest_toys):
        output = under_exec(guest_toys, "never-retries", "--patience=5", "--", "./test.sh", status=1)

        assert "With the create of ConfigMap answered with 429: The command exited with status 1." in output
        assert "create ConfigMap default/top -> 429 [fault: 429]" in output
        _, *replay = replay_in(output)
        assert [word for word in replay if word.startswith("--fault")] == ["--fault=429:create:ConfigMap:1"]
        guest_toys.env["TOY_CONTROLLER"] = "correct"
        assert "1 fault fired, of 1 tried, in 1 more run." in guest_toys.kubeproof(*replay)

    @pytest.mark.parametrize(
        ("controller", "fault", "finding"),
        [
            ("duplicates", "lost-reply:create:ConfigMap:1", "With the reply to the create of ConfigMap lost: "),
            ("duplicates", "kill:create:ConfigMap:1", "With a kill right after the create of ConfigMap: "),
            ("never-lists-again", "expiry", "With its watches expired and the test's first events unseen: "),
            ("exits-at-an-error", "500:create:ConfigMap:1", "500: The controller toys exited with status 3."),
        ],
    )
    def test_each_kind_of_fault_finds_its_bug(self, guest_toys, controller, fault, finding):
        guest_toys.env["TOY_TIMEOUT"] = "6s"
        output = under_exec(guest_toys, controller, f"--fault={fault}", "--patience=4", "--", "./test.sh", status=1)
        assert finding in output

    def test_a_back_off_that_outlasts_the_test_is_no_finding(self, guest_toys):
        output = under_exec(guest_toys, "slow", "--budget=3", "--", "./test.sh", status=0)
        assert "Give the test longer timeouts." in output

    def test_a_command_that_passes_only_once_is_flaky(self, guest_toys):
        output = under_exec(guest_toys, "correct", "--", "sh", "-c", "./test.sh && mkdir once", status=2)

        assert "the command is flaky: it passed once, and then failed without any fault." in output
        assert "Replay" not in output

    def test_a_command_that_gives_the_controller_no_work_proves_nothing(self, guest_toys):
        assert "no fault fired, so this proves nothing" in under_exec(guest_toys, "correct", "--", "true", status=2)

    def test_a_command_that_fails_is_not_run_again(self, guest_toys):
        assert "run 1" not in under_exec(guest_toys, "correct", "--", "sh", "-c", "./test.sh; exit 3", status=3)


def test_each_run_of_exec_has_a_new_cluster(toys):
    script = "kubectl create namespace left-behind && ./test.sh"
    output = under_exec(toys, "correct", "--budget=1", "--", "sh", "-c", script, status=0)

    assert "2 faults fired" in output
    assert (toys.processes(), toys.data()) == ([], [])


class TestPytest:
    def test_a_finding_fails_the_test_and_its_replay_does_too(self, guest_toys):
        output = under_pytest(guest_toys, "never-retries", "--kube-patience=4", status=1)

        finding = "With the create of ConfigMap answered with 429: The test failed at line 19: Toy "
        assert finding in output
        assert "1 failed, 1 passed" in output
        guest_toys.options.clear()
        assert finding in guest_toys.run(*replay_in(output)[1:], status=1)

    def test_waits_grow_by_the_controllers_back_off(self, guest_toys):
        output = under_pytest(guest_toys, "slow", "--kube-fault=500:create:ConfigMap:1", timeout=3.5, status=0)
        assert "longer timeouts" not in output

    def test_the_limit_of_pytest_timeout_holds_also_after_a_run_has_failed(self, guest_toys):
        guest_toys.write("conftest.py", FAILING_AFTER_ONE_RUN)
        output = under_pytest(guest_toys, "correct", "-k", "ready", "--timeout=200", timeout=30, status=1)

        assert "flaky" in output
        assert (guest_toys.folder / "limits.log").read_text().split() == ["True"] * 3

    def test_a_run_in_which_no_fault_fired_fails(self, guest_toys):
        output = under_pytest(guest_toys, "correct", "-k", "nothing", status=1)

        assert "no fault fired, so this proves nothing" in output
        assert "1 passed" in output

    @pytest.mark.parametrize(
        ("controller", "status", "outcome"), [("duplicates", 1, "failed"), ("correct", 0, "passed")]
    )
    def test_the_gate_judges_the_result_under_faults(self, guest_toys, controller, status, outcome):
        for other_tests in ("chainsaw", "kuttl"):
            shutil.rmtree(guest_toys.folder / other_tests)
        guest_toys.write("conftest.py", MARKING)
        fault = "--kube-fault=lost-reply:create:ConfigMap:1"
        under_pytest(guest_toys, controller, fault, "--kube-patience=4", "--kube-report=report", status=status)

        guest_toys.kubeproof("gate", "report", status=status)
        assert f'"outcome": "{outcome}"' in (guest_toys.folder / "report" / "report.json").read_text()

    def test_the_gate_refuses_a_run_in_which_no_fault_fired(self, guest_toys):
        for other_tests in ("chainsaw", "kuttl"):
            shutil.rmtree(guest_toys.folder / other_tests)
        guest_toys.write("conftest.py", MARKING)
        under_pytest(guest_toys, "correct", "-k", "nothing", "--kube-report=report", status=1)

        assert "no fault fired, so this proves nothing" in guest_toys.kubeproof("gate", "report", status=1)


def test_the_counts_of_a_worker_reach_the_summary(toys):
    assert "2 faults fired, of 2 tried" in under_pytest(toys, "correct", "-n1", "--kube-fault-budget=1", status=0)


def test_an_interrupt_while_the_command_is_paused_leaves_nothing_behind(toys):
    toys.env["TOY_CONTROLLER"] = "never-retries"
    arguments = ["exec", "--fault=500:create:ConfigMap:1", "--patience=200", "--keep", "--", "./test.sh"]
    with toys.start(*arguments, module="kubeproof") as process:
        assert any("to time the controller's recovery" in line for line in process.stdout)
        assert holds_within(60, lambda: any(map(is_stopped, toys.processes())))
        process.terminate()
        assert process.wait(timeout=60) == 2

    assert not any(map(is_stopped, toys.processes()))
    toys.kubeproof("down")
    eventually(toys.processes).should(be_empty())
