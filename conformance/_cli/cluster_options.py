"""The options that describe a cluster, for a command that starts one without pytest."""

import argparse
from pathlib import Path

from kubeproof.cluster._internal import (
    DEFAULT_VERSION,
    ClusterSpec,
    check_flag,
    check_pod_cidr,
    check_version,
    parse_simulations,
)
from kubeproof.conformance._cli.errors import CommandError

_PROVIDERS = ("embedded", "kind", "existing")
_OURS = ("embedded", "kind")
# Name: the name of its value, the clusters on which it has an effect, and its help.
_OPTIONS = {
    "cluster": ("KIND", _PROVIDERS, "embedded (the default), kind or existing"),
    "context": ("NAME", ("existing",), "the kubeconfig context of an existing cluster"),
    "webhook-host": ("ADDRESS", ("existing",), "the address at which an existing cluster can reach this machine"),
    "kube-version": ("X.Y[.Z]", _OURS, f"the Kubernetes release (default: {DEFAULT_VERSION})"),
    "apiserver-flag": ("FLAG", _OURS, "a further API server flag, as in --apiserver-flag=--v=4; repeatable"),
    "kind-image": ("IMAGE", ("kind",), "the image of kind's Nodes"),
    "kind-config": ("FILE", ("kind",), "a kind configuration file"),
    "load-image": ("IMAGE", ("kind",), "a local Docker image to load into the kind cluster; repeatable"),
    "simulate": ("LIST", _PROVIDERS, "volumes, load-balancers, jobs, nodes, all or none (default: all)"),
    "pod-cidr": ("CIDR", _PROVIDERS, "the range of simulated Pods' addresses"),
    "keep": (None, _OURS, "reuse the kept cluster, or leave one up"),
}
_REPEATABLE = ("apiserver-flag", "load-image")


def add_cluster_options(parser: argparse.ArgumentParser) -> None:
    """Each also has the spelling that pytest takes, with `--kube-`."""
    for name, (metavar, _, text) in _OPTIONS.items():
        flags = [f"--{name}", *[f"--kube-{name}"] * (name not in ("kube-version", "kind-image"))]
        if metavar is None:
            parser.add_argument(*flags, action="store_true", help=text)
        else:
            parser.add_argument(*flags, action="append" if name in _REPEATABLE else "store", metavar=metavar, help=text)


def cluster_spec_of(arguments: argparse.Namespace) -> ClusterSpec:
    """Raises CommandError or ValueError for what cannot be used."""
    if (arguments.cluster or "embedded") not in _PROVIDERS:
        raise CommandError(f"--cluster must be one of {', '.join(_PROVIDERS)}, not {arguments.cluster!r}")
    for name in _given(arguments):
        if (arguments.cluster or "embedded") not in (providers := _OPTIONS[name][1]):
            raise CommandError(f"--{name} needs --cluster={' or '.join(providers)}")
    if arguments.cluster == "existing" and not arguments.context:
        raise CommandError("--cluster=existing needs --context=NAME; the current context is never assumed")
    return ClusterSpec(
        provider=arguments.cluster or "embedded",
        version=arguments.kube_version and check_version(arguments.kube_version),
        api_server_flags=tuple(map(check_flag, arguments.apiserver_flag or ())),
        keep=arguments.keep,
        context=arguments.context,
        webhook_host=arguments.webhook_host,
        kind_image=arguments.kind_image,
        kind_config=Path(arguments.kind_config).absolute() if arguments.kind_config else None,
        images=tuple(arguments.load_image or ()),
        simulations=parse_simulations(arguments.simulate or "all"),
        pod_cidr=arguments.pod_cidr and check_pod_cidr(arguments.pod_cidr),
    )


def cluster_arguments(arguments: argparse.Namespace) -> list[str]:
    """The options that were given, to be given again."""
    return [
        f"--{name}" if each is True else f"--{name}={each}"
        for name, value in _given(arguments).items()
        for each in (value if isinstance(value, list) else [value])
    ]


def _given(arguments: argparse.Namespace) -> dict[str, object]:
    return {name: value for name in _OPTIONS if (value := getattr(arguments, name.replace("-", "_")))}
