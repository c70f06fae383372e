"""The checks' options, from the `kubeproof check` command or else from pytest's own."""

from dataclasses import replace

import pytest

from kubeproof.cluster._internal import parse_simulations
from kubeproof.conformance._checks import CheckOptions, Sample, shortest_spelling
from kubeproof.conformance._implementation import REFERENCE
from kubeproof.conformance._plugin.options import options_of

CHECK_OPTIONS = pytest.StashKey[CheckOptions]()


def check_options_of(config: pytest.Config) -> CheckOptions:
    """Raises ValueError for what cannot be used."""
    given, options = config.stash.get(CHECK_OPTIONS, None) or _from_pytest_options(config), options_of(config)
    replay_arguments = [
        *[f"--timeout-scale={options.timeout_scale:g}"] * (options.timeout_scale != 1),
        *[f"--cluster={options.cluster}"] * (options.cluster != "embedded"),
        *[f"--context={options.context}", "--disruptive"] * (options.cluster == "existing"),
        *[f"--kube-version={options.version}"] * bool(options.version),
        *[f"--simulate={','.join(options.simulate) or 'none'}"] * (options.simulate != parse_simulations("all")),
        *[f"--pod-cidr={options.pod_cidr}"] * bool(options.pod_cidr),
        *given.replay_arguments,
    ]
    return replace(given, replay_arguments=replay_arguments)


def _from_pytest_options(config: pytest.Config) -> CheckOptions:
    base = config.invocation_params.dir if config.getoption("kube_sample") else config.rootpath
    if not (paths := _given(config, "sample")):
        raise ValueError("the checks need a sample: give --kube-sample=FILE, or the ini key kube_sample")
    patience = config.getoption("kube_patience") or config.getini("kube_patience")
    return CheckOptions(
        samples=[Sample.load(base / path) for path in dict.fromkeys(paths)],
        shared=_given(config, "shared"),
        ignore=_given(config, "ignore"),
        patience=float(patience) if patience else None,
        replay_arguments=[f"--implementation={shortest_spelling(options_of(config).implementation or REFERENCE)}"],
    )


def _given(config: pytest.Config, name: str) -> list[str]:
    return list(config.getoption(f"kube_{name}") or config.getini(f"kube_{name}"))
