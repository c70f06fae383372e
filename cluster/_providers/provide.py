"""Starts the cluster that a specification describes, with the matching provider."""

import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kubeproof.cluster._access import ClusterAccess
from kubeproof.cluster._host.folders import run_folder
from kubeproof.cluster._providers.spec import ClusterSpec, StartedCluster

if TYPE_CHECKING:
    from kubeproof.cluster._client import Api


@dataclass(frozen=True)
class Cluster:
    access: ClusterAccess
    admin: "Api"
    started: StartedCluster


@contextmanager
def provide(spec: ClusterSpec) -> Iterator[Cluster]:
    with run_folder() as folder, _provider(spec, folder) as started, ExitStack() as stack:
        from kubeproof.cluster._client import Api  # only now: see `embedded_cluster`

        admin = stack.enter_context(closing(Api(started.kubeconfig)))
        access = ClusterAccess(
            provider=spec.provider,
            kubeconfig=started.kubeconfig,
            version=admin.server_version(),
            run_id=secrets.token_hex(5),
            folder=folder,
            host_address=started.host_address,
            simulations=spec.simulations,
            pod_cidr=spec.pod_cidr,
        )
        # A kept cluster has the settings of the last run.
        if not access.has_real_nodes and (spec.simulations or spec.pod_cidr or spec.keep):
            from kubeproof.cluster._simulation.simulator import configure_simulator

            configure_simulator(admin, spec.simulations, spec.pod_cidr)
        yield Cluster(access, admin, started)


def _provider(spec: ClusterSpec, folder: Path) -> AbstractContextManager[StartedCluster]:
    # Each is imported when chosen, which keeps a run on a kept cluster short.
    if spec.provider == "existing":
        from kubeproof.cluster._providers.existing import existing_cluster

        return existing_cluster(spec, folder)
    if spec.keep:
        from kubeproof.cluster._providers.kept import KeptCluster

        return KeptCluster(spec.provider).use(spec)
    if spec.provider == "kind":
        from kubeproof.cluster._providers.kind import kind_cluster

        return kind_cluster(spec, folder)
    from kubeproof.cluster._providers.embedded import embedded_cluster

    return embedded_cluster(spec, folder)
