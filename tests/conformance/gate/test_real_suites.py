"""The command on real clusters: a team's own suite, and kubeproof's from another project's folder."""

import json
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def kubeproof_run(*arguments, cwd):
    command = [sys.executable, "-m", "kubeproof.conformance", "run", *arguments]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    print(result.stdout, result.stderr)
    return result.returncode, json.loads((cwd / "report/report.json").read_text())


def test_the_team_suite_holds_and_catches_a_regression(tmp_path, pytestconfig):
    folder = shutil.copytree(pytestconfig.rootpath / "examples/team-suite", tmp_path / "team")
    arguments = ("--suite=.", "--implementation=implementation.toml")
    status, report = kubeproof_run(*arguments, cwd=folder)
    assert (status, report["summary"]["result"]) == (0, "success")
    assert [cluster["kind"] for cluster in report["runs"][0]["clusters"]] == ["embedded"]

    controller = folder / "notice_controller.py"
    controller.write_text(controller.read_text().replace(', "ownerReferences": [owner]', ""))
    status, report = kubeproof_run(*arguments, cwd=folder)
    assert status == 1
    assert [name for name, entry in report["requirements"].items() if entry["result"] != "passed"] == ["NOTICE-3"]


def test_the_bundled_suite_runs_from_any_folder_and_ignores_its_settings(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option\n")
    (tmp_path / "conftest.py").write_text("1 / 0")
    status, report = kubeproof_run("--feature=QUEUE", "--", "-k", "test_queue.py", cwd=tmp_path)
    assert status == 0
    assert report["summary"]["matrix"]["QUEUE"]["core"]["result"] == "success"
    assert report["summary"]["matrix"]["SLICE"]["core"]["result"] == "partial"
