"""The suites, run on upstream's own CRDs."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from kubeproof.conformance._implementation.file import REFERENCE

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run_suites(run_pytest, tmp_path):
    """Run tests against an implementation, and give each one's outcome and pytest's output."""

    def run(implementation, *args):
        path = tmp_path / "implementation.toml"
        # JSON's strings, booleans and lists are TOML's too.
        path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in implementation.items()))
        result = run_pytest(*args, f"--kube-implementation={path}", "-rA", "--tb=short", cwd=ROOT)
        lines = re.findall(r"^(PASSED|FAILED|ERROR|SKIPPED) (?:\S+::)?(\S+)", result.stdout, re.MULTILINE)
        return {(name, outcome) for outcome, name in lines}, result

    return run


def judge_local_queues(run_suites, crd):
    implementation = {"name": crd.stem, "version": "1", "install": [str(crd)], "already_running": True}
    return run_suites(
        implementation, "suites/test_queue.py", "-k", "repointed or may_point or invalid_cluster_queue_name"
    )


ACCEPTED = [f"test_a_queue_may_point_at_a_subdomain[{case}]" for case in ("dotted", "longest")]
REFUSED = [
    "test_a_queue_cannot_be_repointed",
    *(
        f"test_an_invalid_cluster_queue_name_is_refused[{case}]"
        for case in ("underscore", "upper-case", "two-dots", "empty", "too-long")
    ),
]


def test_queue_validation_passes_on_the_crd_with_cel(run_suites, shared):
    outcomes, result = judge_local_queues(run_suites, shared / "upstream/kueue/history/localqueues-after-cel.yaml")

    assert outcomes == {(name, "PASSED") for name in ACCEPTED + REFUSED}, result.stdout


def test_queue_validation_fails_on_the_crd_before_cel(run_suites, shared):
    outcomes, result = judge_local_queues(run_suites, shared / "upstream/kueue/history/localqueues-before-cel.yaml")

    assert outcomes == {(name, "PASSED") for name in ACCEPTED} | {(name, "FAILED") for name in REFUSED}, result.stdout


@pytest.mark.slow
def test_the_suites_and_examples_pass_but_for_the_gap_in_upstreams_rule(run_suites, shared):
    reference = tomllib.loads(REFERENCE.read_text())
    own = [REFERENCE.parent / path for path in reference["install"] if not path.endswith("crds")]
    crds = sorted((shared / "upstream").glob("*/*.yaml"))
    implementation = reference | {"install": [str(path) for path in crds + own]}

    outcomes, result = run_suites(implementation, "suites", "tests/suites/test_upstream_examples.py")

    # QUEUE-4 is stricter than upstream's CRD, so its failure also shows whose CRDs these are.
    assert {(name, outcome) for name, outcome in outcomes if outcome != "PASSED"} == {
        ("test_the_cluster_queue_cannot_be_removed[alone]", "FAILED"),
        ("test_the_cluster_queue_cannot_be_removed[with-the-spec]", "FAILED"),
        ("test_the_cluster_queue_cannot_be_added_later", "FAILED"),
    }, result.stdout
    assert ("test_a_sample_gets_an_admitted_workload[sample-jobset.yaml]", "PASSED") in outcomes
