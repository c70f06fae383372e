"""Waiting until the programs of the embedded cluster are ready."""

from collections.abc import Callable
from contextlib import suppress

from kubeproof.cluster._client import REQUEST_ERRORS, Api
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._polling import holds_within
from kubeproof.cluster._providers.control_plane import ControlPlane
from kubeproof.cluster._simulation.simulator import add_first_node

_DEADLINE = 120.0
_PROBE_DEADLINE = 1.0
_PROBE_PAUSE = 0.015
_PROBE_POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "kubeproof-probe", "namespace": "kube-system"},
    "spec": {"containers": [{"name": "probe", "image": "none"}]},
}
_ADVICE = "Check --kube-apiserver-flag, --kube-version and KUBEBUILDER_ASSETS, if you have set any of them."


def await_api_server(plane: ControlPlane, api: Api, path: str) -> None:
    _await(plane, "kube-apiserver", lambda: api.transport.send("GET", path, timeout=_PROBE_DEADLINE))


def await_managers(plane: ControlPlane, api: Api) -> None:
    """Neither has a health endpoint here, so wait for their work: a ServiceAccount created, and a Pod bound."""
    add_first_node(api)
    accounts, pods = api.resource("ServiceAccount", "v1"), api.resource("Pod", "v1")
    _await(plane, "kube-controller-manager", lambda: api.get(accounts, "kube-system", "default"))
    _await(plane, "kube-controller-manager", lambda: api.create(_PROBE_POD))
    _await(plane, "kube-scheduler", lambda: api.get(pods, "kube-system", "kubeproof-probe")["spec"].get("nodeName"))
    api.delete(pods, "kube-system", "kubeproof-probe", grace=0)


def _await(plane: ControlPlane, program: str, is_ready: Callable[[], object]) -> None:
    def check() -> object:
        if crash := plane.crash_report():
            raise ClusterError(f"The embedded cluster did not start: {crash}\n\n{_ADVICE}")
        with suppress(*REQUEST_ERRORS):
            return is_ready()
        return False

    if not holds_within(_DEADLINE, check, longest_pause=_PROBE_PAUSE):
        log_end = plane.log_end(program)
        raise ClusterError(
            f"{program} was not ready after {_DEADLINE:g}s. The end of its log:\n\n{log_end}\n\n{_ADVICE}"
        )
