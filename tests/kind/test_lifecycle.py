"""Runs that make a kind cluster of their own."""

import json
import os
import subprocess

import pytest

from kubeproof.cluster._programs.find import find_kind
from kubeproof.cluster._programs.inspection import version_of
from kubeproof.cluster._providers.kind_versions import node_image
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
KEPT = """
    import json, pathlib, secrets, subprocess
    from kubeproof.matchers import *
    from tests.objects import config_map, crd, custom, owned_by

    def test_pytest_kinds_fixture_gives_the_same_cluster(kube, kind_cluster):
        assert kube.namespace in kind_cluster.kubectl("get", "namespaces")
        assert kind_cluster.api.get(url=f"namespaces/{kube.namespace}").ok
        version = json.loads(kind_cluster.kubectl("get", "--raw=/version"))["gitVersion"]
        system = kube.ref("Namespace", "kube-system").get()["metadata"]["uid"]
        with pathlib.Path("seen").open("a") as file:
            print(kind_cluster.name, version, system, file=file)

    def test_the_controller_manager_is_restarted_for_a_new_crd(kube, kind_cluster):
        def manager():
            node = f"{kind_cluster.name}-control-plane"
            command = ["docker", "exec", node, "pgrep", "--full", "^kube-controller-manager "]
            return subprocess.run(command, capture_output=True, text=True).stdout

        before, group = manager(), f"{secrets.token_hex(4)}.example.test"
        assert before
        kube.create(crd(group))
        eventually(manager, timeout=90, interval=0.5).should(not_(be_element_of([before, ""])))

        owner = kube.create(custom(group))
        child = kube.create(config_map(ownerReferences=owned_by(owner)))
        owner.delete()
        eventually(child, timeout=90).should(be_not_found_error())
"""
OLD_KIND = """\
    #!/bin/sh
    case $1 in
    version) echo "kind v0.26.0 go1.23.4 linux/amd64" ;;
    create) echo "$*"; exit 1 ;;
    esac
"""


def clusters():
    return subprocess.run([find_kind(), "get", "clusters"], capture_output=True, text=True, check=True).stdout.split()


@pytest.fixture
def on_kind(project, pytestconfig):
    image = pytestconfig.getoption("kind_image")
    project.options += ["--kube-cluster=kind", *([f"--kind-image={image}"] if image else [])]
    return project


def test_a_configured_cluster_serves_webhooks_to_two_workers_saves_its_logs_and_is_deleted(on_kind, kube_pod_image):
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


def test_a_killed_run_deletes_its_cluster_and_no_other(on_kind):
    before = clusters()
    on_kind.write("test_waiting.py", WAITING)
    with on_kind.start() as run:
        eventually(lambda: len(clusters()) > len(before), timeout=300, interval=0.5).should(be_true())
        run.kill()

    eventually(clusters, timeout=60, interval=0.5).should(equal(before))
    eventually(on_kind.processes, timeout=60).should(be_empty())


@pytest.fixture
def image_of_1_34(pytestconfig):
    """Without a registry, the image from --kind-image stands in for kind's own, under its name."""
    name, local = node_image((1, 34), version_of(find_kind(), cure="")), pytestconfig.getoption("kind_image")
    needs_tag = local and subprocess.run(["docker", "image", "inspect", name], capture_output=True).returncode
    if needs_tag:
        subprocess.run(["docker", "tag", local, name], check=True)
    yield name
    if needs_tag:
        subprocess.run(["docker", "rmi", name], check=True)


def test_a_kept_cluster_of_a_minor_release_is_reused_until_down(project, image_of_1_34):
    before = clusters()
    project.write("test_kept.py", KEPT)
    try:
        for _ in range(2):
            print(project.run("--kube-cluster=kind", "--kube-keep", "--kube-version=1.34", "--durations=3"))
        first, second = (project.folder / "seen").read_text().splitlines()
        name, version, _ = first.split()
        assert second == first
        assert version.startswith("v1.34.")
        assert set(clusters()) - set(before) == {name}
    finally:
        output = project.kubeproof("down")

    assert "The kept cluster has ended." in output
    assert (clusters(), project.data()) == (before, [])
    eventually(project.processes).should(be_empty())
    assert not (project.folder / ".pytest-kind").exists()


def test_a_failure_of_an_old_kind_is_explained(project):
    project.write("kind", OLD_KIND).chmod(0o755)
    project.env["PATH"] = f"{project.folder}{os.pathsep}{project.env['PATH']}"
    project.write("test_one.py", "def test_one(kube): pass")
    output = project.run("--kube-cluster=kind", "--kube-version=1.33", status=1)
    assert "kind 0.26.0 is older than kindest/node:v1.33.0, and may be too old for it. Upgrade kind to 0.27.0" in output
