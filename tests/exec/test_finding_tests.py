"""Which tests of Chainsaw and KUTTL are found, and what their output is taken to say. Neither program is needed."""

import pytest

from kubeproof.conformance._test_tools import TOOLS, verdict_of

TEST = "apiVersion: chainsaw.kyverno.io/v1alpha1\nkind: Test\nmetadata: {name: ready}"


def find(tool, root, files, folder):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return TOOLS[tool].find_tests(root / folder, root)


def test_each_test_is_one_item_with_its_requirements(toys, pytester):
    items, _ = pytester.inline_genitems(toys.folder, "--kube-collect=chainsaw,kuttl")
    marked = {item.nodeid: [mark.args for mark in item.iter_markers("kube_requirement")] for item in items}

    assert marked == {
        "chainsaw/ready/chainsaw-test.yaml::ready": [("TOY-1",)],
        "chainsaw/several/chainsaw-test.yaml::skipped": [("TOY-1", "TOY-2")],
        "chainsaw/several/chainsaw-test.yaml::ready-or-not": [],
        "chainsaw/several/chainsaw-test.yaml::excluded": [],
        "chainsaw/several/chainsaw-test.yaml::scenarios": [],
        "chainsaw/steps_only/01-assert.yaml::steps-only": [],
        "kuttl/deleted/00-assert.yaml::deleted": [("TOY-2",)],
        "kuttl/ready/00-assert.yaml::ready": [],
        "kuttl/ready-or-not/00-assert.yaml::ready-or-not": [],
    }


@pytest.mark.parametrize(
    ("spec", "is_left_out"),
    [
        ("{includeTestRegex: chainsaw/rea}", False),
        ("{includeTestRegex: chainsaw/other}", True),
        ("{discovery: {includeTestRegex: 'chainsaw/(other|ready)'}}", False),
        ("{discovery: {includeTestRegex: 'chainsaw/other|chainsaw/^r[^/]+$'}}", False),
        ("{discovery: {includeTestRegex: chainsaw/^ready$, fullName: true}}", True),
    ],
)
def test_the_projects_own_selection_is_kept(tmp_path, spec, is_left_out):
    [test] = find("chainsaw", tmp_path, {".chainsaw.yaml": f"spec: {spec}", "a/chainsaw-test.yml": TEST}, "a")
    assert test.is_left_out == is_left_out


@pytest.mark.parametrize(
    ("spec", "may_be_left_out"),
    [
        ("{excludeTestRegex: chainsaw/rea}", True),
        ("{excludeTestRegex: chainsaw/other}", False),
        ("{includeTestRegex: chainsaw/rea}", False),
    ],
)
def test_only_a_filter_that_matches_excuses_a_test_that_never_ran(tmp_path, spec, may_be_left_out):
    [test] = find("chainsaw", tmp_path, {".chainsaw.yaml": f"spec: {spec}", "a/chainsaw-test.yml": TEST}, "a")
    assert test.may_be_left_out == may_be_left_out


def test_a_configured_file_name_is_used_and_a_broken_file_is_still_a_test(tmp_path):
    files = {"e2e/.chainsaw.yaml": "spec: {testFile: case, parallel: 1}", "e2e/a/case.yaml": "{"}
    [test] = find("chainsaw", tmp_path, files, "e2e/a")
    assert (test.name, test.cwd, test.runs_alone) == ("a", tmp_path / "e2e", True)


@pytest.mark.parametrize("tool", TOOLS)
def test_numbered_manifests_are_no_test(tmp_path, tool):
    assert find(tool, tmp_path, {"deploy/01-crd.yaml": ""}, "deploy") == []


@pytest.mark.parametrize(("listed", "cwd"), [("[cases]", "e2e"), ("[./e2e/cases/]", "."), ("[other]", None)])
def test_kuttl_runs_where_its_test_dirs_lead_to_the_test(tmp_path, listed, cwd):
    files = {"e2e/kuttl-test.yaml": f"kind: TestSuite\ntestDirs: {listed}", "e2e/cases/a/00-assert.yaml": ""}
    assert [test.cwd for test in find("kuttl", tmp_path, files, "e2e/cases/a")] == ([tmp_path / cwd] if cwd else [])


def test_kuttl_cannot_overwrite_the_projects_kubeconfig(tmp_path):
    for name in ("project/kubeconfig", "beside"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)

    cwd = TOOLS["kuttl"].prepare_cwd(tmp_path / "project", tmp_path / "scratch")
    (cwd / "kubeconfig").write_text("credentials")

    assert (cwd / ".." / "beside").read_text() == "beside"
    assert (tmp_path / "project/kubeconfig").read_text() == "project/kubeconfig"


@pytest.mark.parametrize(
    ("status", "results", "verdict"),
    [
        (0, "PASS", "passed"),
        (1, "PASS", "failed"),
        (0, "PASS SKIP", "skipped"),
        (0, "", "never ran"),
        (1, "", "failed"),
    ],
)
def test_only_a_test_that_ran_and_passed_is_a_pass(status, results, verdict):
    lines = ["--- PASS: chainsaw (0.00s)", *(f"    --- {it}: chainsaw/a[b] (0.10s)" for it in results.split())]
    assert verdict_of(TOOLS["chainsaw"], status, "\n".join(lines)) == verdict
