"""A suite that needs no cluster, and the ways to run and gate it."""

import json
import sys
import textwrap
from contextlib import contextmanager

from kubeproof.conformance._cli import main

REQUIREMENTS = """
name = "tiny"
version = "1.0"
[features.A]
title = "Apples"
requirements.A-1 = { level = "core", text = "One MUST hold." }
requirements.A-2 = { level = "extended", text = "Two MUST hold." }
[features.B]
requirements.B-1 = { level = "core", text = "Three MUST hold." }
"""
IMPLEMENTATION = 'name = "widgets"\nversion = "2.0"\nalready_running = true\n'
HEADER = "import pytest\ncheck = pytest.mark.kube_requirement\n"
FIRST = """
@check("A-1")
def test_one(): pass

@check("A-2")
class TestTwo:
    @pytest.mark.parametrize("size", [1, 2])
    def test_two(self, size): pass

@check("B-1")
def test_three(): pass
"""
# Every requirement has a test in the first file, so losing this one shows only against a full catalogue.
LAST = """
@check("A-1")
def test_last(): pass
"""
LAST_ID = "deep/test_last.py::test_last"
OPTIONS = ("--kube-implementation=implementation.toml", "-p", "kubeproof")


@contextmanager
def forgetting_imports(folder):
    """A second run in this process must import the suite's files afresh."""
    path = list(sys.path)
    try:
        yield
    finally:
        sys.path[:] = path
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(folder)):
                del sys.modules[name]


class TinySuite:
    def __init__(self, pytester, capsys):
        self.pytester = pytester
        self.root = pytester.path
        self.output = ""
        self._capsys = capsys
        self.write("suite/kube-requirements.toml", REQUIREMENTS)
        self.write("suite/test_first.py", HEADER + FIRST)
        self.write("pytest.ini", "[pytest]")
        self.last(LAST)
        self.implement("")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(textwrap.dedent(text), encoding="utf-8")

    def last(self, source):
        self.write("suite/deep/test_last.py", HEADER + textwrap.dedent(source))

    def implement(self, text):
        self.write("implementation.toml", IMPLEMENTATION + text)

    def pytest(self, *arguments, report="out"):
        """Run pytest in this process, leaving a report."""
        reporting = [f"--kube-report={report}"] if report else []
        result = self.pytester.runpytest_inprocess(*OPTIONS, *reporting, *arguments, no_reraise_ctrlc=True)
        self.output = f"{result.stdout}\n{result.stderr}"
        return result

    def kubeproof(self, *arguments):
        self._capsys.readouterr()
        with forgetting_imports(self.root):
            status = main(arguments)
        self.output = "".join(self._capsys.readouterr())
        print(self.output)
        return status

    def run(self, *arguments, pytest_options=()):
        return self.kubeproof("run", "--suite=suite", "--report=out", *arguments, "--", *OPTIONS, *pytest_options)

    def gate(self, *arguments):
        return self.kubeproof("gate", *(arguments or ["out"]))

    def report(self, folder="out"):
        return json.loads((self.root / folder / "report.json").read_text())

    def outcomes(self, folder="out"):
        return {test: entry["outcome"] for test, entry in self.report(folder)["tests"].items()}
