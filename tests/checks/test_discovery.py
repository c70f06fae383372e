"""A check is declared in one place."""

import sys

import pytest

from kubeproof.conformance._checks import all_checks, definitions
from kubeproof.conformance._cli import main
from kubeproof.conformance._plugin.reporting.suites import CHECKS_FOLDER, suite_in
from kubeproof.conformance._report import Requirement

FIRST_RELEASE = [
    *("converges", "quiet-at-rest", "same-name", "ambiguous-names", "long-names", "cleanup", "late-finalizer"),
    *("recreate", "restart", "crash-after-write", "api-errors", "lost-reply", "watch-expiry", "stale-view"),
]


@pytest.fixture
def add_check(tmp_path, monkeypatch):
    def add(name):
        source = f"from kubeproof.conformance._checks.check import check\n@check({name!r}, 'It is so.')\ndef it(_): ..."
        (tmp_path / "added.py").write_text(source)
        monkeypatch.setattr(definitions, "__path__", [*definitions.__path__, str(tmp_path)])
        all_checks.cache_clear()

    yield add
    all_checks.cache_clear()
    del sys.modules[f"{definitions.__name__}.added"]


def test_the_first_checks_keep_their_test_ids_and_their_order(run_pytest):
    result = run_pytest("--pyargs", "kubeproof.conformance.checks", "--collect-only", "-q")

    ids = [line.partition("::")[2] for line in result.stdout.splitlines()]
    wanted = [f"test_check[{name}]" for name in FIRST_RELEASE]
    assert [it for it in ids if it in wanted] == wanted


def test_one_new_file_adds_a_requirement_to_the_suite(add_check):
    add_check("is-so")

    assert suite_in(CHECKS_FOLDER).requirements["is-so"] == Requirement("is-so", "core", "It is so.")


def test_the_help_lists_a_new_check(add_check, capsys):
    add_check("so")

    with pytest.raises(SystemExit):
        main(["check", "--help"])

    assert "so." in capsys.readouterr().out.split()


def test_two_checks_cannot_have_one_name(add_check):
    add_check("cleanup")

    with pytest.raises(ValueError, match="two checks are called cleanup"):
        all_checks()
