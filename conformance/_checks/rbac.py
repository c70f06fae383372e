"""The RBAC rules that a controller's requests needed, and those that it was granted and did not need."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import TypeAlias

from kubeproof._formats.objects import Obj
from kubeproof.cluster._internal import Exchange
from kubeproof.conformance._checks.keys import RBAC_GROUP, GroupKind, Key
from kubeproof.conformance._checks.objects import Objects

# A group, a resource with its subresource, and a verb.
_Permission: TypeAlias = tuple[str, str, str]


def rules_used(exchanges: Iterable[Exchange]) -> list[str]:
    """Lines of YAML, for a ClusterRole's `rules`."""
    return _as_rules(_used(exchanges))


def rules_unused(granted: Iterable[Obj], exchanges: Iterable[Exchange]) -> list[str]:
    """A wildcard counts as used if any request needed it. Finalizers are left out, as no request names them."""
    used = _used(exchanges)

    def is_used(permission: _Permission) -> bool:
        return any(all(ours in ("*", theirs) for ours, theirs in zip(permission, it, strict=True)) for it in used)

    permissions = {
        permission
        for rule in granted
        for permission in product(rule.get("apiGroups", []), rule.get("resources", []), rule["verbs"])
    }
    return _as_rules(it for it in permissions if not (is_used(it) or it[1].endswith("/finalizers")))


def granted_to(service_account: str, objects: Objects) -> Iterator[Obj]:
    """The rules of the roles that are bound to `NAMESPACE/NAME` by name."""
    for kind in ("ClusterRoleBinding", "RoleBinding"):
        for binding in objects.list(GroupKind(RBAC_GROUP, kind), f"{RBAC_GROUP}/v1", None):
            own, role = binding["metadata"].get("namespace"), binding["roleRef"]
            accounts = (it for it in binding.get("subjects", []) if it["kind"] == "ServiceAccount")
            if any(f"{it.get('namespace') or own}/{it['name']}" == service_account for it in accounts):
                key = Key(
                    GroupKind(RBAC_GROUP, role["kind"]),
                    own if role["kind"] == "Role" else None,
                    role["name"],
                    f"{RBAC_GROUP}/v1",
                )
                yield from (objects.get(key) or {}).get("rules") or []


def _used(exchanges: Iterable[Exchange]) -> set[_Permission]:
    """What the server forbade, or never saw, was not used. An apply that creates needs both verbs."""
    return {
        (it.group, f"{it.resource}/{it.subresource}".rstrip("/"), verb)
        for it in exchanges
        if it.kind and it.code != 403 and not (it.fault or "").isdigit()
        for verb in ([*it.verbs, "create"] if it.code == 201 else it.verbs)
    }


def _as_rules(permissions: Iterable[_Permission]) -> list[str]:
    verbs: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for group, resource, verb in sorted(permissions):
        verbs[group, resource].append(verb)
    resources: defaultdict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for (group, resource), needed in verbs.items():
        resources[group, tuple(needed)].append(resource)
    return [
        line
        for (group, shared_verbs), names in resources.items()
        for line in (
            f"- apiGroups: {json.dumps([group])}",
            f"  resources: {json.dumps(names)}",
            f"  verbs: {json.dumps(shared_verbs)}",
        )
    ]
