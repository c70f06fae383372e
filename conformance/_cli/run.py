"""`kubeproof run`: the run, the report and the gate in one step."""

from __future__ import annotations

import argparse
import os
import re
from dataclasses import replace
from pathlib import Path

from kubeproof.conformance._cli.errors import CommandError, refusing
from kubeproof.conformance._cli.gate import add_policy_options, policy_of
from kubeproof.conformance._report import JSON, Shard

# pytest's options that are worth having without `--`; each is passed on under its own name.
_PASSED_ON = (
    (("--implementation", "--kube-implementation"), "FILE", "the controller's TOML file (default: the reference one)"),
    (("--cluster", "--kube-cluster"), "KIND", "embedded (the default), kind or existing"),
    (("--context", "--kube-context"), "NAME", "the kubeconfig context of an existing cluster"),
    (("-n", "--numprocesses"), "N", "run the tests in N processes"),
)
_PYTEST_SETTINGS = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
_NAMES_A_CONTROLLER = re.compile(rb"^[^#;\n]*kube[-_]implementation\b", re.MULTILINE)


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "run",
        help="run a suite, write its report and judge it",
        description="Run a suite, write its report and judge it. Without --suite, your pytest settings are not read.",
        epilog="Exit status: 0 it holds, 1 it does not, 2 bad input or it could not be judged.",
        usage="kubeproof run [options] [-- PYTEST_OPTION...]",
    )
    parser.add_argument("--suite", type=Path, metavar="DIR", help="a suite of your own (default: kubeproof's)")
    for names, metavar, description in _PASSED_ON:
        parser.add_argument(*names, dest=names[-1], metavar=metavar, help=description)
    parser.add_argument(
        "--report",
        "--kube-report",
        type=Path,
        default=Path("report"),
        metavar="DIR",
        help="where the report goes (default: report)",
    )
    parser.add_argument(
        "--shard",
        type=Shard.parse,
        metavar="I/N",
        help="run and judge only this share of the tests; `kubeproof gate` on all N reports gives the verdict",
    )
    parser.add_argument("pytest_options", nargs="*", metavar="PYTEST_OPTION", help="passed on, such as --kube-keep")
    add_policy_options(parser)
    parser.set_defaults(handler=_run)


def _run(arguments: argparse.Namespace) -> int:
    from kubeproof.conformance._plugin.interface import bundled_suite, clear_report, run_suite
    from kubeproof.conformance._report import ReportError

    given = vars(arguments)
    passed_on = [f"{names[-1]}={given[names[-1]]}" for names, _, _ in _PASSED_ON if given[names[-1]] is not None]
    pytest_options = [*passed_on, *arguments.pytest_options]
    for baseline in arguments.baseline:
        if baseline.resolve() in (arguments.report.resolve(), arguments.report.resolve() / JSON):
            raise CommandError(f"this run's report would replace its baseline, {baseline}; keep a copy elsewhere")
    with refusing(ReportError):
        clear_report(arguments.report)
        if arguments.suite is None:
            _refuse_the_wrong_controller(pytest_options)
        return run_suite(
            arguments.suite or bundled_suite(),
            bundled=arguments.suite is None,
            report=arguments.report,
            policy=replace(policy_of(arguments), shard=arguments.shard),
            pytest_options=pytest_options,
        )


def _refuse_the_wrong_controller(pytest_options: list[str]) -> None:
    """A pass of the reference controller must not be taken for one of the project's own."""
    if "kube-implementation" in " ".join([*pytest_options, os.environ.get("PYTEST_ADDOPTS", "")]).replace("_", "-"):
        return
    for path in _nearest_settings():
        if _NAMES_A_CONTROLLER.search(path.read_bytes()):
            raise CommandError(
                f"{path} names a controller, but kubeproof's suites do not read your pytest settings and would judge "
                "the reference controller. Give --implementation FILE, or --suite DIR"
            )


def _nearest_settings() -> list[Path]:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if found := [folder / name for name in _PYTEST_SETTINGS if (folder / name).is_file()]:
            return found
    return []
