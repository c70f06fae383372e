"""What a test needs of the cluster and the controller, and whether this run can give it."""

from pathlib import Path

import pytest

from kubeproof._formats.names import did_you_mean
from kubeproof.cluster._internal import ClusterSpec
from kubeproof.conformance._plugin.priority_admission import (
    PRIORITY_OFF,
    has_priority_admission,
    without_priority_admission,
)
from kubeproof.conformance._plugin.stash_keys import RUNS_ALONE, UNSUPPORTED
from kubeproof.conformance._plugin.state import PluginState

_IMPLIED_BY_FIXTURE = {"kube_nodes": "simulated-nodes", "kube_proxy": "fault-proxy"}
_NEED_THE_CLUSTER_ALONE = {"disruptive", "restart", "fault-proxy"}


def needs_of(item: pytest.Item | pytest.Collector, *, with_optional: bool = False) -> set[str]:
    needs = {need for name, need in _IMPLIED_BY_FIXTURE.items() if name in getattr(item, "fixturenames", ())}
    if item.get_closest_marker("kube_exclusive"):
        needs.add("disruptive")
    for marker in item.iter_markers("kube_needs"):
        has_names = marker.args and all(isinstance(arg, str) for arg in marker.args)
        if not has_names or marker.kwargs.keys() - {"if_possible"}:
            pytest.fail('kube_needs takes names, as in kube_needs("restart"), and if_possible=True.', pytrace=False)
        if with_optional or not marker.kwargs.get("if_possible"):
            needs.update(marker.args)
    return needs


def cluster_spec_for(node: pytest.Item | pytest.Collector, state: PluginState) -> ClusterSpec:
    wants_priority_off = PRIORITY_OFF in needs_of(node, with_optional=True)
    return without_priority_admission(state.cluster_spec) if wants_priority_off else state.cluster_spec


def must_run_alone(item: pytest.Item) -> bool:
    return bool(needs_of(item) & _NEED_THE_CLUSTER_ALONE) or item.stash.get(RUNS_ALONE, False)


def skip_if_unsupported(item: pytest.Item | pytest.Collector, state: PluginState, needs: set[str]) -> None:
    obstacles = _obstacles(state)
    for need in needs - obstacles.keys():
        # A misspelt need would skip the test for ever.
        if hint := did_you_mean(need, obstacles, cutoff=0.8):
            pytest.fail(f"kube_needs: there is no capability {need!r}.{hint}", pytrace=False)
        obstacles[need] = f"{Path(state.implementation.source).name} does not list it under capabilities"
    if PRIORITY_OFF in needs and state.options.cluster == "existing" and _priority_admission_is_on(state):
        obstacles[PRIORITY_OFF] = "the cluster's Priority admission plugin is on"
    if missing := sorted(need for need in needs if obstacles[need]):
        item.stash[UNSUPPORTED] = missing
        reasons = "; ".join(f"{need}: {obstacles[need]}" for need in missing)
        raise pytest.skip.Exception(f"unsupported: {reasons}", _use_item_location=True)


def _priority_admission_is_on(state: PluginState) -> bool:
    return has_priority_admission(state.admin(state.environment(state.cluster_spec).access()))


def _obstacles(state: PluginState) -> dict[str, str | None]:
    """Each known capability, with the reason why this run lacks it, or None."""
    options, implementation = state.options, state.implementation
    is_existing = options.cluster == "existing"

    def unless(is_there: object, reason: str) -> str | None:
        return None if is_there else reason

    cluster_wide = unless(options.disruptive or not is_existing, "it affects the whole cluster; give --kube-disruptive")
    local = unless(implementation.is_started_by_kubeproof, "the controller is not started by kubeproof")
    reachable = options.webhook_host or not is_existing or implementation.already_running
    has_account = implementation.service_account or implementation.deployments
    return {
        PRIORITY_OFF: None,
        "disruptive": cluster_wide,
        "simulated-nodes": cluster_wide,
        "restart": local,
        "fault-proxy": local,
        "real-pods": unless(options.cluster != "embedded", "the embedded cluster runs no containers; use kind"),
        "webhooks": unless(reachable, "the cluster cannot reach this machine; give --kube-webhook-host"),
        "controller-rbac": unless(has_account, "the implementation file names no service_account"),
        **dict.fromkeys(implementation.capabilities),
        **implementation.unsupported,
    }
