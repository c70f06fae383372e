"""`kubeproof up`, `down` and `sweep`: clusters that outlive a run."""

from __future__ import annotations

import argparse
import sys
from collections import Counter

from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import DEFAULT_VERSION, ClusterSpec, check_flag, check_version
from kubeproof.conformance._cli.errors import CommandError, refusing
from kubeproof.conformance._report import printable


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    up = subparsers.add_parser(
        "up",
        help="start an embedded cluster and leave it running",
        description="Start the kept cluster, unless it is running as asked, and print the path of its kubeconfig. "
        "`pytest --kube-keep` uses it.",
    )
    up.add_argument("--kube-version", metavar="X.Y[.Z]", help=f"the Kubernetes release (default: {DEFAULT_VERSION})")
    up.add_argument(
        "--kube-apiserver-flag",
        action="append",
        default=[],
        metavar="FLAG",
        help="a further API server flag, as in --kube-apiserver-flag=--v=4; repeatable",
    )
    up.add_argument(
        "--kube-simulate",
        default="none",
        metavar="LIST",
        help="simulate volumes, load-balancers, jobs, nodes, or all (default: none)",
    )
    up.add_argument("--kube-pod-cidr", metavar="CIDR", help="the range of simulated Pods' addresses")
    up.set_defaults(handler=_up)

    down = subparsers.add_parser(
        "down",
        help="end the kept clusters",
        description="End the kept embedded and kind clusters, and remove their data.",
    )
    down.set_defaults(handler=_down)

    sweep = subparsers.add_parser(
        "sweep",
        help="remove what killed runs left on an existing cluster",
        description="List the runs that have objects on a cluster. With --run or --all, delete those objects.",
        epilog="Exit status: 0 done, 1 something could not be deleted, 2 bad input or no answer from the cluster.",
    )
    sweep.add_argument("--kube-context", "--context", required=True, metavar="NAME", help="the cluster's context")
    which = sweep.add_mutually_exclusive_group()
    which.add_argument("--run", action="append", default=[], metavar="ID", help="delete this run's objects; repeatable")
    which.add_argument("--all", action="store_true", help="delete those of every run, even one that is still going")
    sweep.set_defaults(handler=_sweep)


def _up(arguments: argparse.Namespace) -> int:
    from kubeproof.cluster._internal import check_pod_cidr, parse_simulations, provide

    with refusing(ClusterError, ValueError):
        version = arguments.kube_version and check_version(arguments.kube_version)
        spec = ClusterSpec(
            version=version,
            api_server_flags=tuple(map(check_flag, arguments.kube_apiserver_flag)),
            keep=True,
            simulations=parse_simulations(arguments.kube_simulate),
            pod_cidr=arguments.kube_pod_cidr and check_pod_cidr(arguments.kube_pod_cidr),
        )
        with provide(spec) as cluster:
            print(cluster.access.kubeconfig, flush=True)
    print(f"For kubectl: export KUBECONFIG={cluster.access.kubeconfig}\nEnd it with: kubeproof down", file=sys.stderr)
    return 0


def _down(_: argparse.Namespace) -> int:
    from kubeproof.cluster._internal import end_kept_clusters

    with refusing(ClusterError):
        count = end_kept_clusters()
    print(("No kept cluster was running.", "The kept cluster has ended.", "Both kept clusters have ended.")[count])
    return 0


def _sweep(arguments: argparse.Namespace) -> int:
    from kubeproof.cluster._internal import FINALIZER_TIMEOUT, REQUEST_ERRORS, objects_by_run, provide, sweep

    spec = ClusterSpec(provider="existing", context=arguments.kube_context)
    with refusing(ClusterError, ValueError, *REQUEST_ERRORS), provide(spec) as cluster:
        runs = objects_by_run(cluster.admin)
        if unknown := [run for run in arguments.run if run not in runs]:
            raise CommandError(f"nothing here is from the run {unknown[0]}; leave out --run to list the runs")
        chosen = list(runs) if arguments.all else arguments.run
        for run in chosen or runs:
            kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(obj["kind"] for obj in runs[run]).items())
            since = min(obj["metadata"]["creationTimestamp"] for obj in runs[run])
            print(printable(f"run {run}, since {since}: {kinds}"))
        for run in chosen:
            for problem in sweep(cluster.admin, run, patience=FINALIZER_TIMEOUT):
                print(printable(problem))
        left = objects_by_run(cluster.admin).keys() & set(chosen) if chosen else set()
    if not chosen:
        print("Nothing was deleted. Choose with --run ID or --all." if runs else "No run has left anything here.")
    else:
        print(f"Something is left of: {', '.join(sorted(left))}" if left else "All of it is deleted.")
    return 1 if left else 0
