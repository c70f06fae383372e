"""An interrupted run gives a short message, cleans up and exits with status 2."""

import os
import signal
import subprocess
import sys

import pytest

from kubeproof.matchers import be_true, eventually

pytestmark = pytest.mark.slow

TESTS = """
    import pathlib, time
    import pytest

    def wait():
        pathlib.Path("waiting").touch()
        time.sleep(120)

    @pytest.fixture
    def objects(kube, kube_module, kube_session):
        for client in (kube, kube_module, kube_session):
            client.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "MARK"}})
        yield
        kube.ref("ConfigMap", "MARK").get()
        pathlib.Path("torn down").touch()

    @pytest.fixture
    def slow_set_up(objects): wait()
    @pytest.fixture
    def slow_teardown(objects):
        yield
        wait()

    def test_call(objects): wait()
    def test_set_up(slow_set_up): pass
    def test_teardown(slow_teardown): pass
    def test_fails(objects): raise ValueError
"""


@pytest.fixture
def check_ending(guest, kube):
    guest.write("test_it.py", TESTS.replace("MARK", kube.namespace))

    def check(status, output):
        assert status == pytest.ExitCode.INTERRUPTED, output
        assert "Traceback" not in output
        assert "teardown failed" not in output
        assert (
            kube.all("ConfigMap", namespace="*", where=lambda it: it["metadata"]["name"] == kube.namespace).get() == []
        )
        assert guest.processes() == []

    return check


@pytest.mark.parametrize(
    ("test", "number", "options"),
    [
        ("call", signal.SIGINT, []),
        ("set_up", signal.SIGTERM, []),
        ("teardown", signal.SIGINT, []),
        ("call", signal.SIGINT, ["-n1"]),
        ("call", signal.SIGTERM, ["-n1"]),
    ],
    ids=["Ctrl-C in a test", "SIGTERM in set-up", "Ctrl-C in teardown", "Ctrl-C with xdist", "SIGTERM with xdist"],
)
def test_a_signal(guest, check_ending, test, number, options):
    with guest.start(f"test_it.py::test_{test}", *options) as process:
        eventually((guest.folder / "waiting").exists, timeout=120).should(be_true())
        # Ctrl-C goes to the whole foreground group; SIGTERM goes to pytest alone.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        output = process.communicate(timeout=120)[0]
    check_ending(process.returncode, output)
    assert len(output.splitlines()) < 25, output
    # pytest itself skips a test's other fixtures after an interrupt in the teardown of one.
    assert (guest.folder / "torn down").exists() or test == "teardown"


def test_quitting_the_debugger(guest, check_ending):
    command = [sys.executable, "-m", "pytest", *guest.options, "--pdb", "test_it.py::test_fails"]
    result = subprocess.run(command, cwd=guest.folder, env=guest.env, input="q\n", capture_output=True, text=True)
    check_ending(result.returncode, result.stdout + result.stderr)
    assert (guest.folder / "torn down").exists()
