"""Creating objects so that they can all be removed again, and nothing else with them."""

import copy
import secrets
from collections.abc import Callable

from kubeproof._formats.names import slug
from kubeproof._formats.objects import Obj, dig, is_kind, title_of
from kubeproof._formats.redaction import remember_secrets
from kubeproof.cluster._access import RUN_LABEL, ClusterAccess
from kubeproof.cluster._cleanup.deletion import ObjectRef, remove
from kubeproof.cluster._client import Api, Resource, UnknownKind, ignoring
from kubeproof.cluster._crds import is_crd, wait_until_usable
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._manifests.apply import Applier
from kubeproof.cluster._polling import holds_within

__tracebackhide__ = True

_READABLE_LENGTH = 21
_CONTAINERS = (("", "Namespace"), ("apiextensions.k8s.io", "CustomResourceDefinition"))
_NAMESPACE_DEADLINE = 60.0


class Scope:
    """All that one test, or one installation, has created."""

    def __init__(
        self, access: ClusterAccess, admin: Api, name: str, *, provide_kind: Callable[[str], None] | None = None
    ) -> None:
        self.access, self.admin = access, admin
        self.prefix = f"{slug(name, _READABLE_LENGTH) or 'test'}-{secrets.token_hex(4)}"
        self.namespaces: list[str] = []
        self.entries: list[ObjectRef] = []
        self._provide_kind = provide_kind
        self._applier = Applier()
        self._closers: list[Callable[[], None]] = []

    def resource(self, api: Api, kind: str, api_version: str | None) -> Resource:
        try:
            return api.resource(kind, api_version)
        except UnknownKind:
            if self._provide_kind is None:
                raise
        self._provide_kind(kind)
        return api.resource(kind, api_version)

    def add_namespace(self, name: str) -> None:
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        self._record(self.admin.create(self.labelled(namespace)))
        # The controller-manager adds this account a moment later, and until then Pods are refused.
        with ignoring("AlreadyExists"):
            account = {"name": "default", "namespace": name}
            self.admin.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})

    def create(self, api: Api, obj: Obj) -> Obj:
        self._wait_for_old_namespace(obj)
        created = api.create(self.labelled(obj))
        self._record(created)
        self._wait_for_crds([created])
        return created

    def apply(self, api: Api, objects: list[Obj], *, place: Callable[[Obj], Obj]) -> list[Obj]:
        """Apply in order. `place` sees each object once the CRDs before it are served."""
        applied: list[Obj] = []
        new_crds: list[Obj] = []
        for obj in objects:
            if not is_crd(obj):
                self._wait_for_crds(new_crds)
                new_crds = []
            applied.append(self._apply_one(api, place(obj)))
            new_crds += applied[-1:]
        self._wait_for_crds(new_crds)
        return applied

    def is_foreign(self, obj: Obj) -> bool:
        """Whether the object is there already, and belongs to someone else."""
        metadata = obj["metadata"]
        if self.access.is_ours or metadata.get("namespace") in self.namespaces or not metadata.get("name"):
            return False
        with ignoring("NotFound"):
            live = self.admin.get(self.admin.resource_of(obj), metadata.get("namespace"), metadata["name"])
            return bool(dig(live, "metadata", "labels", RUN_LABEL) != self.access.run_id)
        return False

    def on_close(self, closer: Callable[[], None]) -> None:
        """Have `closer` called once the objects are deleted."""
        self._closers.append(closer)

    def close(self, *, patience: float) -> list[str]:
        """Delete everything, newest first, and wait for no namespace. Returns what would not go."""
        entries, self.entries = self.entries[::-1], []
        # A controller may need the namespace, and its CRDs, to finish with the objects.
        containers = [entry for entry in entries if (entry.resource.group, entry.resource.kind) in _CONTAINERS]
        contents = [entry for entry in entries if entry not in containers]
        try:
            problems = remove(self.admin, contents, own_namespaces=set(self.namespaces), patience=patience)
        finally:
            while self._closers:
                self._closers.pop()()
        return problems + remove(self.admin, containers, own_namespaces=set(), patience=patience)

    def _wait_for_old_namespace(self, obj: Obj) -> None:
        """Clean-up does not wait for a Namespace to go, so the next test to use its name must."""
        name = obj["metadata"].get("name")

        def is_not_terminating() -> bool:
            with ignoring("NotFound"):
                return "deletionTimestamp" not in self.admin.get(self.admin.resource_of(obj), None, name)["metadata"]
            return True

        if is_kind(obj, "Namespace") and name and name not in self.namespaces:
            holds_within(_NAMESPACE_DEADLINE, is_not_terminating)

    def _apply_one(self, api: Api, obj: Obj) -> Obj:
        self._wait_for_old_namespace(obj)
        if self.is_foreign(obj):
            raise ClusterError(
                f"{title_of(obj)} exists already and this run did not create it, so it is not overwritten. "
                "Give yours another name; or, if a killed run left it, use `kubeproof sweep`."
            )
        labelled = self.labelled(obj)
        applied, is_new = self._applier.apply(api, labelled)
        if is_new:
            self._record(applied)
        return applied

    def labelled(self, obj: Obj) -> Obj:
        """Label for `kubeproof sweep`. A cluster of ours is never swept, so there only namespaces are labelled."""
        remember_secrets(obj)
        if self.access.is_ours and not is_kind(obj, "Namespace"):
            return obj
        labelled = copy.deepcopy(obj)
        labelled["metadata"]["labels"] = dig(obj, "metadata", "labels", default={}) | self.access.run_labels
        return labelled

    def _record(self, obj: Obj) -> None:
        if dig(obj, "metadata", "uid"):  # reviews are answered, not stored
            self.entries.append(ObjectRef.of(self.admin, obj))
        if (obj["apiVersion"], obj["kind"]) == ("v1", "Namespace"):
            self.namespaces.append(obj["metadata"]["name"])

    def _wait_for_crds(self, objects: list[Obj]) -> None:
        wait_until_usable(self.admin, list(filter(is_crd, objects)), single_server=self.access.is_ours)
