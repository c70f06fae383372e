"""`kubeproof init && pytest` in a project that the real kubebuilder has just scaffolded. Needs Go.

The project's tests run on the kind of cluster that this run was given.
"""

import os
import shutil
import subprocess

import pytest

from tests.project import Project

pytestmark = pytest.mark.timeout(1500)  # the first build of controller-runtime takes minutes

KUBEBUILDER = "sigs.k8s.io/kubebuilder/v4@v4.15.0"
WIDGET = "--group=shop --kind=Widget"
STEPS = [
    "init --domain=example.com --repo=example.com/widgets --project-name=widgets",
    f"create api {WIDGET} --version=v1 --resource --controller --make=false",
    f"create api {WIDGET} --version=v2 --resource --controller=false --make=false",
    f"create webhook {WIDGET} --version=v1 --defaulting --programmatic-validation --conversion --spoke=v2",
]


def run(*command, cwd, **variables):
    result = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def scaffold(tmp_path_factory):
    programs, folder = tmp_path_factory.mktemp("programs"), tmp_path_factory.mktemp("widgets")
    run("go", "install", KUBEBUILDER, cwd=programs, GOBIN=str(programs))
    for step in STEPS:
        run(programs / "kubebuilder", *step.split(), cwd=folder)
    return folder


@pytest.fixture
def widgets(scaffold, tmp_path_factory, pytestconfig):
    """Each test gets a fresh copy at the same path, so that Go's cache serves it."""
    folder = tmp_path_factory.getbasetemp() / "project"
    project = Project(shutil.copytree(scaffold, folder, symlinks=True), pytestconfig.rootpath)
    (folder / "pytest.ini").unlink()
    project.options += [it for it in pytestconfig.invocation_params.args if it.startswith(("--kube-", "--kind-"))]
    project.kubeproof("init")
    yield project
    assert project.processes() == []
    shutil.rmtree(folder)


def test_it_passes_on_two_workers(widgets):
    widgets.env["KUBEPROOF_SANDBOX"] = "on"
    assert "2 passed" in widgets.run("-n", "2")


def test_it_passes_without_namespaces(widgets):
    widgets.env["KUBEPROOF_SANDBOX"] = "off"
    assert "2 passed" in widgets.run()


def test_its_webhooks_are_really_called(widgets):
    widgets.write(
        "test/test_webhooks.py",
        """
        from kubeproof.matchers import contain_substring, eventually

        def test_each_webhook_logs_the_object(kube, kube_controller):
            kube.create({"apiVersion": "shop.example.com/v2", "kind": "Widget", "metadata": {"name": "w"}, "spec": {}})
            for line in ("Defaulting for Widget", "Validation for Widget upon creation", "ConvertTo"):
                eventually(kube_controller.log).should(contain_substring(line))
        """,
    )
    assert "1 passed" in widgets.run("test/test_webhooks.py")
