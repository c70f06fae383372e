"""Replaces pytest-kind's `kind_cluster` fixture in a run on kind, so that the run does not start two clusters."""

from typing import Any

import pytest


@pytest.fixture(scope="session")
def kind_cluster(request: pytest.FixtureRequest) -> Any:
    """pytest-kind's `KindCluster`, for the cluster that `kube` uses."""
    from kubeproof.cluster._internal import as_pytest_kind_cluster
    from kubeproof.conformance._plugin.state import state_of

    state = state_of(request.config)
    return as_pytest_kind_cluster(state.environment(state.cluster_spec).access().kubeconfig)
