"""Each check catches the controller that has its fault, and clears that controller's correct twin."""

import json
import shlex
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
FINDINGS = {
    "converges": "is at generation 3, and its observedGeneration stays at 1",
    "quiet-at-rest": "it made the patch of Toy status",
    "same-name": "got no ClusterRole of its own. Its name may collide with ClusterRole zoo-",
    "ambiguous-names": "got no Secret of its own. Its name may collide with Secret default/zoo-",
    "long-names": "has 0 Service; a clean run has 1",
    "cleanup": "is left behind",
    "late-finalizer": "keeps trying to add a finalizer",
    "recreate": "For a new object of the old name: ClusterRole <generated name> is missing",
    "restart": "data.password has changed to a value that is not shown",
    "crash-after-write": "With a kill right after the create of ConfigMap, during creation",
    "api-errors": "With the delete of ClusterRole answered with 403, during deletion",
    "lost-reply": "The controller created 2 ConfigMap and deleted 0; in a clean run it creates 1",
    "watch-expiry": "never listed or watched any Toy afresh",
    "stale-view": "With the events of ConfigMap held back",
}


def sample_for(name):
    return "park.yaml" if name == "recreate" else "toy.yaml"


@pytest.mark.parametrize("name", FINDINGS)
def test_the_fault_is_caught(check, tmp_path, name):
    result = check(name, "faulty", only=name, sample=sample_for(name))

    assert result.returncode == 1, result.stdout + result.stderr
    assert FINDINGS[name] in result.stdout
    assert f"Replay: kubeproof check --only={name} " in result.stdout
    assert "--shared" not in result.stdout
    assert ("its leader-election Lease default/zoo is released" in result.stdout) is (name == "restart")
    assert "hunter2" not in result.stdout + (tmp_path / "report.json").read_text()


@pytest.mark.parametrize("name", FINDINGS)
def test_its_correct_twin_is_cleared(check, name):
    result = check(name, "correct", only=name, sample=sample_for(name))

    assert result.returncode == 0, result.stdout + result.stderr
    assert "1 check passed" in result.stdout


def test_a_finding_can_be_replayed_and_gated(check, kubeproof, tmp_path):
    first = check("dies", only="converges,same-name", options=["--simulate=none"])
    replay = shlex.split(first.stdout.partition("Replay: kubeproof ")[2].splitlines()[0])

    again = kubeproof(replay[0], "--keep", f"--report={tmp_path / 'again'}", *replay[1:])

    assert (first.returncode, again.returncode, kubeproof("gate", tmp_path).returncode) == (1, 1, 1)
    assert "--simulate=none" in replay
    assert "could not be judged: there is no clean run" in first.stdout
    assert "exited with status 1" in again.stdout
    assert "no toys allowed" in again.stdout


def test_a_deployment_named_on_the_command_line_gives_the_arguments_also_in_a_replay(kubeproof, check, tmp_path):
    manifests = (Path(__file__).with_name("zoo") / "replicas-deployment.yaml").read_text()
    (tmp_path / "zoo.yaml").write_text(f"{manifests}          command: [/zoo, cleanup, faulty]\n")
    options = [f"--install={tmp_path / 'zoo.yaml'}", "--deployment=zoo-replicas"]
    # The zoo's client has no in-cluster configuration.
    first = check(only="cleanup", options=options, wrapper=["env", "KUBECONFIG=${KUBECONFIG}"])
    replay = shlex.split(first.stdout.partition("Replay: kubeproof ")[2].splitlines()[0])

    again = kubeproof(replay[0], "--keep", f"--report={tmp_path / 'again'}", *replay[1:])

    for result in (first, again):
        assert result.returncode == 1, result.stdout + result.stderr
        assert FINDINGS["cleanup"] in result.stdout


def test_a_command_that_ends_before_any_request_is_bad_input(kubeproof, tmp_path):
    result = kubeproof(
        "check", "--keep", f"--report={tmp_path}", "--install=crds.yaml", "--sample=toy.yaml", "--", "false"
    )

    assert result.returncode == 2, result.stdout
    assert "the command made no request" in result.stdout
    assert result.stdout.count("exited with status 1") == 2  # for the first check, and in the verdict


def test_a_controller_that_never_acts_does_not_converge(check):
    result = check("idles", only="converges")

    assert result.returncode == 1
    assert "The controller never acts" in result.stdout


def test_a_run_that_never_settles_is_not_judged(check):
    result = check("never_settles", only="restart")

    assert result.returncode == 2
    assert "could not be judged: the run never settled" in result.stdout


def test_a_fault_that_never_fires_is_not_judged(check):
    result = check("stops_reporting", only="lost-reply")

    assert result.returncode == 2, result.stdout
    assert "could not be judged: a fault never fired" in result.stdout
    assert "patch of Toy status (number 2)" in result.stdout


def test_a_duplicate_that_every_run_has_is_told_from_a_replica(check):
    duplicate, replica = (check(name, only="stale-view") for name in ("trusts_events", "replicates"))

    assert (duplicate.returncode, replica.returncode) == (1, 0), duplicate.stdout + replica.stdout
    assert "it makes duplicates when it acts on an event" in duplicate.stdout


def test_a_cache_of_children_must_survive_an_expiry_too(check):
    result = check("never_relists_children", only="watch-expiry")

    assert result.returncode == 1, result.stdout
    assert "never listed or watched any ConfigMap afresh" in result.stdout


def test_a_child_may_come_back_while_its_owners_deletion_is_unseen(check):
    result = check("relists_children_first", only="watch-expiry")

    assert result.returncode == 0, result.stdout
    assert "Not confirmed" not in result.stdout


def test_a_child_may_come_back_from_a_reconcile_that_races_with_the_deletion(check):
    result = check("races_with_deletions", only="recreate")

    assert result.returncode == 0, result.stdout
    assert "Not confirmed" not in result.stdout


def test_a_declined_name_and_a_process_id_in_the_status_raise_no_alarm(check):
    result = check("declines", only="long-names,recreate", sample="sign.yaml")

    assert result.returncode == 0, result.stdout
    assert "long-names: The controller declines a name of 253 characters" in result.stdout
    assert "2 checks passed" in result.stdout


def test_a_check_that_does_not_apply_is_no_pass_and_changes_nothing(check, tmp_path):
    result = check("quiet-at-rest", "correct", only="converges,late-finalizer,watch-expiry")

    assert result.returncode == 0
    assert "1 check passed, 26 not run, 2 not applicable" in result.stdout
    assert "not_applicable" in json.dumps(json.loads((tmp_path / "report.json").read_text()))
    assert '  resources: ["configmaps"]\n  verbs: ["create", "get"]' in result.stdout


def test_a_child_that_is_shared_on_purpose_can_be_declared(check):
    undeclared = check("shares", only="cleanup")
    result = check("shares", only="same-name,cleanup", options=["--shared=ClusterRole/zoo-for-*"])

    assert "declare that with --shared=ClusterRole/zoo-for-all" in undeclared.stdout
    assert result.returncode == 0, result.stdout
    assert "same-name, cleanup: Judged with '--shared=ClusterRole/zoo-for-*' --patience=4." in result.stdout
    assert "2 checks passed" in result.stdout


def test_what_kubernetes_adds_and_what_names_the_process_raise_no_alarm(check):
    result = check("tenants", only="cleanup,crash-after-write", sample="park.yaml")

    assert result.returncode == 0, result.stdout
    assert "2 checks passed" in result.stdout


def test_a_child_that_every_clean_deletion_creates_again_need_not_be_created_again(check):
    result = check("finishes-late", only="same-name")

    assert result.returncode == 0, result.stdout
    assert "1 check passed" in result.stdout


def test_each_sample_is_checked(check):
    result = check("same-name", "faulty", only="same-name", sample="park.yaml", options=["--sample=toy.yaml"])

    assert result.returncode == 1, result.stdout
    assert "Replay: kubeproof check --only=same-name --sample=toy.yaml " in result.stdout


def test_the_checks_run_as_ordinary_tests_beside_the_examples_own(run_pytest):
    checks = ["--pyargs", "kubeproof.conformance.checks", "--kube-patience=6", "-k", "websites or cleanup"]

    result = run_pytest("test_websites.py", *checks, cwd=EXAMPLES / "kopf-operator")

    assert "5 passed" in result.stdout, result.stdout + result.stderr
    assert result.returncode == 0
