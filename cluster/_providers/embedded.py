"""The embedded cluster: a real control plane on loopback, and one simulated Node."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._host.folders import copy_control_plane_logs
from kubeproof.cluster._host.ports import reserved_port
from kubeproof.cluster._programs.find import find_control_plane
from kubeproof.cluster._providers.control_plane import ControlPlane
from kubeproof.cluster._providers.etcd_snapshot import EtcdSnapshot
from kubeproof.cluster._providers.spec import ClusterSpec, StartedCluster

if TYPE_CHECKING:
    from kubeproof.cluster._client import Api

_TRIES = 3


@contextmanager
def embedded_cluster(spec: ClusterSpec, folder: Path) -> Iterator[StartedCluster]:
    """The client takes a third of a second to import, so it is imported while the API server starts."""
    programs = find_control_plane(spec.version)
    plane = ControlPlane(programs, folder)
    with ExitStack() as stack:
        stack.callback(plane.stop)
        api = _start_api(plane, EtcdSnapshot(programs, spec.api_server_flags), list(spec.api_server_flags), stack)
        plane.start_controller_manager()
        from kubeproof.cluster._providers.garbage_collector import GarbageCollectorRestarter
        from kubeproof.cluster._providers.readiness import await_managers
        from kubeproof.cluster._simulation.simulator import Simulator

        await_managers(plane, api)
        stack.enter_context(Simulator(api))
        stack.enter_context(GarbageCollectorRestarter(api, plane.start_controller_manager))
        save_logs = partial(copy_control_plane_logs, folder)
        yield StartedCluster(folder / "kubeconfig", "127.0.0.1", plane.crash_report, save_logs)


def _start_api(
    plane: ControlPlane, snapshot: EtcdSnapshot, flags: list[str], stack: ExitStack, tries: int = _TRIES
) -> "Api":
    is_restored = snapshot.restore(plane.data)
    etcd = plane.start_etcd()
    try:
        kubeconfig = plane.start_api_server(stack.enter_context(reserved_port()), flags)
        from kubeproof.cluster._client import Api
        from kubeproof.cluster._providers.readiness import await_api_server

        api = stack.enter_context(closing(Api(kubeconfig)))
        # The client trusts only this cluster's CA, so another server on the port cannot pass for ours.
        await_api_server(plane, api, "/readyz/informer-sync")
        # The API server now idles for a second, in which the scheduler can start. The controller manager could not.
        plane.start_scheduler()
        await_api_server(plane, api, "/readyz")
    except ClusterError as error:
        snapshot_is_damaged = is_restored and not etcd.is_running
        if tries == 1 or not (snapshot_is_damaged or "address already in use" in str(error)):
            raise
        if snapshot_is_damaged:
            snapshot.discard()
        plane.stop()
        shutil.rmtree(plane.data, ignore_errors=True)
        return _start_api(plane, snapshot, flags, stack, tries - 1)
    if not is_restored:
        snapshot.save(plane.data, etcd)
    return api
