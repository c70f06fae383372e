"""The checks' options, from the `kubeproof check` command or else from pytest's own."""

from dataclasses import replace
from pathlib import Path

import pytest

from kubeproof.cluster._internal import parse_simulations
from kubeproof.conformance._checks import DEFAULT_BUDGET, CheckOptions, Sample, shortest_spelling
from kubeproof.conformance._implementation import REFERENCE
from kubeproof.conformance._plugin.checks.pytest_options import setting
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
    def base(name: str) -> Path:
        return config.invocation_params.dir if config.getoption(f"kube_{name}") else config.rootpath

    if not (paths := setting(config, "sample")):
        raise ValueError("the checks need a sample: give --kube-sample=FILE, or the ini key kube_sample")
    patience, old = setting(config, "patience"), setting(config, "upgrade_from")
    return CheckOptions(
        samples=[Sample.load(base("sample") / path) for path in dict.fromkeys(paths)],
        shared=setting(config, "shared"),
        ignore=setting(config, "ignore"),
        patience=float(patience) if patience else None,
        namespace=setting(config, "namespace") or None,
        singleton=setting(config, "singleton"),
        budget=int(setting(config, "budget") or DEFAULT_BUDGET),
        upgrade_from=base("upgrade_from") / old if old else None,
        replay_arguments=[f"--implementation={shortest_spelling(options_of(config).implementation or REFERENCE)}"],
    )
