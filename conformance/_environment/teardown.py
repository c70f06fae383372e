"""Cleaning a cluster that outlives the run. Each function returns a message for each problem."""

from typing import TYPE_CHECKING

from kubeproof.cluster._internal import (
    Cluster,
    ObjectRef,
    await_namespaces,
    instances_of,
    is_crd,
    namespaces_of,
    remove,
    sweep,
)

if TYPE_CHECKING:
    from kubeproof.conformance._environment.launcher import Launcher


def clean_existing_cluster(cluster: Cluster, launcher: "Launcher | None", patience: float) -> list[str]:
    admin, run_id = cluster.admin, cluster.access.run_id
    # The controller's finalizers come off only while it runs.
    problems = await_namespaces(admin, namespaces_of(admin, run_id), patience=patience)
    if launcher:
        launcher.shut_down(gracefully=True)
    return problems + sweep(admin, run_id, patience=patience)


def clean_kept_cluster(cluster: Cluster, launcher: "Launcher", patience: float) -> list[str]:
    admin, scope = cluster.admin, launcher.scope
    ours = {entry.uid for entry in scope.entries}
    crds = [obj for obj in launcher.installed if is_crd(obj) and obj["metadata"]["uid"] in ours]
    instances = [ObjectRef.of(admin, obj) for crd in crds for obj in instances_of(admin, crd)]
    problems = remove(admin, instances, own_namespaces={entry.namespace for entry in instances}, patience=patience)
    launcher.shut_down(gracefully=False)
    # A namespace takes seconds to go, during which the next run could not use its name.
    scope.entries = [
        entry for entry in scope.entries if (entry.resource.group, entry.resource.kind) != ("", "Namespace")
    ]
    return problems + scope.close(patience=patience)
