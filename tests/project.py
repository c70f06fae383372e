"""Fixtures that run pytest as a user would, in a folder of their own."""

import json
import os
import subprocess
import sys
import textwrap
from contextlib import suppress

import psutil
import pytest

from kubeproof.cluster._kubeconfig import read_current


class Project:
    """A user's folder of tests, with a state folder of its own, so that its processes and data can be told apart."""

    def __init__(self, folder, root):
        self.folder, self.state = folder, folder / "state"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        self.env = inherited | {"KUBEPROOF_STATE_DIR": str(self.state), "PYTHONPATH": str(root)}
        self.options = []
        self.write("pytest.ini", "[pytest]\naddopts = -ra -p no:cacheprovider -p no:hypothesispytest")

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text))
        return self.folder / name

    def implement(self, script, **keys):
        """Make a Python script the controller under test."""
        table = {
            "name": "mine",
            "version": "1",
            "command": [sys.executable, str(self.write("mine.py", script))],
            **keys,
        }
        file = self.write("mine.toml", "\n".join(f"{key} = {json.dumps(value)}" for key, value in table.items()))
        self.options.append(f"--kube-implementation={file}")

    def start(self, *args, module="pytest"):
        options = self.options if module == "pytest" else []
        return subprocess.Popen(
            [sys.executable, "-m", module, *options, *args],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *args, module="pytest", status=0):
        with self.start(*args, module=module) as process:
            output = process.communicate()[0]
        assert process.returncode == status, output
        return output

    def kubeproof(self, *args, status=0):
        return self.run(*args, module="kubeproof.conformance", status=status)

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("KUBEPROOF_STATE_DIR") == str(self.state):
                    found.append(process)
        return found

    def data(self):
        return [path.name for path in self.state.glob("*") if path.is_dir()]


@pytest.fixture
def project(tmp_path, pytestconfig):
    project = Project(tmp_path, pytestconfig.rootpath)
    yield project
    for process in project.processes():
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture
def guest(project, kube):
    """A project that uses this run's cluster as an existing one, which spares it a start."""
    return use_as_existing_cluster(project, kube)


def use_as_existing_cluster(project, kube):
    cluster, user = read_current(kube.kubeconfig)
    config = {
        "current-context": "elsewhere",
        "contexts": [
            {"name": "elsewhere", "context": {"cluster": "elsewhere", "user": "admin"}},
            {"name": "host", "context": {"cluster": "host", "user": "admin"}},
        ],
        "clusters": [
            {"name": "elsewhere", "cluster": {"server": "https://127.0.0.1:1"}},
            {"name": "host", "cluster": cluster},
        ],
        "users": [{"name": "admin", "user": user}],
    }
    project.env["KUBECONFIG"] = str(project.write("kubeconfig", json.dumps(config)))
    project.options += ["--kube-cluster=existing", "--kube-context=host"]
    return project
