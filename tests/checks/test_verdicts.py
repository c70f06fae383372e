"""Faulty controllers that could slip through, and correct ones that could be blamed."""

import subprocess

import pytest

pytestmark = pytest.mark.slow


def test_a_crash_among_faults_that_each_pass_alone_is_a_finding(check):
    result = check("crashes_when_busy", only="api-errors")

    assert result.returncode == 1, result.stdout
    assert "With 3 faults (500, 429, 403) at once" in result.stdout
    assert "too many retries" in result.stdout


def test_one_bad_clean_run_leaves_the_check_unjudged(check):
    result = check("fails_once", only="restart")

    assert result.returncode == 2, result.stdout
    assert 'status.conditions[type=Ready].status of Toy is "True" in one and "False" in the other' in result.stdout


def test_an_edit_that_cannot_be_undone_is_judged(check):
    result = check("converges_on_tanks", "faulty", only="converges", sample="tank.yaml")

    assert result.returncode == 1, result.stdout
    assert "is at generation 2, and its observedGeneration stays at 1" in result.stdout


def test_a_dependency_is_put_back_between_checks(check):
    result = check("cordons", only="recreate,restart", sample="toy-and-node.yaml")

    assert result.returncode == 0, result.stdout
    assert "2 checks passed" in result.stdout


def test_many_children_that_are_left_behind_are_removed(check, kubeproof, kubectl):
    result = check("leaks", "dozen", only="cleanup")

    assert "is left behind" in result.stdout
    listing = [kubectl, f"--kubeconfig={kubeproof('up').stdout.strip()}", "get", "clusterroles", "-lleaked=dozen"]
    assert subprocess.check_output([*listing, "-oname"], text=True) == ""


def test_a_kill_leaves_the_controllers_own_locks_alone(check):
    result = check("locks", only="crash-after-write")

    assert result.returncode == 0, result.stdout
    assert "1 check passed" in result.stdout


def test_a_controller_that_is_refused_gets_its_requests_and_its_log_shown(check, tmp_path):
    options = ["--install=no-namespaces.yaml", "--service-account=default/zoo"]

    result = check("lists_namespaces", only="converges", options=options)

    assert result.returncode == 1, result.stdout
    for text in (result.stdout, (tmp_path / "report.json").read_text()):
        assert "list Namespace * -> 403: namespaces is forbidden" in text
        assert "listing the namespaces" in text


def test_a_write_that_is_always_refused_fails_converges(check):
    result = check("uses_removed_api", only="converges")

    assert result.returncode == 1, result.stdout
    assert "the cluster does not serve poddisruptionbudgets in policy/v1beta1" in result.stdout
    assert "Children learned for Toy top: 1 ConfigMap." in result.stdout


def test_a_kind_that_discovery_lacks_fails_converges(check):
    result = check("misses_a_kind", only="converges")

    assert result.returncode == 1, result.stdout
    assert "the cluster serves no Route. Install its CRD." in result.stdout


def test_a_custom_kind_called_lease_is_a_child_and_an_unused_pattern_is_pointed_out(check):
    result = check("leaks_custom_leases", only="cleanup", options=["--ignore=status.phaze"])

    assert result.returncode == 1, result.stdout
    assert "/rent is left behind" in result.stdout
    assert "note: --ignore=status.phaze matched no field." in result.stdout


def test_a_clash_under_any_names_is_told_once(check):
    result = check("shares", only="same-name,ambiguous-names")

    assert result.stdout.count("FAILED") == 1, result.stdout
    assert "With two objects in two namespaces, whatever their names" in result.stdout
    assert "join alike" not in result.stdout
