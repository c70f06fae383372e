"""Runs that make a kind cluster of their own."""

import json
import subprocess

import pytest

from kubeproof.cluster._programs.find import find_kind
from kubeproof.matchers import be_empty, be_true, equal, eventually
from tests.plugin import webhook_project

CONFIGURED = """
    from kubeproof.matchers import *
    from tests.objects import pod

    def test_configured(kube):
        expect(kube.all("Node", labels={"from": "config"})).to(have_len(1))
        loaded = pod(image="localhost/loaded:v1", command=["true"], restartPolicy="Never")
        eventually(kube.create(loaded), timeout=90).should(have_field("status.phase", "Succeeded"))

    def test_fails(kube):
        raise AssertionError
"""
WAITING = """
    import pathlib, threading

    def test_waits(kube):
        pathlib.Path("waiting").touch()
        threading.Event().wait()
"""


def clusters():
    return subprocess.run([find_kind(), "get", "clusters"], capture_output=True, text=True, check=True).stdout.split()


@pytest.fixture
def on_kind(project, pytestconfig):
    image = pytestconfig.getoption("kind_image")
    project.options += ["--kube-cluster=kind", *([f"--kind-image={image}"] if image else [])]
    return project


def test_a_configured_cluster_serves_webhooks_to_two_workers_saves_its_logs_and_goes(on_kind, kube_pod_image):
    before = clusters()
    subprocess.run(["docker", "tag", kube_pod_image, "localhost/loaded:v1"], check=True)
    nodes = [{"role": "control-plane", "labels": {"from": "config"}}]
    on_kind.write("kind.yaml", json.dumps({"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": nodes}))
    on_kind.write("test_configured.py", CONFIGURED)
    webhook_project.set_up(on_kind)

    options = ["--kube-kind-config=kind.yaml", "--kube-load-image=localhost/loaded:v1", "--kube-artifacts=saved"]
    output = on_kind.run(*options, "-n", "2", status=1)

    assert "1 failed, 4 passed" in output
    assert len(list(on_kind.folder.glob("saved/cluster-*/*/kubelet.log"))) == 1
    assert not (on_kind.folder / ".pytest-kind").exists()
    assert (clusters(), on_kind.processes(), on_kind.data()) == (before, [], [])


def test_a_killed_run_takes_its_cluster_with_it_and_no_other(on_kind):
    before = clusters()
    on_kind.write("test_waiting.py", WAITING)
    with on_kind.start() as run:
        eventually(lambda: len(clusters()) > len(before), timeout=300, interval=0.5).should(be_true())
        run.kill()

    eventually(clusters, timeout=60, interval=0.5).should(equal(before))
    eventually(on_kind.processes, timeout=60).should(be_empty())
