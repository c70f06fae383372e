"""The real Chainsaw and KUTTL, from PATH, give the same verdicts alone, under `exec`, and when collected."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from kubeproof.cluster import start_cluster

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

COMMANDS = {
    "chainsaw": ["chainsaw", "test", "--config=chainsaw/.chainsaw.yaml", "chainsaw"],
    "kuttl": ["kubectl-kuttl", "test"],
}
VERDICTS = {
    "chainsaw": {"ready": "PASS", "steps-only": "PASS", "ready-or-not": "FAIL", "scenarios": "FAIL", "skipped": "SKIP"},
    "kuttl": {"ready": "PASS", "deleted": "PASS", "ready-or-not": "FAIL"},
}


def require(*tools):
    for program, *_ in map(COMMANDS.get, tools):
        if not shutil.which(program):
            (pytest.fail if os.environ.get("KUBEPROOF_REQUIRE_ALL") else pytest.skip)(f"{program} is not on PATH")


def verdicts_of_go(output):
    """A test with scenarios has a line for each, and fails if one does."""
    lines = re.findall(r"--- (PASS|FAIL|SKIP): (?:chainsaw|kuttl/harness)/([\w-]+)", output)
    return {name: verdict for verdict, name in sorted(lines, reverse=True)}


@pytest.mark.parametrize("tool", COMMANDS)
def test_alone(toys, tool, kubectl):
    require(tool)
    with start_cluster() as kube:
        kube.apply(toys.folder / "crd.yaml")
        env = toys.env | {"KUBECONFIG": str(kube.kubeconfig), "PATH": f"{kubectl.parent}:{toys.env['PATH']}"}
        with subprocess.Popen([sys.executable, "controllers.py", "correct"], cwd=toys.folder, env=env) as controller:
            run = subprocess.run(COMMANDS[tool], cwd=toys.folder, env=env, capture_output=True, text=True, check=False)
            controller.kill()

    assert (run.returncode, verdicts_of_go(run.stdout)) == (1, VERDICTS[tool]), run.stdout + run.stderr


@pytest.mark.parametrize("tool", COMMANDS)
def test_under_exec(toys, tool):
    require(tool)
    output = toys.kubeproof("exec", "--", *COMMANDS[tool], status=1)

    assert verdicts_of_go(output) == VERDICTS[tool], output
    assert (toys.processes(), toys.data()) == ([], [])


@pytest.mark.parametrize("tool", COMMANDS)
def test_collected(toys, tool):
    require(tool)
    output = toys.run(f"--kube-collect={tool}", tool, "-v", status=1)

    verdicts = dict(re.findall(r"^\S+::(\S+) (PASS|FAIL|SKIP)", output, re.MULTILINE))
    assert verdicts == VERDICTS[tool] | ({"excluded": "SKIP"} if tool == "chainsaw" else {}), output
    assert re.search(r"- Controller log -+\n(the controller is correct\n)?reconciling", output)
    assert tool == "kuttl" or re.search(r"- Warning events -+\nToy chainsaw-\S+/top: Wobbling", output)
    assert not (toys.folder / "kubeconfig").exists()
    assert (toys.processes(), toys.data()) == ([], [])


def test_a_skipped_test_does_not_satisfy_the_gate(toys):
    require("chainsaw", "kuttl")
    run = ["run", "--suite=.", "--implementation=implementation.toml", "--", "--kube-collect=chainsaw,kuttl"]

    run.append("-k=deleted or skipped or (ready and chainsaw-test and not -or-)")

    assert "3 selected" in (output := toys.kubeproof(*run, status=1))
    assert "2 passed, 1 skipped" in output
    shutil.rmtree(toys.folder / "chainsaw" / "several")
    assert "2 passed" in toys.kubeproof(*run, "-n1")


def test_a_collected_test_runs_under_faults(toys):
    require("chainsaw")
    toys.env["TOY_CONTROLLER"] = "never-retries"
    test = "chainsaw/ready/chainsaw-test.yaml::ready"

    output = toys.run(test, "--kube-collect=chainsaw", "--kube-faults", "--kube-patience=4", status=1)

    assert "With the create of ConfigMap answered with 429: The test failed: Chainsaw failed it" in output
    assert f"Replay: pytest {test} --kube-fault=429:create:ConfigMap:1" in output
