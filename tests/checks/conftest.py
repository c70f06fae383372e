import os
import subprocess
import sys
from pathlib import Path

import pytest

ZOO = Path(__file__).with_name("zoo")


@pytest.fixture(scope="session")
def kubeproof(tmp_path_factory):
    """Runs the command. With --keep, all its runs share one cluster."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment = inherited | {"KUBEPROOF_STATE_DIR": str(tmp_path_factory.mktemp("state"))}

    def run(*arguments, cwd=ZOO):
        command = [sys.executable, "-m", "kubeproof.conformance", *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)

    yield run
    run("down")


@pytest.fixture(scope="session")
def _zoo_installed(kubeproof, kubectl):
    """Installing the CRDs once spares each run a restart of the garbage collector."""
    kubeconfig = kubeproof("up").stdout.strip()
    for action in (["apply"], ["wait", "--for=condition=Established"]):
        subprocess.run([kubectl, f"--kubeconfig={kubeconfig}", *action, "-f", ZOO / "crds.yaml"], check=True)


@pytest.fixture
def check(kubeproof, tmp_path, _zoo_installed):
    """Runs `kubeproof check` on a controller of the zoo."""

    def run(*controller, only, sample="toy.yaml", options=(), script="controllers.py", wrapper=()):
        arguments = ["--keep", "-n1", f"--sample={sample}", f"--only={only}", "--patience=4"]
        command = [*wrapper, sys.executable, script, *controller]
        return kubeproof("check", *arguments, f"--report={tmp_path}", *options, "--", *command)

    return run
