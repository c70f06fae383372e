import subprocess

import pytest

from kubeproof.matchers import be_empty, eventually
from tests.plugin import webhook_project

pytestmark = pytest.mark.slow

EXCLUSIVE_TESTS = """
    import os, pathlib, pytest
    from kubeproof.matchers import *

    RUNNING = pathlib.Path("running")

    @pytest.fixture(autouse=True)
    def record_running(kube):
        RUNNING.mkdir(exist_ok=True)
        (RUNNING / kube.namespace).touch()
        pathlib.Path(f"worker-{os.environ['PYTEST_XDIST_WORKER']}").write_text(kube.api_client.configuration.host)
        yield
        (RUNNING / kube.namespace).unlink()

    @pytest.mark.parametrize("alone", [pytest.param(True, marks=pytest.mark.kube_exclusive), False] * 6)
    def test_an_exclusive_test_runs_alone(kube, kube_controller, alone):
        consistently(lambda: len(os.listdir(RUNNING)), duration=0.2).should(be_element_of([1] if alone else [1, 2]))
        assert kube_controller.running

    @pytest.mark.parametrize("again", range(2))
    def test_killing_the_controller_makes_a_test_exclusive(kube, kube_controller, again):
        (RUNNING / kube.namespace).unlink()
        kube_controller.kill()
        (RUNNING / kube.namespace).touch()
        consistently(lambda: len(os.listdir(RUNNING)), duration=0.2).should(1)
"""


def api_server(project):
    [process] = [process for process in project.processes() if process.name() == "kube-apiserver"]
    return process


def test_a_kept_cluster_is_reused_left_clean_replaced_and_ended(project, kubectl):
    kubeconfig = project.kubeproof("up").splitlines()[0]
    first = api_server(project)
    webhook_project.set_up(project)

    # Reused by a plain run and by two workers, and left without what they installed.
    project.run("--kube-keep")
    project.write("test_exclusive.py", EXCLUSIVE_TESTS)
    project.run("--kube-keep", "-n", "2")

    assert api_server(project) == first
    assert len({path.read_text() for path in project.folder.glob("worker-gw[01]")}) == 1
    listing = [kubectl, f"--kubeconfig={kubeconfig}", "get", "crd,mutatingwebhookconfigurations", "-o=name"]
    assert subprocess.run(listing, capture_output=True, text=True, check=True).stdout == ""

    # Replaced when other flags are asked for.
    project.kubeproof("up", "--kube-apiserver-flag=--disable-admission-plugins=LimitRanger")
    second = api_server(project)
    assert second != first

    # Replaced after a crash.
    second.kill()
    eventually(project.processes).should(be_empty())
    project.run("--kube-keep", "test_webhooks.py")
    assert api_server(project) != second

    assert "has ended" in project.kubeproof("down")
    eventually(project.processes).should(be_empty())
    assert project.data() == []
    assert "No kept cluster" in project.kubeproof("down")


def test_a_failed_up_shows_the_log(project):
    assert "unknown flag: --nonsense" in project.kubeproof("up", "--kube-apiserver-flag=--nonsense", status=2)
    eventually(project.processes).should(be_empty())
    assert project.data() == []
