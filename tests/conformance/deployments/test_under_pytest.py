"""`[deployments]` as a user meets it: through pytest's fixtures, with two workers."""

import json
import signal
import sys

import pytest

from kubeproof.matchers import be_empty, be_true, eventually
from tests.conformance.deployments.manifests import COMMAND, Operator, write_manifests

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="only Linux has namespaces")]

TESTS = """
    import pytest
    from tests.conformance.deployments.manifests import ask

    @pytest.mark.kube_needs("controller-rbac")
    def test_webhook(kube, kube_controller):
        assert kube_controller.service_account == "operators/mine"
        assert ask(kube, "mine.operators", "Path('built').read_text()") == "once\\n"

    def test_fault(kube, kube_controller, kube_proxy):
        kube_controller.restart()
        kube_proxy.refuse(500, verb="list", kind="Node")
        assert [ask(kube, "mine.operators", "call('GET', '/api/v1/nodes')") for _ in range(2)] == [500, 403]
"""
WAITING_TEST = """
    import pathlib, threading

    def test_waits(kube):
        pathlib.Path("waiting").touch()
        threading.Event().wait()
"""


@pytest.fixture
def deployed(project):
    manifests = write_manifests(project.folder, Operator("mine").use_cert_manager())
    file = f"""
        name = "mine"
        version = "1"
        install = ["{manifests}"]
        build = ["sh", "-c", "echo once >> built"]
        [deployments.mine]
        command = {json.dumps(COMMAND)}
    """
    project.options.append(f"--kube-implementation={project.write('mine.toml', file)}")
    project.env["KUBEPROOF_SANDBOX"] = "on"
    return project


def test_two_workers_share_one_build(deployed):
    deployed.write("test_mine.py", TESTS)
    assert "2 passed" in deployed.run("-n2")


def test_after_sigkill_of_pytest_no_sandbox_is_left(deployed):
    deployed.write("test_waiting.py", WAITING_TEST)
    with deployed.start() as pytest_process:
        try:
            eventually((deployed.folder / "waiting").exists, timeout=240).should(be_true())
            command_lines = [" ".join(process.cmdline()) for process in deployed.processes()]
        finally:
            pytest_process.send_signal(signal.SIGKILL)
    assert any(line.startswith(" ".join(COMMAND)) for line in command_lines)
    assert any("--unshare-net" in line for line in command_lines)
    eventually(deployed.processes, timeout=60).should(be_empty())
