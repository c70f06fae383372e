"""Cleaning a cluster that outlives the run. Each function returns a sentence for each thing that was in the way."""

from typing import TYPE_CHECKING

from kubeproof.cluster._crds import instances_of, is_crd
from kubeproof.cluster._ledger import Entry, remove
from kubeproof.cluster._providers.provide import Cluster
from kubeproof.cluster._sweep import await_namespaces, namespaces_of, sweep

if TYPE_CHECKING:
    from kubeproof.conformance._stage.launcher import Launcher


def leave_existing(cluster: Cluster, launcher: "Launcher | None", patience: float) -> list[str]:
    admin, run_id = cluster.admin, cluster.access.run_id
    # The controller's finalizers come off only while it runs.
    problems = await_namespaces(admin, namespaces_of(admin, run_id), patience=patience)
    if launcher:
        launcher.stop()
    return problems + sweep(admin, run_id, patience=patience)


def leave_kept(cluster: Cluster, launcher: "Launcher", patience: float) -> list[str]:
    admin, scope = cluster.admin, launcher.scope
    ours = {entry.uid for entry in scope.entries}
    crds = [obj for obj in launcher.installed if is_crd(obj) and obj["metadata"]["uid"] in ours]
    instances = [Entry.of(admin, obj) for crd in crds for obj in instances_of(admin, crd)]
    problems = remove(admin, instances, own_namespaces={entry.namespace for entry in instances}, patience=patience)
    launcher.stop(gracefully=False)
    # A namespace takes seconds to go, during which the next run could not use its name.
    scope.entries = [entry for entry in scope.entries if entry.resource.kind != "Namespace"]
    return problems + scope.close(patience=patience)
