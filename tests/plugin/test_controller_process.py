"""Stopping, restarting and probing the controller. One run of a user's project serves all the tests here."""

import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from kubeproof.conformance._environment.variables import inherited_variables
from tests.project import Project

pytestmark = pytest.mark.xdist_group("controller-process")

USERS_TESTS = """
    import os, signal
    from kubeproof.matchers import *
    from tests.objects import config_map

    def freeze(controller):
        controller.restart()
        os.kill(int(controller.log().rpartition("pid ")[2].split()[0]), signal.SIGSTOP)

    def test_grace_period(kube_controller):
        kube_controller.stop()
        assert "shut down cleanly" in kube_controller.log()

    def test_leader_lease(kube_controller):
        kube_controller.kill()
        kube_controller.start()
        assert "3f2a.example.test is mine" in kube_controller.log()
        assert "lock-on-a-node is someone else's" in kube_controller.log()
        assert "lock-on-a-volume is someone else's" in kube_controller.log()

    def test_proxy(kube_proxy, kube_controller):
        for restart in (kube_controller.restart, lambda: (kube_controller.kill(), kube_controller.start())):
            kube_proxy.forget_requests()
            restart()
            expect(kube_proxy.requests()).to(have_request("list", "Lease"))

    def test_frozen(kube, kube_controller):
        freeze(kube_controller)
        consistently(kube.create(config_map()), duration=0.1).should_not(have_annotation("stamped"))

    def test_after_frozen(kube):
        consistently(kube.create(config_map()), duration=0.1).should_not(have_annotation("stamped"))

    def test_stopped_on_purpose(kube, kube_controller):
        kube_controller.kill()
        consistently(kube.create(config_map()), duration=0.1).should_not(have_annotation("stamped"))
"""


@pytest.fixture(scope="module")
def failures(tmp_path_factory, pytestconfig):
    """The failure text of each of the user's tests, or "". The controller is behind a wrapper and an HTTP proxy."""
    project = Project(tmp_path_factory.mktemp("project"), pytestconfig.rootpath)
    project.implement(
        Path(__file__).with_name("stand_in_controller.py").read_text(),
        command=["sh", "-c", f"{sys.executable} mine.py; true"],
        ready_url="http://127.0.0.1:${KUBEPROOF_HEALTH_PORT}/",
    )
    project.write("test_users.py", USERS_TESTS)
    project.env |= {"HTTPS_PROXY": "http://127.0.0.1:1", "NO_PROXY": "", "no_proxy": ""}
    project.run("--junitxml=results.xml", status=1)
    cases = ElementTree.parse(project.folder / "results.xml").iter("testcase")
    return {case.get("name"): "".join(case.itertext()) for case in cases}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["grace_period", "leader_lease", "proxy", "after_frozen", "stopped_on_purpose"])
def test_a_right_test_passes(failures, name):
    assert failures[f"test_{name}"] == ""


@pytest.mark.slow
def test_a_frozen_controller_does_not_satisfy_consistently(failures):
    assert "The controller mine did not answer http://127.0.0.1:" in failures["test_frozen"]


@pytest.mark.parametrize(("given", "wanted"), [("a.test", "a.test,127.0.0.1,localhost,::1"), ("*", "*")])
def test_loopback_is_added_to_the_users_own_exemptions(monkeypatch, given, wanted):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", given)
    monkeypatch.delenv("no_proxy", raising=False)

    assert (inherited_variables()["NO_PROXY"], inherited_variables()["no_proxy"]) == (wanted, wanted)
