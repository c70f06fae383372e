"""What the controller under test may read, changed through real RBAC on its own ServiceAccount."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from kubeproof.cluster import Handle, Kube
from kubeproof.matchers import eventually
from kubeproof.suites._objects import Obj, manifest

_RBAC = "rbac.authorization.k8s.io"


class Permissions:
    """Reads and changes the controller's `get` permissions. Name a resource as kubectl does: `deployments.apps`."""

    def __init__(self, kube: Kube, service_account: str) -> None:
        self._kube = kube
        namespace, name = service_account.split("/")
        self._user = f"system:serviceaccount:{namespace}:{name}"
        self._subject = {"kind": "ServiceAccount", "namespace": namespace, "name": name}

    def may_read(self, resource: str) -> bool:
        plural, _, group = resource.partition(".")
        request = {"namespace": self._kube.namespace, "verb": "get", "group": group, "resource": plural}
        spec = {"user": self._user, "resourceAttributes": request}
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}
        return bool(self._kube.dry_run(review)["status"]["allowed"])

    def grant(self, resource: str) -> None:
        """Allow `get` on the resource in the test's namespace."""
        plural, _, group = resource.partition(".")
        rule = {"apiGroups": [group], "resources": [plural], "verbs": ["get"]}
        role = self._kube.create(manifest(f"{_RBAC}/v1", "Role", plural, rules=[rule]))
        bound = {"roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": role.name}, "subjects": [self._subject]}
        self._kube.create(manifest(f"{_RBAC}/v1", "RoleBinding", plural, **bound))
        self._await(resource, allowed=True)

    @contextmanager
    def forbidding(self, resource: str) -> Iterator[None]:
        """Remove `get` on the resource from the controller's ClusterRoles for the length of the block."""
        with ExitStack() as restore:
            if self.may_read(resource):
                restore.callback(self._await, resource, allowed=True)
                for role in self._cluster_roles():
                    rules = role.get()["rules"]
                    restore.callback(role.patch, {"rules": rules})
                    role.patch({"rules": [part for rule in rules for part in _without_get(rule, resource)]})
                self._await(resource, allowed=False)
            yield

    def _cluster_roles(self) -> list[Handle]:
        bindings = self._kube.all("ClusterRoleBinding", where=lambda found: self._subject in found.get("subjects", []))
        return [self._kube.ref("ClusterRole", binding["roleRef"]["name"]) for binding in bindings.get()]

    def _await(self, resource: str, *, allowed: bool) -> None:
        eventually(lambda: self.may_read(resource)).should(allowed)


def _without_get(rule: Obj, resource: str) -> list[Obj]:
    """Split a rule into rules that grant the same, except `get` on this resource."""
    plural, _, group = resource.partition(".")
    if group not in rule.get("apiGroups", []) or plural not in rule["resources"]:
        return [rule]
    parts = [
        rule | {key: [value for value in rule[key] if value != unwanted]}
        for key, unwanted in {"apiGroups": group, "resources": plural, "verbs": "get"}.items()
    ]
    return [part for part in parts if part["apiGroups"] and part["resources"] and part["verbs"]]
