"""The embedded cluster: a real control plane on loopback, and one simulated Node."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from kubeproof.cluster._client import REQUEST_ERRORS, Api
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._kubelet import Kubelet, ready_node
from kubeproof.cluster._polling import holds_within
from kubeproof.cluster._providers.collector import NewKinds
from kubeproof.cluster._providers.control_plane import ControlPlane
from kubeproof.cluster._providers.folders import copy_control_plane_logs
from kubeproof.cluster._providers.ports import reserved_port
from kubeproof.cluster._providers.programs import find_control_plane
from kubeproof.cluster._providers.request import Running, Setup
from kubeproof.cluster._providers.seed import Seed

_DEADLINE = 120.0
_TRIES = 3
_PROBE_DEADLINE = 1.0
_PROBE_PAUSE = 0.015
_NODE = ready_node("kubeproof-node", {"kubernetes.io/os": "linux"}, {})
_PROBE_POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "kubeproof-probe", "namespace": "kube-system"},
    "spec": {"containers": [{"name": "probe", "image": "none"}]},
}
_ADVICE = "Check --kube-apiserver-flag, --kube-version and KUBEBUILDER_ASSETS, if you have set any of them."


@contextmanager
def embedded_cluster(setup: Setup, folder: Path) -> Iterator[Running]:
    programs = find_control_plane(setup.version)
    plane = ControlPlane(programs, folder)
    with ExitStack() as stack:
        stack.callback(plane.stop)
        api = _start_api(plane, Seed(programs, setup.api_server_flags), setup.all_api_server_flags, stack)
        _prove_managers(plane, api)
        stack.enter_context(Kubelet(api))
        stack.enter_context(NewKinds(api, plane.start_controller_manager))
        save_logs = partial(copy_control_plane_logs, folder)
        yield Running(folder / "kubeconfig", setup.priority_admission, "127.0.0.1", plane.trouble, save_logs)


def _start_api(plane: ControlPlane, seed: Seed, flags: list[str], stack: ExitStack, tries: int = _TRIES) -> Api:
    is_seeded = seed.plant(plane.data)
    etcd = plane.start_etcd()
    try:
        kubeconfig = plane.start_api_server(stack.enter_context(reserved_port()), flags)
        api = stack.enter_context(closing(Api(kubeconfig)))
        # The client trusts this cluster's authority alone, so no other server on the port can answer.
        _await(plane, "kube-apiserver", partial(_answers, api, "/readyz/informer-sync"))
        # The server now idles for a second, which the scheduler can use. The other manager would only wait.
        plane.start_scheduler()
        _await(plane, "kube-apiserver", partial(_answers, api, "/readyz"))
    except ClusterError as error:
        seed_is_damaged = is_seeded and not etcd.is_running
        if tries == 1 or not (seed_is_damaged or "address already in use" in str(error)):
            raise
        if seed_is_damaged:
            seed.discard()
        plane.stop()
        shutil.rmtree(plane.data, ignore_errors=True)
        return _start_api(plane, seed, flags, stack, tries - 1)
    if not is_seeded:
        seed.harvest(plane.data, etcd)
    return api


def _prove_managers(plane: ControlPlane, api: Api) -> None:
    """Neither listens on a port, so each proves itself by its work: an account made, and a Pod bound."""
    plane.start_controller_manager()
    api.create(_NODE)
    accounts, pods = api.resource("ServiceAccount", "v1"), api.resource("Pod", "v1")
    _await(plane, "kube-controller-manager", lambda: api.get(accounts, "kube-system", "default"))
    _await(plane, "kube-controller-manager", lambda: api.create(_PROBE_POD))
    _await(plane, "kube-scheduler", lambda: api.get(pods, "kube-system", "kubeproof-probe")["spec"].get("nodeName"))
    api.delete(pods, "kube-system", "kubeproof-probe", grace=0)


def _answers(api: Api, path: str) -> object:
    return api.transport.send("GET", path, timeout=_PROBE_DEADLINE)


def _await(plane: ControlPlane, program: str, is_ready: Callable[[], object]) -> None:
    def check() -> object:
        if trouble := plane.trouble():
            raise ClusterError(f"The embedded cluster did not start: {trouble}\n\n{_ADVICE}")
        with suppress(*REQUEST_ERRORS):
            return is_ready()
        return False

    if not holds_within(_DEADLINE, check, longest_pause=_PROBE_PAUSE):
        log_end = plane.log_end(program)
        raise ClusterError(
            f"{program} was not ready after {_DEADLINE:g}s. The end of its log:\n\n{log_end}\n\n{_ADVICE}"
        )
