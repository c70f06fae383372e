"""The pytest plugin. Every pytest run imports it, so whatever is heavy is imported on first use."""

import pytest

from kubeproof.conformance._plugin import debugger, fixtures, hooks, options, proxy
from kubeproof.conformance._plugin.checks import options as check_options
from kubeproof.conformance._plugin.reporting import hooks as reporting_hooks


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    # Named in `pytest_plugins`, each part would be compiled afresh wherever pytest cannot cache its rewriting.
    for part in (options, fixtures, hooks, debugger, proxy, check_options, reporting_hooks):
        pluginmanager.register(part)
