"""`kubeproof exec`: any test command, with a cluster and the controller."""

from __future__ import annotations

import argparse
import os
import shutil
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from kubeproof.cluster import ClusterError
from kubeproof.conformance._cli.cluster_options import add_cluster_options, cluster_arguments, cluster_spec_of
from kubeproof.conformance._cli.errors import CommandError, refusing

if TYPE_CHECKING:
    from kubeproof.conformance._checks import FaultOptions
    from kubeproof.conformance._implementation import Implementation

_NEED_FAULTS = ("budget", "seed", "patience")


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "exec",
        help="run any test command with a cluster and the controller",
        description="Start a cluster and the controller, and run a command with KUBECONFIG set and kubectl on PATH.",
        usage="kubeproof exec [--implementation FILE] [--faults] [options] -- COMMAND...",
        epilog="Exit status: the command's; or else 1 if the controller died or a fault gave a finding, and 2 for bad "
        "input, a flaky command, or faults that proved nothing.",
    )
    add, which = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("command", nargs="*", metavar="COMMAND", help="the tests, such as: go test ./...")
    which("--implementation", "--kube-implementation", metavar="FILE", help="default: implementation.toml, if any")
    which("--no-implementation", action="store_true", help="start no controller, as for tests that run their own")
    add("--faults", action="store_true", help="if the command passes, run it again under faults")
    add("--fault", action="append", default=[], metavar="FAULT", help="try only this one, as in a replay; repeatable")
    add("--budget", type=int, metavar="N", help="the most runs with new faults (default: 6)")
    add("--seed", type=int, metavar="N", help="choose other faults (default: 0)")
    add("--patience", type=float, metavar="SECONDS", help="the longest back-off to wait out (default: 35, for kopf 70)")
    add("--timeout-scale", "--kube-timeout-scale", type=float, default=1, metavar="FACTOR", help="stretch our waits")
    add("--disruptive", "--kube-disruptive", action="store_true", help="consent to faults on an existing cluster")
    add_cluster_options(parser)
    parser.set_defaults(handler=_exec)


def _exec(arguments: argparse.Namespace) -> int:
    from kubeproof.cluster._internal import REQUEST_ERRORS
    from kubeproof.conformance._cli.command_runs import CommandRuns
    from kubeproof.conformance._plugin.interface import sigterm_as_interrupt

    with refusing(ValueError, ClusterError, OSError):
        _require_program(arguments.command)
        spec, implementation = cluster_spec_of(arguments), _implementation_of(arguments)
        faults = _fault_options(arguments, implementation)
    runs = CommandRuns(arguments.command, spec, implementation, time_scale=arguments.timeout_scale)
    with refusing(ClusterError, OSError, *REQUEST_ERRORS), sigterm_as_interrupt(), closing(runs):
        return runs.under_faults(faults, _replay_arguments(arguments)) if faults else runs.once()


def _require_program(command: list[str]) -> None:
    if not command:
        raise CommandError("give the command after --, as in: kubeproof exec -- go test ./...")
    if command[0] != "kubectl" and not shutil.which(command[0]):
        raise CommandError(f"cannot run {command[0]}: there is no such program, or it is not executable")


def _implementation_of(arguments: argparse.Namespace) -> Implementation | None:
    from kubeproof.conformance._implementation import IMPLEMENTATION_FILE, load_implementation

    if arguments.implementation is not None:
        return load_implementation(Path(arguments.implementation))
    if os.path.lexists(IMPLEMENTATION_FILE) and not arguments.no_implementation:
        return load_implementation(Path(IMPLEMENTATION_FILE))
    return None


def _fault_options(arguments: argparse.Namespace, implementation: Implementation | None) -> FaultOptions | None:
    if not 0 < arguments.timeout_scale < float("inf"):
        raise CommandError(f"--timeout-scale must be a number above 0, not {arguments.timeout_scale:g}")
    given = {name: value for name in _NEED_FAULTS if (value := getattr(arguments, name)) is not None}
    if not (arguments.faults or arguments.fault):
        if given:
            raise CommandError(f"--{next(iter(given))} goes with --faults")
        return None
    if implementation is None:
        raise CommandError("faults need a controller that kubeproof starts: give --implementation FILE")
    if not implementation.is_started_by_kubeproof:
        raise CommandError(f"{implementation.source} has no command, and faults need kubeproof to start the controller")
    if arguments.cluster == "existing" and not arguments.disruptive:
        raise CommandError("the faults would hit all that the controller does on that cluster; give --disruptive")
    from kubeproof.conformance._checks import FaultOptions, PlannedFault

    only = [PlannedFault.parse(text) for text in arguments.fault]
    return FaultOptions(only=only, time_scale=arguments.timeout_scale, **given)


def _replay_arguments(arguments: argparse.Namespace) -> list[str]:
    return [
        *[f"--implementation={arguments.implementation}"] * bool(arguments.implementation),
        *([f"--patience={arguments.patience:g}"] if arguments.patience else []),
        *[f"--timeout-scale={arguments.timeout_scale:g}"] * (arguments.timeout_scale != 1),
        *["--disruptive"] * arguments.disruptive,
        *cluster_arguments(arguments),
    ]
