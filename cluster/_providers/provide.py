"""The one way in: a cluster as asked for, for the length of a `with` block."""

import json
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kubeproof.cluster._access import Access
from kubeproof.cluster._providers.folders import run_folder
from kubeproof.cluster._providers.request import Running, Setup

if TYPE_CHECKING:
    from kubeproof.cluster._client import Api


@dataclass(frozen=True)
class Cluster:
    access: Access
    admin: "Api"
    running: Running


@contextmanager
def provide(setup: Setup) -> Iterator[Cluster]:
    with run_folder() as folder, _provider(setup, folder) as running, ExitStack() as stack:
        from kubeproof.cluster._client import Api  # only now: see `embedded_cluster`

        admin = stack.enter_context(closing(Api(running.kubeconfig)))
        access = Access(
            provider=setup.provider,
            kubeconfig=running.kubeconfig,
            version=json.loads(admin.transport.send("GET", "/version")[1])["gitVersion"],
            run_id=secrets.token_hex(5),
            folder=folder,
            priority_admission=running.priority_admission,
            host_address=running.host_address,
        )
        yield Cluster(access, admin, running)


def _provider(setup: Setup, folder: Path) -> AbstractContextManager[Running]:
    # Each is imported when chosen, which keeps a run on a kept cluster short.
    if setup.provider == "existing":
        from kubeproof.cluster._providers.existing import existing_cluster

        return existing_cluster(setup, folder)
    if setup.provider == "kind":
        from kubeproof.cluster._providers.kind import kind_cluster

        return kind_cluster(setup, folder)
    if setup.keep:
        from kubeproof.cluster._providers.kept import Kept

        return Kept().borrowed(setup)
    from kubeproof.cluster._providers.embedded import embedded_cluster

    return embedded_cluster(setup, folder)
