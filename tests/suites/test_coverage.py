"""The suites, their requirements file and the specification agree."""

import importlib
import re
from pathlib import Path

import pytest

from kubeproof import suites
from kubeproof.conformance._report.requirements import load_suite

FOLDER = Path(suites.__file__).parent
SUITE = load_suite(FOLDER)


@pytest.fixture(scope="module")
def ids_by_test():
    modules = [importlib.import_module(f"kubeproof.suites.{path.stem}") for path in FOLDER.glob("test_*.py")]
    return {
        f"{module.__name__}.{name}": {
            named for mark in getattr(test, "pytestmark", []) if mark.name == "kube_requirement" for named in mark.args
        }
        for module in modules
        for name, test in vars(module).items()
        if name.startswith("test_")
    }


@pytest.fixture
def specification(shared):
    """Each requirement's level and text."""
    text = (shared / "spec/behaviour.md").read_text(encoding="utf-8")
    entries = re.findall(r"^- \*\*(\S+)\*\* \((.*?)\) (.*(?:\n  .*)*)", text, re.MULTILINE)
    return {name: (level_of(marks), " ".join(words.split())) for name, marks, words in entries}


def level_of(marks):
    return next((level for level in ("stricter", "core") if level in marks), "extended")


def test_the_tests_name_every_requirement_and_no_other(ids_by_test):
    assert set().union(*ids_by_test.values()) == set(SUITE.requirements)


def test_every_test_names_a_requirement(ids_by_test):
    assert [test for test, ids in ids_by_test.items() if not ids] == []


def test_the_requirements_are_those_of_the_specification(specification):
    assert len(specification) == 66
    assert {name: (found.level, found.text) for name, found in SUITE.requirements.items()} == specification


def test_no_suite_sleeps():
    pauses = re.compile(r"\bsleep\b|\b(import|from) (time|threading|asyncio)\b")

    assert [path.name for path in FOLDER.glob("*.py") if pauses.search(path.read_text(encoding="utf-8"))] == []
