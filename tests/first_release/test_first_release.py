"""What users made with the first release still works. The files in this folder are frozen: never update them.

`team-suite` and `implementations` are that release's own files, and `reports` are what it wrote for `team-suite`
with `kubeproof run` and `kubeproof check`. `every-key` has each key of each format.
"""

import ast
import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

from kubeproof.conformance._cli import main
from kubeproof.conformance._implementation import load_implementation
from kubeproof.conformance._plugin.reporting.suites import CHECKS_FOLDER, suite_in
from kubeproof.conformance._report import Policy, judge, load_claims, load_suite, read_merged
from kubeproof.conformance._report.reader import SCHEMA
from kubeproof.conformance._report.writers import document

HERE = Path(__file__).parent
# Each report, and the exit status that the first release's gate gave it.
REPORTS = {"reports/team-suite": 0, "reports/check": 1, "every-key": 0}


@pytest.mark.parametrize("folder", REPORTS)
def test_a_report_gets_the_same_verdict(folder):
    assert main(["gate", str(HERE / folder)]) == REPORTS[folder]


@pytest.mark.parametrize("folder", REPORTS)
def test_a_report_is_written_again_unchanged_and_fits_the_schema(folder):
    stored = json.loads((HERE / folder / "report.json").read_text())
    assert json.loads(document.render(judge(read_merged([HERE / folder]), Policy()))) == stored
    jsonschema.validate(stored, json.loads(SCHEMA.read_text()))


def test_a_known_failure_is_still_refused_where_its_level_is_demanded():
    assert main(["gate", str(HERE / "every-key"), "--level=extended"]) == 1


def test_a_requirements_file_and_an_implementation_file_mean_what_their_report_says():
    report = read_merged([HERE / "every-key"])
    assert load_suite(HERE / "every-key") == report.suite
    assert load_claims(load_implementation(HERE / "every-key/implementation.toml"), report.suite) == report.claims


@pytest.mark.parametrize(
    "path", sorted([*HERE.glob("implementations/*"), *HERE.glob("*/implementation.toml")]), ids=lambda path: path.stem
)
def test_an_implementation_file_keeps_each_value(path):
    implementation, table = load_implementation(path), tomllib.loads(path.read_text())
    table.pop("format", None)
    assert json.loads(json.dumps({key: getattr(implementation, key) for key in table})) == table


def test_every_check_of_a_stored_report_still_exists():
    checks = suite_in(CHECKS_FOLDER)
    stored = read_merged([HERE / "reports/check"]).suite
    assert checks.name == stored.name
    assert checks.requirements.keys() >= stored.requirements.keys()


def kubeproof_in(folder, *arguments):
    command = [sys.executable, "-m", "kubeproof.conformance", *map(str, arguments)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return result.returncode, result.stdout + result.stderr


@pytest.fixture
def team_suite(tmp_path):
    return shutil.copytree(HERE / "team-suite", tmp_path / "team-suite")


@pytest.mark.slow
def test_the_team_suite_holds_against_its_stored_report_as_baseline(team_suite):
    baseline = HERE / "reports/team-suite"
    status, output = kubeproof_in(
        team_suite, "run", "--suite=.", "--implementation=implementation.toml", f"--baseline={baseline}"
    )
    assert status == 0, output
    assert read_merged([team_suite / "report"]).catalogue.digest == read_merged([baseline]).catalogue.digest


@pytest.mark.slow
def test_a_stored_check_report_is_a_baseline_for_a_new_one(team_suite):
    sample = f"--sample={HERE / 'notice.yaml'}"
    status, output = kubeproof_in(
        team_suite, "check", "--implementation=implementation.toml", sample, "--only=converges"
    )
    assert status == 0, output
    gate = ["gate", str(team_suite / "report"), f"--baseline={HERE / 'reports/check'}"]
    assert main([*gate, "--feature=converges"]) == 0
    regressions = judge(read_merged([team_suite / "report"]), Policy(baseline=read_merged([HERE / "reports/check"])))
    assert "cleanup" in {failure.requirement for failure in regressions.failures if "regressed" in failure.text}


def parameters_of(line):
    """The parameters of a line's signature, as text: those that can be given by position, and the others."""
    source = re.sub(r"<[^<>]*>", "...", line[line.index("(") :])
    arguments = ast.parse(f"def function{source}: ...").body[0].args
    positional = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + list(map(ast.unparse, arguments.defaults))
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    shape = (len(arguments.posonlyargs), bool(arguments.vararg), bool(arguments.kwarg))
    return list(zip(positional, defaults, strict=True)), {it.arg: of and ast.unparse(of) for it, of in keywords}, shape


def still_holds(old, new):
    """A signature may gain only parameters that have a default, after those that it had."""
    if "(" not in old or "(" not in new:
        return old == new
    (positional, keywords, shape), (new_positional, new_keywords, new_shape) = map(parameters_of, (old, new))
    added = [*new_positional[len(positional) :], *(new_keywords.items() - keywords.items())]
    is_kept = new_positional[: len(positional)] == positional and keywords.items() <= new_keywords.items()
    return is_kept and shape == new_shape and all(default is not None for _, default in added)


@pytest.mark.parametrize(
    ("new", "holds"),
    [
        ("f(a, *, b=1)", True),
        ("f(a, *, c=None, b=1)", True),
        ("f(a, *, b=1, c)", False),
        ("f(a, *, b=2)", False),
        ("f(c=1, a=1, *, b=1)", False),
        ("f(a)", False),
        ("f", False),
    ],
)
def test_the_comparison_of_signatures(new, holds):
    assert still_holds("f(a, *, b=1)", new) == holds


def test_every_line_of_the_public_surface_still_holds():
    """test_public_surface.py checks that today's file describes today's code."""
    today = {line.partition("(")[0]: line for line in (HERE.parent / "public_surface.txt").read_text().splitlines()}
    first = (HERE / "public_surface.txt").read_text().splitlines()
    assert [line for line in first if not still_holds(line, today.get(line.partition("(")[0], ""))] == []
