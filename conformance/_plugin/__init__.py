"""The pytest plugin. Every pytest run imports it, so whatever is heavy is imported on first use."""

import pytest

from kubeproof.conformance._plugin import debugger, fixtures, hooks, masking, options, proxy, workers
from kubeproof.conformance._plugin.checks import pytest_options as check_options
from kubeproof.conformance._plugin.false_passes import hooks as false_pass_hooks
from kubeproof.conformance._plugin.reporting import hooks as reporting_hooks


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    # Named in `pytest_plugins`, each part would be compiled afresh wherever pytest cannot cache its rewriting.
    for part in (
        options,
        fixtures,
        hooks,
        debugger,
        proxy,
        check_options,
        reporting_hooks,
        false_pass_hooks,
        masking,
        workers,
    ):
        pluginmanager.register(part)


def pytest_configure(config: pytest.Config) -> None:
    chosen = options.options_of(config)
    if chosen.collect:
        from kubeproof.conformance._plugin.other_tools import collection

        collection.register(config, chosen.collect)
    if chosen.faults or chosen.fault:
        from kubeproof.conformance._plugin.faults import protocol

        protocol.register(config)
    elif idle := [name for name in ("budget", "seed") if config.getoption(f"kube_fault_{name}")]:
        raise pytest.UsageError(f"--kube-fault-{idle[0]} needs --kube-faults")
    if chosen.cluster == "kind":
        from kubeproof.conformance._plugin import kind_cluster

        # Only now, when pytest-kind is loaded: of two plugins' fixtures with one name, the later wins.
        config.pluginmanager.register(kind_cluster)
