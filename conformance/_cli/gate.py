"""`kubeproof gate`: merge reports and judge them."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kubeproof.conformance._cli.errors import refusing
from kubeproof.conformance._report import LEVELS

if TYPE_CHECKING:
    from kubeproof.conformance._report import Policy


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "gate",
        help="merge reports and judge them",
        description="Merge the reports of a run's shards and judge them. By default the core of every claimed feature "
        "must pass, and the rest may have no unexplained failure or gap.",
        epilog="Exit status: 0 it holds, 1 it does not, 2 bad input or it could not be judged.",
    )
    parser.add_argument("reports", nargs="+", type=Path, metavar="REPORT", help="a report.json, or its folder")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write the merged report, in every format, here")
    parser.add_argument("--strict", action="store_true", help="let the advisory checks of `kubeproof check` count")
    add_policy_options(parser)
    parser.set_defaults(handler=_gate)


def add_policy_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the gate (each option may be repeated)")
    group.add_argument(
        "--level", action="append", default=[], choices=LEVELS, help="judge only this level, and demand all of it"
    )
    group.add_argument("--feature", action="append", default=[], help="judge only this feature, and demand its claim")
    group.add_argument(
        "--allow-unsupported",
        action="append",
        default=[],
        metavar="CAPABILITY",
        help="accept tests that did not run for lack of this capability",
    )
    group.add_argument(
        "--baseline",
        action="append",
        default=[],
        type=Path,
        metavar="REPORT",
        help="fail on anything that passed in this report and does not now",
    )


def policy_of(arguments: argparse.Namespace) -> Policy:
    from kubeproof.conformance._report import Policy, ReportError, read_merged

    with refusing(ReportError):
        return Policy(
            levels=tuple(arguments.level),
            features=tuple(arguments.feature),
            allow_unsupported=tuple(arguments.allow_unsupported),
            baseline=read_merged(arguments.baseline) if arguments.baseline else None,
        )


def _gate(arguments: argparse.Namespace) -> int:
    from kubeproof.conformance._report import ReportError, judge, print_verdict, publish_report, read_merged

    with refusing(ReportError):
        verdict = judge(read_merged(arguments.reports), replace(policy_of(arguments), strict=arguments.strict))
        if arguments.report:
            publish_report(verdict, arguments.report)
    print_verdict(verdict, folder=arguments.report)
    return verdict.status
