"""The namespaces of a sample's instances, and the objects that they depend on."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kubeproof._formats.objects import Obj, dig, in_namespace, title_of
from kubeproof.cluster import ApiError, UnknownKind
from kubeproof.cluster._internal import Scope, ignoring
from kubeproof.conformance._checks.controller import ProxiedController
from kubeproof.conformance._checks.edit import Change, edited, merge_patch
from kubeproof.conformance._checks.keys import CONFIG_MAP, NAMESPACE, SECRET, GroupKind, Key
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.outcomes import Refused, Unjudged, refusal
from kubeproof.conformance._checks.random_names import new_namespace_name
from kubeproof.conformance._checks.sample import Sample
from kubeproof.conformance._checks.traffic import Traffic


class Dependencies:
    """Those in the subject's namespace are copied for each instance. All instances share the others."""

    def __init__(
        self, sample: Sample, scope: Scope, objects: Objects, controller: ProxiedController, traffic: Traffic
    ) -> None:
        self._sample, self._scope, self._objects = sample, scope, objects
        self._controller, self._wait, self._traffic = controller, controller.waiter, traffic
        self.subject_is_namespaced = self._is_namespaced(sample.subject)
        self.only_namespace: str | None = None
        """The namespace of all instances, if the controller watches no other."""
        self.namespaces: dict[str, list[Key]] = {}
        """Those made for instances, each with its own key and those of the copies in it."""
        self._copied = [obj for obj in sample.dependencies if self._moves_with_subject(obj)]
        self._shared = [obj for obj in sample.dependencies if obj not in self._copied]
        self._created: dict[Key, Obj] = {}
        self._shared_keys: list[Key] = []
        self._has_shared = False

    @property
    def may_run_out(self) -> bool:
        """Whether instances share something that may have room for only a few, such as a quota."""
        return any(GroupKind.of(it) not in (NAMESPACE, CONFIG_MAP, SECRET) for it in self._shared)

    @property
    def copies_are_watched(self) -> bool:
        return any(self._controller.has_watched(GroupKind.of(it)) for it in self._copied)

    def confine_to(self, namespace: str) -> None:
        """Put every instance into this namespace, which then holds one copy of the dependencies for all."""
        if self.subject_is_namespaced and not self.only_namespace:
            self.only_namespace = namespace
            moved = [self._sample.moved(obj, namespace) for obj in self._copied if GroupKind.of(obj) != NAMESPACE]
            self._shared, self._copied = [*self._shared, *moved], []

    def namespace(self, name: str | None = None) -> str | None:
        """A namespace for an instance, with all dependencies in place. With no name it is a new one."""
        self._create_shared()
        if self.only_namespace or not self.subject_is_namespaced:
            return self.only_namespace
        return name if name in self.namespaces else self._new_namespace(name or new_namespace_name())

    def changeable(self, namespace: str | None) -> list[Key]:
        """Of an instance's dependencies, those that this run created and whose kind the controller reads."""
        own = [key for key in self.namespaces.get(namespace or "", []) if key.kind != NAMESPACE]
        shared = [key for key in self._shared_keys if key in self._created]
        # A Namespace would take the other dependencies with it.
        occupied = {Key.of_namespace(key.namespace) for key in shared if key.namespace}
        return [key for key in (*own, *shared) if key not in occupied and self._controller.has_read(key.kind)]

    def manifest_of(self, key: Key) -> Obj:
        return self._created[key]

    @contextmanager
    def absent(self, key: Key, *, by_force: bool) -> Iterator[None]:
        """Delete a dependency, and create it again after the block."""
        self._controller.timeline.add(f"{key} is deleted")
        try:
            self._remove(key, by_force=by_force)
            yield
        finally:
            self._remove(key, by_force=True)
            self._controller.timeline.add(f"{key} is created")
            self._create_dependency(self._created[key])

    @contextmanager
    def changed(self, key: Key, change: Change) -> Iterator[None]:
        """Edit a dependency, and put it back after the block. Raises Refused."""
        old = self._created[key]
        try:
            self._objects.patch(key, merge_patch(old, new := edited(old, change)))
        except ApiError as error:
            raise refusal(f"edit {key}", error) from None
        self._controller.timeline.add(f"{key} is edited")
        try:
            yield
        finally:
            with suppress(ApiError):
                self._objects.patch(key, merge_patch(new, old))

    def delete_namespace(self, name: str) -> None:
        key = self.namespaces.pop(name)[0]
        self._remove(key, by_force=False)
        self._controller.timeline.add(f"{key} is deleted")

    def create(self, obj: Obj) -> Obj:
        """A controller that has only just started may not answer its webhooks yet. Raises Refused."""
        deadline = self._wait.now() + self._wait.usual_patience
        while True:
            try:
                return self._scope.create(self._scope.admin, obj)
            except ApiError as error:
                refused = refusal(f"create {title_of(obj)}", error)
            if not (refused.by_webhook and self._controller.is_running and self._wait.now() < deadline):
                raise refused
            self._wait.sleep(self._wait.timeouts.webhook_retry_interval)

    def _remove(self, key: Key, *, by_force: bool) -> None:
        if obj := self._objects.get(key):
            try:
                (self._objects.force_delete if by_force else self._objects.delete)(key, obj["metadata"]["uid"])
            except ApiError as error:
                raise refusal(f"delete {key}", error) from None
        if by_force and not self._wait.until(lambda: not self._objects.get(key), self._wait.start_deadline):
            raise Refused(f"{key} did not go when it was deleted", by_webhook=False)

    def _new_namespace(self, name: str) -> str:
        self._traffic.focus = None
        self._scope.add_namespace(name)
        key = Key.of_namespace(name)
        self.namespaces[name] = [key]
        for obj in self._copied:
            if GroupKind.of(obj) == NAMESPACE:
                labels = {part: dig(obj, "metadata", part, default={}) for part in ("labels", "annotations")}
                self._objects.patch(key, {"metadata": labels})
            else:
                copy = self._sample.moved(obj, name)
                self.namespaces[name].append(self._create_dependency(copy))
                self._created[Key.of(copy)] = copy  # Kubernetes may have made it first, as ServiceAccount default
        return name

    def _create_shared(self) -> None:
        if self._has_shared:
            return
        self._has_shared = True
        self._ensure_namespace(self.only_namespace)
        for obj in sorted(self._shared, key=lambda obj: GroupKind.of(obj) != NAMESPACE):
            namespace = dig(obj, "metadata", "namespace", default="default") if self._is_namespaced(obj) else None
            self._ensure_namespace(namespace)
            self._shared_keys.append(self._create_dependency(in_namespace(obj, namespace)))
        if self._shared:
            self._wait.settle()

    def _ensure_namespace(self, name: str | None) -> None:
        if name and not self._objects.get(Key.of_namespace(name)):
            self._scope.add_namespace(name)

    def _create_dependency(self, obj: Obj) -> Key:
        """Create a dependency with its status. One that exists is used as it is."""
        key = Key.of(obj)
        if not self._objects.get(key):
            self.create(obj)
            self._created[key] = obj
            if obj.get("status") and self._objects.has_status_subresource(key):
                with ignoring("NotFound"):
                    self._objects.patch(key, {"status": obj["status"]}, subresource="status")
        return key

    def _moves_with_subject(self, obj: Obj) -> bool:
        if not self.subject_is_namespaced:
            return False
        if GroupKind.of(obj) == NAMESPACE:
            return bool(obj["metadata"]["name"] == self._sample.namespace)
        namespace = dig(obj, "metadata", "namespace", default=self._sample.namespace)
        return self._is_namespaced(obj) and namespace == self._sample.namespace

    def _is_namespaced(self, obj: Obj) -> bool:
        try:
            return self._scope.admin.resource_of(obj).namespaced
        except UnknownKind as error:
            raise Unjudged(f"{self._sample.path}: {error} Give that in --install") from None
