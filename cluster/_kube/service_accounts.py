"""Acting as a ServiceAccount."""

import secrets
from pathlib import Path

from kubeproof._formats.objects import Obj
from kubeproof.cluster._access import ClusterAccess
from kubeproof.cluster._cleanup.scope import Scope
from kubeproof.cluster._client import Api
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._kubeconfig import read_current, write_kubeconfig
from kubeproof.cluster._polling import holds_within

_RBAC = "rbac.authorization.k8s.io"
_TOKEN_SECONDS = 24 * 60 * 60
_BINDING_DEADLINE = 30.0


def account_kubeconfig(access: ClusterAccess, admin: Api, namespace: str, name: str) -> Path:
    request = {"spec": {"expirationSeconds": _TOKEN_SECONDS}}
    token = admin.post(admin.resource("ServiceAccount", "v1"), namespace, name, "token", request)["status"]["token"]
    cluster, _ = read_current(access.kubeconfig)
    path = access.folder / f"{secrets.token_hex(8)}.kubeconfig"
    return write_kubeconfig(path, cluster=cluster, user={"token": token}, namespace=namespace)


def client_with_rules(scope: Scope, namespace: str, rules: list[Obj]) -> Api:
    """A new account that holds `rules` in the whole cluster, returned once they are in force."""
    name = f"{scope.prefix}-{secrets.token_hex(3)}"
    account = {"name": name, "namespace": namespace}
    rbac = {"apiVersion": f"{_RBAC}/v1", "metadata": {"name": name}}
    scope.create(scope.admin, {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
    role = scope.create(scope.admin, rbac | {"kind": "ClusterRole", "rules": rules})
    binding = {
        "kind": "ClusterRoleBinding",
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", **account}],
    }
    scope.create(scope.admin, rbac | binding)

    kubeconfig = account_kubeconfig(scope.access, scope.admin, namespace, name)
    api = Api(kubeconfig)
    api.discovery = scope.admin.discovery
    scope.on_close(kubeconfig.unlink)
    scope.on_close(api.close)
    if not holds_within(_BINDING_DEADLINE, lambda: _holds(api, namespace, role.get("rules") or [])):
        raise ClusterError(f"The rules bound to {name} were not in force after {_BINDING_DEADLINE:g}s.")
    return api


def _holds(api: Api, namespace: str, rules: list[Obj]) -> bool:
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectRulesReview",
        "spec": {"namespace": namespace},
    }
    status = api.create(review)["status"]
    in_force = (status.get("resourceRules") or []) + (status.get("nonResourceRules") or [])
    return all(rule in in_force for rule in rules)
