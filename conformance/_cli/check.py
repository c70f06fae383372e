"""`kubeproof check`: the generic checks, on any controller, with no test written."""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from kubeproof.cluster._internal import DEFAULT_VERSION, check_pod_cidr, parse_simulations
from kubeproof.conformance._cli.check_defaults import implementation_of_this_folder, samples_of
from kubeproof.conformance._cli.errors import CommandError, refusing
from kubeproof.conformance._report import Shard

if TYPE_CHECKING:
    from kubeproof.conformance._checks import CheckOptions
    from kubeproof.conformance._implementation import Implementation

_QUIET = ["-qq", "-s", "--tb=no", "-rN", "--override-ini=console_output_style=classic"]
# The options that every pytest run has. Those of the checks themselves go to the plugin as CheckOptions.
_PASSED_ON = ("implementation", "timeout_scale", "cluster", "context", "version", "simulate", "pod_cidr")


class _Help(argparse.Action):
    """Lists the checks too. They are imported only now, so that the other commands start quickly."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from kubeproof.conformance._checks import all_checks

        parser.epilog = f"The checks: {', '.join(all_checks())}. {parser.epilog}"
        parser.print_help()
        parser.exit()


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "check",
        help="find the classic bugs in any controller",
        description="Learn what a controller does with a sample, then try it with edits, awkward names and faults.",
        usage="kubeproof check [options]\n"
        "       kubeproof check --install PATH --sample FILE [options] -- COMMAND...\n"
        "       kubeproof check --implementation FILE --sample FILE [options]",
        add_help=False,
        epilog="Exit status: 0 no finding, 1 a finding, 2 bad input or a check could not be judged.",
    )
    add = parser.add_argument
    add("-h", "--help", action=_Help, nargs=0, help="show this help message and exit")
    add("command", nargs="*", metavar="COMMAND", help="starts the controller, which finds its cluster in KUBECONFIG")
    add("--install", action="append", default=[], metavar="PATH", help="CRDs, RBAC and webhooks; repeatable")
    add("--sample", action="append", default=[], metavar="FILE", help="an object and its dependencies; repeatable")
    add("--only", action="append", default=[], metavar="NAME", help="run just this check; repeatable")
    add("--quick", action="store_true", help="only the checks and faults that find the most; gives no verdict")
    add("-n", dest="clusters", type=int, metavar="N", help="run checks on N clusters at once (default: up to 4)")
    add("--shard", type=Shard.parse, metavar="I/N", help="run only this share of the checks, for `kubeproof gate`")
    add("--shared", action="append", default=[], metavar="KIND[/NAME]", help="a child shared on purpose; repeatable")
    add("--ignore", action="append", default=[], metavar="[KIND:]PATH", help="a field that may differ; repeatable")
    add("--patience", type=float, metavar="SECONDS", help="the longest back-off to wait out (default: 35, for kopf 70)")
    add("--strict", action="store_true", help="let the advisory checks decide the exit status too")
    add("--namespace", metavar="NAME", help="the one namespace that the controller watches")
    add("--singleton", action="store_true", help="only one object of the sample's kind may exist")
    add("--budget", type=int, metavar="N", help="how many changes each check tries (default: 24)")
    add("--seed", type=int, default=0, metavar="N", help="choose other edits (default: 0)")
    add(
        "--edit", action="append", default=[], metavar="PATH=JSON", help="try only this edit; PATH- removes; repeatable"
    )
    add("--upgrade-from", type=Path, metavar="FILE", help="the implementation file of an older version")
    add("--save-tests", type=Path, metavar="DIR", help="write a pytest test for each finding here")
    add("--service-account", metavar="NAMESPACE/NAME", help="run the controller with only this account's RBAC")
    add("--deployment", metavar="NAME", help="run the command as this Deployment of --install describes it")
    add("--implementation", "--kube-implementation", metavar="FILE", help="in place of --install and the command")
    add("--report", "--kube-report", type=Path, default=Path("report"), metavar="DIR", help="default: report")
    add("--timeout-scale", "--kube-timeout-scale", metavar="FACTOR", help="stretch every wait (default: 1)")
    add("--cluster", "--kube-cluster", metavar="KIND", help="embedded (the default), kind or existing")
    add("--context", "--kube-context", metavar="NAME", help="the kubeconfig context of an existing cluster")
    add("--disruptive", "--kube-disruptive", action="store_true", help="consent to faults on an existing cluster")
    add(
        "--kube-version", dest="version", metavar="X.Y[.Z]", help=f"the Kubernetes release (default: {DEFAULT_VERSION})"
    )
    add(
        "--simulate",
        "--kube-simulate",
        default="all",
        metavar="LIST",
        help="volumes, load-balancers, jobs, nodes, all or none (default: all)",
    )
    add("--pod-cidr", "--kube-pod-cidr", metavar="CIDR", help="the range of simulated Pods' addresses")
    add("--keep", "--kube-keep", action="store_true", help="reuse the kept cluster, or leave one up")
    parser.set_defaults(handler=_check)


def _check(arguments: argparse.Namespace) -> int:
    from kubeproof.conformance._plugin.interface import CHECKS_FOLDER, Presenter, clear_report, run_suite
    from kubeproof.conformance._report import Policy, ReportError

    with refusing(ReportError):
        clear_report(arguments.report)
        implementation, options = _read_input(arguments)
        return run_suite(
            CHECKS_FOLDER,
            bundled=True,
            report=arguments.report,
            policy=Policy(features=tuple(options.selected), shard=arguments.shard, is_quick=options.quick),
            pytest_options=[*_QUIET, *_pytest_options(arguments)],
            implementation=implementation,
            plugins=[Presenter(options)],
        )


def _read_input(arguments: argparse.Namespace) -> tuple[Implementation, CheckOptions]:
    """Refuse at once what would otherwise fail after the cluster has started."""
    from kubeproof.cluster import ClusterError
    from kubeproof.conformance._environment import find_workloads, read_manifests
    from kubeproof.conformance._implementation import load_implementation

    with refusing(ValueError, ClusterError, OSError):
        parse_simulations(arguments.simulate)
        if arguments.pod_cidr:
            check_pod_cidr(arguments.pod_cidr)
        if arguments.cluster == "existing" and not arguments.disruptive:
            raise CommandError("the faults would hit all that the controller does on that cluster; give --disruptive")
        if arguments.cluster in ("kind", "existing") and (arguments.clusters or 1) > 1:
            raise CommandError("-n starts embedded clusters; on another kind of cluster, split the run with --shard")
        if arguments.quick and arguments.shard:
            raise CommandError("--quick gives no verdict, so its shards could not be judged; leave one of the two out")
        if arguments.implementation and (arguments.command or arguments.install or arguments.service_account):
            raise CommandError("--implementation takes the place of --install, --service-account and the command")
        if arguments.deployment and (arguments.implementation or arguments.service_account):
            raise CommandError("--deployment goes with --install and a command; the Deployment names its own account")
        if not (arguments.implementation or arguments.command or arguments.install or arguments.deployment):
            implementation = implementation_of_this_folder(arguments)
        elif arguments.implementation:
            implementation = load_implementation(Path(arguments.implementation))
        else:
            implementation = _implementation_from(arguments)
            find_workloads(read_manifests(map(Path, arguments.install)), implementation)
        if not implementation.is_started_by_kubeproof:
            raise CommandError(f"{implementation.source} has no command, and the checks must start the controller")
        if arguments.upgrade_from and not load_implementation(arguments.upgrade_from).is_started_by_kubeproof:
            raise CommandError(f"{arguments.upgrade_from} has no command, and the checks must start the old version")
        arguments.sample = arguments.sample or samples_of(implementation)
        return implementation, _check_options(arguments)


def _check_options(arguments: argparse.Namespace) -> CheckOptions:
    from kubeproof.conformance._checks import DEFAULT_BUDGET, QUICK_BUDGET, CheckOptions, Edit, Sample

    default_budget = QUICK_BUDGET if arguments.quick else DEFAULT_BUDGET
    return CheckOptions(
        samples=[Sample.load(Path(path)) for path in dict.fromkeys(arguments.sample)],
        only=tuple(dict.fromkeys(name for names in arguments.only for name in names.split(","))),
        quick=arguments.quick,
        clusters=1 if arguments.cluster in ("kind", "existing") and arguments.clusters is None else arguments.clusters,
        shared=arguments.shared,
        ignore=arguments.ignore,
        patience=arguments.patience,
        namespace=arguments.namespace,
        singleton=arguments.singleton,
        budget=default_budget if arguments.budget is None else arguments.budget,
        seed=arguments.seed,
        edits=tuple(map(Edit.parse, arguments.edit)),
        upgrade_from=arguments.upgrade_from,
        save_tests=arguments.save_tests,
        replay_arguments=_controller_arguments(arguments),
    )


def _implementation_from(arguments: argparse.Namespace) -> Implementation:
    from kubeproof.conformance._implementation import build_implementation

    if not arguments.command:
        raise CommandError("give the command that starts the controller after --, or --implementation FILE")
    program = arguments.command[0]
    if "${" not in program and not shutil.which(program):
        raise CommandError(f"cannot run {program}: there is no such program, or it is not executable")
    script = next((word for word in arguments.command[1:] if word.endswith(".py")), program)
    table = {
        "name": Path(script).name,
        "version": "(unversioned)",
        "install": arguments.install,
        "command": arguments.command,
        "service_account": arguments.service_account,
    }
    if arguments.deployment:
        table["deployments"] = {arguments.deployment: {"command": table.pop("command")}}
    given = {key: value for key, value in table.items() if value}
    return build_implementation(given, source="the command line", folder=Path.cwd())


def _controller_arguments(arguments: argparse.Namespace) -> list[str]:
    if arguments.implementation:
        return [f"--implementation={arguments.implementation}"]
    if not arguments.command:
        return []
    account = [f"--service-account={arguments.service_account}"] if arguments.service_account else []
    deployment = [f"--deployment={arguments.deployment}"] if arguments.deployment else []
    return [*(f"--install={path}" for path in arguments.install), *account, *deployment, "--", *arguments.command]


def _pytest_options(arguments: argparse.Namespace) -> list[str]:
    options = [f"--kube-{switch}" for switch in ("keep", "disruptive", "strict") if getattr(arguments, switch)]
    values = {name.replace("_", "-"): getattr(arguments, name) for name in _PASSED_ON}
    return [*options, *(f"--kube-{name}={value}" for name, value in values.items() if value is not None)]
