"""`failover` convicts each fault of leader election, and clears the ways to do it right."""

import json
import sys
from pathlib import Path

import pytest

from kubeproof.cluster._internal import reserved_port

pytestmark = pytest.mark.slow

ZOO = Path(__file__).with_name("zoo")
FINDINGS = {
    "drops-events": "For an object that was created while there was no leader: ",
    "drops-begun": "With the leader killed during creation: ",
    "drops-deletions": "With the leader killed during deletion: ",
    "never-steps-down": "Both replicas act: the former leader, which has lost Lease default/",
    "ignores-expiry": "The second replica does not take over: Lease default/",
    "annotation standby-acts": "Both replicas act: the second replica, which does not hold ConfigMap default/",
}


@pytest.fixture
def failover(kubeproof, tmp_path, _zoo_installed):
    def run(style, *, in_pods=False, script="replicas.py", env=""):
        command = f"command = {json.dumps([sys.executable, str(ZOO / script), *style.split()])}"
        if in_pods:
            command = f'install = ["{ZOO}/replicas-deployment.yaml"]\n[deployments.zoo-replicas]\n{command}'
            env = 'KUBECONFIG = "${KUBECONFIG}"'  # the zoo's client has no in-cluster configuration
        (file := tmp_path / "implementation.toml").write_text(f'name = "zoo"\nversion = "1"\n{command}\n[env]\n{env}')
        options = ["--keep", "--sample=toy.yaml", "--only=failover", "--patience=4", f"--report={tmp_path}"]
        return kubeproof("check", *options, f"--implementation={file}")

    return run


def test_the_fault_is_caught(failover):
    result = failover("standby-acts")

    assert result.returncode == 1, result.stdout + result.stderr
    assert "With two replicas: Both replicas act: the second replica, which does not hold Lease" in result.stdout
    assert "Replay: kubeproof check --only=failover " in result.stdout


def test_its_correct_twin_is_cleared(failover):
    result = failover("")

    assert result.returncode == 0, result.stdout + result.stderr
    assert "1 check passed" in result.stdout
    assert "not tried" not in result.stdout


@pytest.mark.parametrize("style", FINDINGS)
def test_each_other_fault_is_found(failover, style):
    result = failover(style)

    assert result.returncode == 1, result.stdout + result.stderr
    assert FINDINGS[style] in result.stdout


@pytest.mark.parametrize(("style", "in_pods"), [("annotation stays-up", False), ("for-life", True)])
def test_other_ways_to_elect_a_leader_pass(failover, style, in_pods):
    result = failover(style, in_pods=in_pods)

    assert result.returncode == 0, result.stdout + result.stderr
    assert "1 check passed" in result.stdout


def test_it_does_not_apply_without_an_election(failover):
    result = failover("converges correct", script="controllers.py")

    assert "the controller elects no leader" in result.stdout
    assert "1 not applicable" in result.stdout


def test_a_host_name_as_identity_raises_no_alarm_on_one_machine(failover):
    result = failover("host-name")

    assert "both replicas have the same identity" in result.stdout
    assert "1 not applicable" in result.stdout


def test_a_fixed_port_raises_no_alarm_on_one_machine(failover):
    with reserved_port() as port:
        result = failover("fixed-port", env=f'ZOO_PORT = "{port}"')

    assert "both listen on the same port" in result.stdout
    assert "1 not applicable" in result.stdout
