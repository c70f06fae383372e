"""kubeproof as a user gets it: installed from a wheel or a git URL, and used far from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("packaging")]

ROOT = Path(__file__).parent.parent
FOLDERS = {"formats": "_formats"} | {
    name: name for name in ("matchers", "cluster", "controller", "conformance", "suites")
}


def run(*command, cwd):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "PYTHONPATH"))}
    result = subprocess.run(command, cwd=cwd, env=inherited, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The tracked files as they stand, committed in a repository of their own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-z", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "-m", "Copy", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, cwd=repository)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """The programs of a new environment that has the wheel and only what that asks for."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    run(folder / "bin/pip", "install", wheel, cwd=folder)
    return folder / "bin"


def contents(installed):
    [package] = installed.parent.glob("lib/*/site-packages/kubeproof")
    return {path: path.read_bytes() for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_the_wheel_has_one_top_level_name_and_every_file_that_runs(wheel, repository):
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    tracked = (name.partition("/") for name in run("git", "ls-files", *FOLDERS, cwd=repository).split())
    wanted = {f"kubeproof/{FOLDERS[folder]}/{rest}" for folder, _, rest in tracked}
    assert {name for name in shipped ^ wanted if "/controller/deploy/" not in name} == set()


def test_the_suites_run_with_only_what_the_wheel_asks_for(installed, tmp_path):
    """Only a sample: `tox -e gate` runs them all from a wheel."""
    sample = "slice_names or queue_cannot or watch_missed or 32_owners or outlast_a_restart"
    options = ("-k", sample, "--kube-report=report")
    assert " passed, " in run(installed / "pytest", "--pyargs", "kubeproof.suites", *options, cwd=tmp_path)
    assert (tmp_path / "report/report.html").is_file()


def test_a_users_tests_pass_strict_mypy_against_the_wheel(installed, tmp_path):
    shutil.copy(ROOT / "tests/matchers/typed_user_file.py", tmp_path)
    mypy = (sys.executable, "-m", "mypy", "--strict", f"--python-executable={installed / 'python'}")
    assert "Success" in run(*mypy, "typed_user_file.py", cwd=tmp_path)


def test_a_git_url_installs_the_same_files_as_the_wheel(installed, repository, tmp_path):
    from_the_wheel = contents(installed)
    run(installed / "pip", "uninstall", "--yes", "kubeproof", cwd=tmp_path)

    run(installed / "pip", "install", f"git+{repository.as_uri()}", cwd=tmp_path)

    assert contents(installed) == from_the_wheel
