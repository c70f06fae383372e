"""The RBAC rules that a controller's requests needed."""

import json
from collections import defaultdict
from collections.abc import Iterable

from kubeproof.cluster._internal import Exchange


def rules_used(exchanges: Iterable[Exchange]) -> list[str]:
    """Lines of YAML, for a ClusterRole's `rules`. What the server forbade, or never saw, was not used."""
    verbs: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for it in exchanges:
        if it.kind and it.code != 403 and not (it.fault or "").isdigit():
            needed = verbs[it.group, f"{it.resource}/{it.subresource}".rstrip("/")]
            needed.update([*it.verbs, "create"] if it.code == 201 else it.verbs)  # an apply that creates needs both
    resources: defaultdict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for (group, resource), needed in sorted(verbs.items()):
        resources[group, tuple(sorted(needed))].append(resource)
    return [
        line
        for (group, shared_verbs), names in resources.items()
        for line in (
            f"- apiGroups: {json.dumps([group])}",
            f"  resources: {json.dumps(names)}",
            f"  verbs: {json.dumps(shared_verbs)}",
        )
    ]
