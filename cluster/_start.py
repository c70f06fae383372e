"""A cluster and a client for it, without pytest."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from kubeproof.cluster._access import Provider
from kubeproof.cluster._cleanup.deletion import CleanupWarning
from kubeproof.cluster._cleanup.scope import Scope
from kubeproof.cluster._kube.kube import Kube
from kubeproof.cluster._polling import FINALIZER_TIMEOUT
from kubeproof.cluster._providers.provide import provide
from kubeproof.cluster._providers.spec import ClusterSpec, check_flag, check_version
from kubeproof.cluster._simulation.settings import check_pod_cidr, parse_simulations


@contextmanager
def start_cluster(
    cluster: Provider = "embedded",
    *,
    version: str | None = None,
    apiserver_flags: Sequence[str] = (),
    context: str | None = None,
    kind_config: str | os.PathLike[str] | None = None,
    kind_image: str | None = None,
    simulate: str | Sequence[str] = (),
    pod_cidr: str | None = None,
) -> Iterator[Kube]:
    """Start a cluster for the length of a `with` block, and give a client bound to a fresh namespace on it.

    The arguments are those of pytest's options. An existing cluster stays up, and what the client created is deleted.
    """
    if cluster not in get_args(Provider):
        raise ValueError(f"cluster must be one of {', '.join(get_args(Provider))}, not {cluster!r}.")
    if (cluster == "existing") != bool(context):
        raise ValueError('cluster="existing" and context= go together. The current context is never assumed.')
    if cluster == "existing" and (version or apiserver_flags):
        raise ValueError("version= and apiserver_flags= cannot change an existing cluster.")
    if cluster != "kind" and (kind_config or kind_image):
        raise ValueError('kind_config= and kind_image= need cluster="kind".')
    if isinstance(apiserver_flags, str):
        raise TypeError('apiserver_flags= takes a list, such as ["--v=4"].')
    spec = ClusterSpec(
        provider=cluster,
        version=check_version(version) if version else None,
        api_server_flags=tuple(map(check_flag, apiserver_flags)),
        context=context,
        kind_config=Path(kind_config) if kind_config else None,
        kind_image=kind_image,
        simulations=parse_simulations(simulate),
        pod_cidr=check_pod_cidr(pod_cidr) if pod_cidr else None,
    )
    with provide(spec) as started:
        scope = Scope(started.access, started.admin, "kubeproof")
        try:
            scope.add_namespace(scope.prefix)
            yield Kube(scope, started.admin, scope.prefix)
        finally:
            # A cluster that is about to be deleted need not wait for finalizers.
            if started.access.is_ours:
                scope.entries.clear()
            for problem in scope.close(patience=FINALIZER_TIMEOUT):
                warnings.warn(problem, CleanupWarning, stacklevel=1)
