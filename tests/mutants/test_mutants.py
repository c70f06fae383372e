import pytest

from kubeproof.conformance._implementation.file import load_implementation
from kubeproof.conformance._report.requirements import load_suite
from tests.mutants.catalogue import MUTANTS, write_implementation
from tests.mutants.mutant import Mutant, Patch, StalePatch
from tests.mutants.suite_run import ROOT, SuiteRun, run_requirements


def test_every_core_requirement_has_a_mutant():
    requirements = load_suite(ROOT / "suites").requirements
    broken = {mutant.breaks for mutant in MUTANTS.values()}

    assert broken <= requirements.keys()
    assert {name for name, requirement in requirements.items() if requirement.level == "core"} <= broken
    assert len(MUTANTS) >= 25


def test_every_patch_still_applies(tmp_path):
    for name in MUTANTS:
        assert load_implementation(write_implementation(name, tmp_path / name)).name == name


@pytest.mark.parametrize(
    "patch",
    [Patch("_slice/plan.py", "no such text", ""), Patch("_slice/plan.py", "def ", ""), Patch("gone.py", "a", "b")],
    ids=["absent", "ambiguous", "no-file"],
)
def test_a_patch_that_misses_its_target_is_an_error(tmp_path, patch):
    with pytest.raises(StalePatch, match=patch.path):
        Mutant("stale", "SLICE-4", (patch,)).write(tmp_path)


@pytest.mark.parametrize(
    ("outcomes", "caught"),
    [
        (["passed", "assertion failed"], True),
        ([], False),
        (["passed"], False),
        (["skipped"], False),
        (["error in setup"], False),
        (["the controller died"], False),
        (["assertion failed", "error in teardown"], False),
    ],
)
def test_only_a_failed_assertion_catches_a_mutant(outcomes, caught):
    suite_run = SuiteRun([{"test": "test_it", "outcome": outcome} for outcome in outcomes], "")

    assert (suite_run.caught_by == "test_it") is caught


@pytest.mark.slow
def test_without_the_namespace_in_slice_names_the_same_name_suite_fails_and_says_why(tmp_path):
    implementation = write_implementation("slice-name-without-namespace", tmp_path)

    suite_run = run_requirements(implementation, ["SLICE-4"], tmp_path, "-k", "prebuilt", "--kube-timeout-scale=0.5")

    assert suite_run.caught_by == "test_prebuilt_workloads_of_one_name_keep_their_own_slices", suite_run.output
    message = "\n".join(line for line in suite_run.output.splitlines() if line.startswith("E "))
    assert 'Cannot create a Slice: slices.accelerator.gke.io "train-main-0-' in message, suite_run.output
    assert "already exists" in message


@pytest.mark.slow
def test_a_controller_that_dies_has_not_been_caught(tmp_path):
    fatal = Patch("_queues/__init__.py", "    name = cluster_queue_name(queue)\n", "    __import__('os')._exit(3)\n")

    suite_run = run_requirements(Mutant("dies", "QUEUE-5", (fatal,)).write(tmp_path), ["QUEUE-5"], tmp_path)

    assert suite_run.outcomes[0]["outcome"] == "the controller died", suite_run.output
    assert suite_run.caught_by is None
