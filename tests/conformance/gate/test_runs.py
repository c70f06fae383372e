"""What a run records, and what it selects."""

import argparse
import base64
import json
import os
import subprocess
import sys

import jsonschema
import pytest

from kubeproof.conformance._report.folder import NAMES
from kubeproof.conformance._report.reader import SCHEMA
from kubeproof.conformance._report.shard import Shard
from tests.conformance.gate.tiny_suite import HEADER, LAST, LAST_ID, REQUIREMENTS

MIXED = """
    @check("A-2")
    @pytest.mark.xdist_group("together")
    def test_fails(): assert 1 == 2, "one is not two"
    @check("B-1")
    def test_skips(): pytest.skip("later")
"""


def results(report):
    tests = {test: (entry["outcome"], entry.get("message")) for test, entry in report["tests"].items()}
    requirements = {name: entry["result"] for name, entry in report["requirements"].items()}
    return report["suite"], report["summary"], requirements, tests


def test_shards_and_workers_give_the_results_of_one_whole_run(tiny):
    tiny.last(MIXED)
    tiny.pytest("suite", "-p", "xdist", report="whole")
    tiny.pytest("suite", "-p", "xdist", "-n2", "--dist=loadgroup", report="parallel")
    tiny.pytest("suite", "-p", "xdist", "--kube-shard=1/2", report="first")
    tiny.pytest("-p", "xdist", "--kube-shard=2/2", "--rootdir=suite", "--import-mode=importlib", report="second")
    assert tiny.gate("first", "second/report.json", "--report=merged") == 1
    assert results(tiny.report("merged")) == results(tiny.report("whole")) == results(tiny.report("parallel"))
    assert [list(tiny.outcomes(shard).values()).count("not_run") for shard in ("first", "second")] == [3, 3]
    assert "one is not two" in tiny.report("merged")["requirements"]["A-2"]["failure"]


def test_output_that_nobody_reads_does_not_turn_into_a_failed_verdict(tiny):
    assert tiny.run() == 0
    reader, writer = os.pipe()
    os.close(reader)

    command = [sys.executable, "-m", "kubeproof.conformance", "gate", "out"]
    result = subprocess.run(command, cwd=tiny.root, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writer)

    assert (result.returncode, result.stderr) == (2, "kubeproof: interrupted\n")


def test_a_shard_is_judged_on_its_share_and_gives_no_verdict(tiny):
    assert tiny.run("--shard=1/2", "--report=first") == 0
    assert "No verdict yet" in tiny.output
    assert tiny.gate("first") == 1
    assert tiny.run("--shard=2/2", "--report=second") == 0
    assert tiny.gate("first", "second") == 0
    assert tiny.run("--shard=1/2", pytest_options=["--ignore=suite/deep"]) == 1


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "1/0", "a/b"])
def test_a_shard_is_one_of_so_many(text):
    with pytest.raises(argparse.ArgumentTypeError, match="not I/N"):
        Shard.parse(text)


def test_a_suite_is_found_by_its_package_name(tiny):
    tiny.write("suite/__init__.py", "")
    tiny.pytester.syspathinsert()
    tiny.pytest("--pyargs", "suite")
    assert tiny.gate() == 0
    assert LAST_ID in tiny.outcomes()


def test_the_terminal_ends_with_the_matrix_and_every_file_is_written(tiny):
    result = tiny.pytest("suite")
    assert [" ".join(line.split()) for line in result.outlines[-6:]] == [
        "feature core extended stricter",
        "A success 1/1 success 1/1 -",
        "B success 1/1 - -",
        "",
        f"Report: {tiny.root / 'out/report.html'}",
        "Conformance holds. 3 requirements passed.",
    ]
    assert sorted(path.name for path in (tiny.root / "out").iterdir()) == sorted(NAMES)
    jsonschema.validate(tiny.report(), json.loads(SCHEMA.read_text()))


def test_unclaimed_features_are_left_out_and_listed(tiny):
    tiny.implement('features = ["A"]')
    tiny.last("@check('B-1')\ndef test_unclaimed(): 1 / 0\n@check('A-1', 'B-1')\ndef test_both(): pass")
    tiny.pytest("suite", report=None).assert_outcomes(passed=4, deselected=2)
    assert tiny.run() == 0
    assert "Not claimed: B" in tiny.output
    assert tiny.report()["requirements"]["B-1"]["result"] == "unclaimed"


def test_a_missing_capability_must_be_named(tiny):
    tiny.last("@pytest.mark.kube_needs('restart')" + LAST)
    assert tiny.run() == 1
    assert tiny.report()["tests"][LAST_ID]["missing"] == ["restart"]
    assert tiny.gate("out", "--allow-unsupported=restart") == 0


def test_a_pass_on_a_rerun_is_flaky(tiny):
    tiny.last("""
        tries = []
        @check("A-1")
        def test_last():
            tries.append(1)
            assert len(tries) == 2, "first try"
        @check("B-1")
        def test_never(): assert False
    """)
    tiny.pytest("suite", "-p", "rerunfailures", "--reruns=1")
    entry = tiny.report()["tests"][LAST_ID]
    assert (entry["outcome"], entry["flaky"]) == ("passed", True)
    assert "first try" in entry["message"]
    assert "A-1 is flaky" in tiny.output
    assert tiny.report()["requirements"]["B-1"]["result"] == "failed"


def test_markers_that_a_conftest_adds_are_catalogued(tiny):
    tiny.last("def test_last(): pass")
    tiny.write(
        "suite/conftest.py",
        HEADER + "def pytest_collection_modifyitems(items):\n    for item in items: item.add_marker(check('B-1'))",
    )
    tiny.pytest("suite/test_first.py")
    assert LAST_ID in tiny.report()["requirements"]["B-1"]["tests"]


def test_a_failure_keeps_its_evidence_and_no_secret(tiny):
    secret = "correct-horse-battery"
    tiny.write("secret.txt", secret)
    tiny.write(
        "suite/conftest.py",
        """
        import pytest
        def pytest_addoption(parser): parser.addoption("--api-token")
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport():
            report = yield
            report.sections.append(("Controller log", "starting with " + open("secret.txt").read()))
            return report
        """,
    )
    tiny.last("""
        import base64
        from kubeproof._formats.redaction import remember_secret
        @check("A-1")
        def test_last():
            secret = open("secret.txt").read()
            remember_secret(secret)
            unremembered = secret[::-1]
            print(unremembered)
            error = AssertionError(f"found {secret} and {base64.b64encode(secret.encode())}")
            error.timeline = [(0.0, "first seen"), (0.5, f"data -> {secret}")]
            raise error
    """)
    # In a worker, so that the process which writes the report has never heard of the secret.
    tiny.pytest("suite", "-p", "xdist", "-n1", "--showlocals", "--api-token", "s3cr3t-t0k3n")
    entry = tiny.report()["tests"][LAST_ID]
    assert entry["timeline"][1] == {"seconds": 0.5, "text": "data -> <redacted>"}
    assert entry["sections"]["Controller log"] == "starting with <redacted>"
    everything = "".join(path.read_text() for path in (tiny.root / "out").iterdir())
    for leak in (secret, secret[::-1], base64.b64encode(secret.encode()).decode(), "s3cr3t-t0k3n"):
        assert leak not in everything


@pytest.mark.parametrize(
    ("marker", "claims", "message"),
    [
        (
            "check('A-11')",
            "",
            "checks A-11, which the kube-requirements.toml of tiny does not declare. Did you mean A-1",
        ),
        ("check()", "", 'write the marker as kube_requirement("ID", ...)'),
        ("check('A-1')", "features = ['a']", "features names a, which the suite tiny does not have. Did you mean A?"),
        ("check('A-1')", "known_failures = { B1 = 'x' }", "known_failures names B1, which"),
        ("check('A-1')", "feature = ['A']", "Did you mean features?"),
    ],
)
def test_a_wrong_name_is_a_usage_error(tiny, marker, claims, message):
    tiny.last(f"@{marker}\ndef test_last(): pass")
    tiny.implement(claims)
    assert tiny.pytest("suite", report=None).ret == pytest.ExitCode.USAGE_ERROR
    assert message in tiny.output


def test_an_undeclared_id_is_found_in_a_file_that_the_run_leaves_out(tiny):
    tiny.last("@check('A-11')\ndef test_last(): pass")
    assert tiny.run(pytest_options=["--ignore=suite/deep"]) == 2
    assert "Did you mean A-1" in tiny.output
    assert tiny.gate() == 1


def test_a_marker_needs_a_requirements_file_only_for_a_report(tiny):
    tiny.write("loose/test_loose.py", HEADER + LAST)
    tiny.pytest("loose", report=None).assert_outcomes(passed=1)
    assert tiny.pytest("loose").ret == pytest.ExitCode.USAGE_ERROR
    assert "a report needs a suite" in tiny.output
    assert tiny.pytest("loose", "suite").ret == pytest.ExitCode.USAGE_ERROR
    assert "checks A-1, but no kube-requirements.toml" in tiny.output


def test_a_report_is_of_one_suite(tiny):
    tiny.write("other/kube-requirements.toml", REQUIREMENTS)
    assert tiny.pytest().ret == pytest.ExitCode.USAGE_ERROR
    assert "a report is of one suite" in tiny.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--suite=."], "is not a suite"),
        (["--feature=AA"], "has no feature AA. Did you mean A?"),
        (["--report=pytest.ini"], "cannot write the report to pytest.ini"),
        (["--baseline=out"], "would replace its baseline"),
    ],
)
def test_bad_input_stops_the_command_before_any_test(tiny, arguments, message):
    assert tiny.run(*arguments) == 2
    assert message in tiny.output
    assert "passed" not in tiny.output


def test_a_run_that_is_refused_leaves_no_earlier_report(tiny):
    tiny.write("out/report.json", "{}")
    assert tiny.run("--baseline=absent") == 2
    assert not (tiny.root / "out/report.json").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\nkube_implementation = implementation.toml"),
        ("pyproject.toml", '[tool.pytest]\naddopts = ["--kube-implementation=implementation.toml"]'),
        (
            "pyproject.toml",
            '[tool.pytest]\naddopts = [\n    "-q",\n    "--kube-implementation=implementation.toml",\n]',
        ),
    ],
)
@pytest.mark.parametrize("folder", [".", "suite"])
def test_the_reference_controller_is_not_judged_in_place_of_the_projects_own(tiny, monkeypatch, name, text, folder):
    tiny.write(name, text)
    monkeypatch.chdir(folder)
    assert tiny.kubeproof("run", "--", "--collect-only") == 2
    assert f"{name} names a controller" in tiny.output


def test_an_unrelated_run_and_the_help_import_nothing_heavy(tiny):
    script = """
import sys, pytest
from kubeproof.conformance import _cli
_cli._parser()
pytest.main(["-p", "kubeproof", "test_plain.py"])
print(sorted({"jinja2", "jsonschema", "rich", "yaml", "kubeproof.conformance._report.model"} & sys.modules.keys()))
"""
    tiny.write("test_plain.py", "def test_plain(): pass")
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "1 passed" in output
    assert output.endswith("[]\n")


def test_what_a_passing_test_did_not_try_is_in_the_report(tiny):
    tiny.last("""
        from kubeproof.conformance._plugin.stash_keys import CAVEATS

        @check("A-1")
        def test_last(request): request.node.stash[CAVEATS] = ["One fault never fired."]
    """)
    tiny.pytest("suite")
    assert tiny.report()["tests"][LAST_ID]["message"] == "One fault never fired."
    assert "One fault never fired." in (tiny.root / "out/report.html").read_text()
