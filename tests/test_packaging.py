"""kubeproof as a user installs it: from a wheel, an sdist, an archive or a git URL, or editable."""

import os
import shutil
import subprocess
import sys
import zipfile
from functools import partial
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
        if name and (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "-m", "Copy", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, cwd=repository)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """The programs of a new environment that has the wheel and only what that asks for."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    run(folder / "bin/pip", "install", "--no-compile", wheel, cwd=folder)
    return folder / "bin"


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def assert_passes_strict_mypy(programs, folder):
    shutil.copy(ROOT / "tests/matchers/typed_user_file.py", folder)
    mypy = (sys.executable, "-m", "mypy", "--strict", f"--python-executable={programs / 'python'}")
    assert "Success" in run(*mypy, "typed_user_file.py", cwd=folder)


def test_the_wheel_has_one_top_level_name_and_every_file_that_runs(wheel, repository):
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    tracked = (name.partition("/") for name in run("git", "ls-files", *FOLDERS, cwd=repository).split())
    wanted = {f"kubeproof/{FOLDERS[folder]}/{rest}" for folder, _, rest in tracked}
    wanted |= {"kubeproof/__init__.py", "kubeproof/__main__.py", "kubeproof/py.typed"}
    assert {name for name in shipped ^ wanted if "/controller/deploy/" not in name} == set()


def test_the_suites_run_with_only_what_the_wheel_asks_for(installed, tmp_path):
    """Only a sample: `tox -e gate` runs them all from a wheel."""
    sample = "slice_names or queue_cannot or watch_missed or 32_owners or outlast_a_restart"
    options = ("-k", sample, "--kube-report=report")
    assert " passed, " in run(installed / "pytest", "--pyargs", "kubeproof.suites", *options, cwd=tmp_path)
    assert (tmp_path / "report/report.html").is_file()


def test_a_users_tests_pass_strict_mypy_against_the_wheel(installed, tmp_path):
    assert_passes_strict_mypy(installed, tmp_path)


def git_url(repository, _):
    return f"git+{repository.as_uri()}"


def sdist(repository, folder):
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", folder, cwd=repository)
    return next(folder.glob("*.tar.gz"))


def zip_archive(repository, folder):
    run("git", "archive", "--prefix=kubeproof-main/", f"--output={folder / 'main.zip'}", "HEAD", cwd=repository)
    return folder / "main.zip"


@pytest.mark.parametrize("source", [git_url, sdist, zip_archive])
def test_each_source_gives_the_same_files_as_the_wheel(source, wheel, repository, tmp_path):
    options = ("--no-deps", "--no-build-isolation", f"--wheel-dir={tmp_path}")

    run(sys.executable, "-m", "pip", "wheel", *options, source(repository, tmp_path), cwd=tmp_path)

    assert contents(next(tmp_path.glob("*.whl"))) == contents(wheel)


def test_the_version_is_the_same_everywhere(installed, wheel, tmp_path):
    version = wheel.name.split("-")[1]

    assert run(installed / "python", "-m", "kubeproof", "--version", cwd=tmp_path) == f"kubeproof {version}\n"
    assert (
        run(installed / "python", "-c", "import kubeproof as k; print(k.__version__)", cwd=tmp_path).strip() == version
    )


@pytest.fixture(scope="class")
def editable(installed, repository, wheel):
    run(installed / "pip", "install", "--no-deps", "--editable", repository, cwd=repository)
    yield installed
    run(installed / "pip", "install", "--no-deps", "--force-reinstall", wheel, cwd=repository)


class TestEditable:
    def test_mypy_resolves_a_users_tests(self, editable, tmp_path):
        assert_passes_strict_mypy(editable, tmp_path)

    def test_pyright_resolves_a_users_tests(self, editable, tmp_path):
        shutil.copy(ROOT / "tests/matchers/typed_user_file.py", tmp_path)
        pyright = (sys.executable, "-m", "pyright", "--warnings", f"--pythonpath={editable / 'python'}")
        assert "0 errors" in run(*pyright, "typed_user_file.py", cwd=tmp_path)

    def test_an_edit_to_the_controller_takes_effect(self, editable, repository, request):
        main = repository / "controller/__main__.py"
        request.addfinalizer(partial(main.write_text, main.read_text()))
        main.write_text("raise SystemExit('the edit took effect')")

        with pytest.raises(AssertionError, match="the edit took effect"):
            run(editable / "pytest", "suites/test_queue.py", "-x", cwd=repository)
