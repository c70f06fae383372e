"""The checks of edits, dependencies and drift catch their faulty controllers, and clear the correct twins."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SAMPLES = {
    "mirrors": "mirrored.yaml",
    "rebuilds_a_child": "toy.yaml",
    **dict.fromkeys(("foreign-finalizer", "changes-undone", "uncordons_last"), "toy-and-node.yaml"),
    **dict.fromkeys(("ignores_the_node", "gives_up_when_forbidden"), "toy-and-node.yaml"),
}
FINDINGS = {
    "spec-edit": 'set to {"labels":{"kubeproof":"kubeproof"}}: Once that is undone: ConfigMap ',
    "schema-values": "For an object with spec.size set to 0: The controller panics, and recovers.",
    "rollback": 'After going back from spec.image set to "apple:2"',
    "dependency-late": "With ConfigMap colours created after the Crate: Secret",
    "dependency-deleted": "With ConfigMap colours deleted before the Crate",
    "foreign-finalizer": "After it has undone that, spec.unschedulable of Node zoo has true again.",
    "time-travel": "Restarted on the view of the deletion of an earlier object of that name",
    "missed-state": "Without seeing spec.size set to 2, before spec.size set to 3",
    "child-deleted": "After someone deleted a child: ConfigMap ",
    "child-edited": "spec.replicas is not restored",
    "dependency-changed": 'data.colour is "red"; in a fresh object it is "redx"',
    "name-taken": "is overwritten, in data.",
    "changes-undone": "After the deletion spec.unschedulable of Node zoo has true.",
}
# By controller, with the check that finds it.
OTHER_STYLES = {
    "mirrors": ("spec-edit", "exists; a fresh object has no such object"),
    "stays_failed": ("rollback", 'status.phase is "Failed"; in a clean run it is "Ready"'),
    "defaults_from_the_palette": ("dependency-late", "With ConfigMap colours created after the Crate"),
    "writes_a_receipt": ("dependency-deleted", "With the whole namespace deleted"),
    "trusts_the_cached_child": ("time-travel", "the held events of all kinds but Crate are delivered"),
    "claims_twice": ("time-travel", " PersistentVolumeClaim, where 1 should be."),
    "ignores_the_node": ("child-edited", "Node zoo: spec.unschedulable is not restored."),
    "gives_up_when_forbidden": ("api-errors", "With the patch of Node answered with 403, during creation"),
    "resizes": ("crash-after-write", "a kill right after the delete of StatefulSet, during an edit (spec.size set"),
}
WITHOUT_TWIN = {
    "exits_without_palette": ("schema-values", "For an object with spec.palette removed: The controller"),
    "blocks_on_gloss": ("schema-values", 'spec.finish set to "gloss": The controller stops serving others'),
    "adopts_a_fixed_name": ("name-taken", "ConfigMap default/the-crate is overwritten"),
    "rebuilds_a_child": ("foreign-finalizer", "after it has cleaned up"),
    "uncordons_last": ("crash-after-write", "After the deletion spec.unschedulable of Node zoo has true."),
}


@pytest.fixture
def run(check):
    def run(name, *arguments, **options):
        return check(name, *arguments, sample=SAMPLES.get(name, "crate.yaml"), script="lifecycle.py", **options)

    return run


def assert_passed(result, count=1):
    assert result.returncode == 0, result.stdout + result.stderr
    assert f". {count} check{'s' * (count > 1)} passed" in result.stdout, result.stdout


def assert_found(result, text):
    assert result.returncode == 1, result.stdout + result.stderr
    assert text in result.stdout, result.stdout


@pytest.mark.parametrize("name", FINDINGS)
def test_the_fault_is_caught(run, name):
    result = run(name, "faulty", only=name)

    assert_found(result, FINDINGS[name])
    assert f"Replay: kubeproof check --only={name} " in result.stdout


@pytest.mark.parametrize("name", FINDINGS)
def test_its_correct_twin_is_cleared(run, name):
    assert_passed(run(name, "correct", only=name))


@pytest.mark.parametrize("name", OTHER_STYLES | WITHOUT_TWIN)
def test_a_fault_in_another_style_is_found(run, name):
    check, finding = (OTHER_STYLES | WITHOUT_TWIN)[name]

    assert_found(run(name, "faulty", only=check), finding)


@pytest.mark.parametrize("name", OTHER_STYLES)
def test_a_twin_in_another_style_passes(run, name):
    assert_passed(run(name, "correct", only=OTHER_STYLES[name][0]))


def test_history_and_a_declined_edit_raise_no_alarm(run):
    result = run("keeps_history", only="spec-edit,missed-state")

    assert_passed(result, 2)
    assert "Fields that had no effect on what the API shows: spec.palette, spec.packing.labels." in result.stdout


def test_a_dependency_that_the_controller_generates_is_not_tried_late(run):
    result = run("generates_its_palette", only="dependency-late")

    assert result.returncode == 0, result.stdout + result.stderr
    assert "ConfigMap colours was not tried" in result.stdout
    assert "1 not applicable" in result.stdout


def test_a_declined_change_of_a_dependency_is_no_pass(run):
    result = run("declines_a_new_palette", only="dependency-changed")

    assert result.returncode == 0, result.stdout + result.stderr
    assert "1 not applicable" in result.stdout


def test_a_misspelt_edit_is_not_judged(run):
    result = run("spec-edit", "correct", only="spec-edit,missed-state", options=["--edit=spec.sise=2"])

    assert result.returncode == 2, result.stdout + result.stderr
    assert result.stdout.count('unknown field "spec.sise"') >= 2, result.stdout


def test_a_resync_that_is_slower_than_the_first_watch_is_waited_for(run):
    assert_found(run("resyncs", only="quiet-at-rest", options=["--patience=9"]), "it made the patch of ConfigMap")


def test_backing_off_from_an_application_is_told_from_a_resync(run):
    retrying, resyncing = (
        run("dials_its_application", style, only="quiet-at-rest", options=["--patience=9"])
        for style in ("correct", "faulty")
    )

    assert "keeps trying to reach an application" in retrying.stdout
    assert_found(resyncing, "it made the patch of ConfigMap")


def test_replicas_are_left_alone_if_scaling_needs_the_application(run):
    result = run("scales_through_its_application", only="child-edited")

    assert_passed(result)
    assert "Replicas were left alone" in result.stdout


@pytest.mark.parametrize("name", ["api-errors", "watch-expiry"])
def test_a_fault_is_not_blamed_for_what_an_edit_does_without_it(run, tmp_path, name):
    (edited := tmp_path / "edited").touch()

    result = run("agrees_by_chance", edited, only=name, options=["--edit=spec.size=2"])

    assert_passed(result)
    assert "Not judged during an edit (spec.size set to 2), as its clean runs ended differently" in result.stdout


def test_one_namespace_and_a_singleton_are_recognised(run):
    result = run("serves_one_namespace", only="same-name,long-names,recreate,spec-edit", options=["--budget=2"])

    assert_passed(result, 3)
    assert "Judged in the one namespace default." in result.stdout
    assert "Judged as a singleton" in result.stdout


def test_a_saved_test_fails_until_the_bug_is_fixed(run, tmp_path):
    run("schema-values", "faulty", only="schema-values", options=[f"--save-tests={tmp_path / 'saved'}"])
    saved = tmp_path / "saved" / "test_schema_values.py"
    pytest_run = partial(subprocess.run, [sys.executable, "-m", "pytest", saved], cwd=tmp_path, check=False)
    saved.write_text(saved.read_text().replace("'--',", "'--install=crds.yaml', '--',"))

    assert "'--edit=spec.size=0'" in saved.read_text()
    assert pytest_run().returncode == 1
    saved.write_text(saved.read_text().replace("'faulty'", "'correct'"))
    assert pytest_run().returncode == 0


def test_advice_decides_the_exit_status_only_when_asked_for(kubeproof, run_pytest, tmp_path):
    implementation = tmp_path / "implementation.toml"
    zoo = Path(__file__).with_name("zoo")
    command = [sys.executable, str(zoo / "lifecycle.py"), "child-deleted", "faulty"]
    table = {"name": "zoo", "version": "0", "install": [str(zoo / "crds.yaml")], "command": command}
    implementation.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items()))
    arguments = ["--pyargs", "kubeproof.conformance.checks", "-k", "child-deleted", "--kube-patience=4"]
    arguments += [f"--kube-implementation={implementation}", f"--kube-sample={zoo / 'crate.yaml'}"]

    lenient, strict = run_pytest(*arguments, "-rs"), run_pytest(*arguments, "--kube-strict")

    assert (lenient.returncode, strict.returncode) == (0, 1), lenient.stdout + strict.stdout
    assert "advice: After someone deleted a child" in lenient.stdout
