"""The pytest plugin. Every pytest run imports it, so whatever is heavy is imported on first use."""

import pytest

from kubeproof.conformance._plugin import checks, fixtures, hooks, options, proxy, reporting


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    # Named in `pytest_plugins`, each part would be compiled afresh wherever pytest cannot cache its rewriting.
    for part in (options, fixtures, hooks, proxy, checks, reporting):
        pluginmanager.register(part)
