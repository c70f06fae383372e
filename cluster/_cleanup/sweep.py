"""Finding and removing what a run has left on a cluster that outlives it."""

from collections.abc import Iterator
from contextlib import suppress

from kubeproof._formats.objects import Obj, dig, is_kind
from kubeproof.cluster._access import RUN_LABEL
from kubeproof.cluster._cleanup.deletion import ObjectRef, remove
from kubeproof.cluster._client import Api, ApiError, Query, UnknownKind, label_selector
from kubeproof.cluster._crds import instances_of, is_crd
from kubeproof.cluster._polling import holds_within

_NAMESPACE_DEADLINE = 120.0


def objects_by_run(api: Api) -> dict[str, list[Obj]]:
    runs: dict[str, list[Obj]] = {}
    for obj in everything(api, labels=RUN_LABEL):
        runs.setdefault(obj["metadata"]["labels"][RUN_LABEL], []).append(obj)
    return runs


def sweep(api: Api, run_id: str, *, patience: float) -> list[str]:
    """Delete all that has this run's label. Returns a message for each problem."""
    objects = list(everything(api, labels=label_selector({RUN_LABEL: run_id})))
    namespaces = {obj["metadata"]["name"] for obj in objects if is_kind(obj, "Namespace")}
    # Webhooks go first, as one that nobody serves may refuse every other deletion.
    objects.sort(key=lambda obj: not obj["kind"].endswith("WebhookConfiguration"))
    entries = [ObjectRef.of(api, obj) for obj in objects if not is_crd(obj)]
    problems = remove(api, entries, own_namespaces=namespaces, patience=patience)
    problems += await_namespaces(api, namespaces, patience=patience)
    for crd in filter(is_crd, objects):
        problems += _remove_unused(api, crd, patience)
    return problems


def namespaces_of(api: Api, run_id: str) -> set[str]:
    query = Query(api.resource("Namespace", "v1"), labels=label_selector({RUN_LABEL: run_id}))
    return {namespace["metadata"]["name"] for namespace in api.list(query).items}


def await_namespaces(api: Api, names: set[str], *, patience: float) -> list[str]:
    """Wait for deleted namespaces to go, and remove any finalizer in them that remains after `patience`."""
    terminating = Query(api.resource("Namespace", "v1"), fields="status.phase=Terminating")

    def remaining() -> set[str]:
        return names & {namespace["metadata"]["name"] for namespace in api.list(terminating).items}

    if not (left := remaining()):
        return []
    held = [ObjectRef.of(api, obj) for obj in everything(api, namespaces=left) if dig(obj, "metadata", "finalizers")]
    problems = remove(api, held, own_namespaces=left, patience=patience)
    if not holds_within(_NAMESPACE_DEADLINE, lambda: not remaining()):
        problems.append(f"These namespaces are still terminating: {', '.join(sorted(remaining()))}.")
    return problems


def _remove_unused(api: Api, crd: Obj, patience: float) -> list[str]:
    """Deleting a CRD deletes its objects, and those that are left may be someone else's."""
    entry = ObjectRef.of(api, crd)
    if others := instances_of(api, crd):
        example = ObjectRef.of(api, others[0])
        return [f"{entry} is left in place: it has objects that this run did not label, such as {example}."]
    return remove(api, [entry], own_namespaces=set(), patience=patience)


def everything(api: Api, *, labels: str = "", namespaces: set[str] | None = None) -> Iterator[Obj]:
    for resource in api.discovery.preferred():
        if {"list", "delete"} <= resource.verbs and (resource.namespaced or namespaces is None):
            for namespace in namespaces or [None]:
                # What we may not list, we cannot have created.
                with suppress(ApiError, UnknownKind):
                    yield from api.list(Query(resource, namespace, labels=labels)).items
