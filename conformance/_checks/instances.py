"""The instances of one sample: creating them with their dependencies, reading their state, and removing them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from kubeproof._formats.objects import Obj, dig, holding_finalizers, in_namespace, title_of
from kubeproof.cluster import ApiError, UnknownKind
from kubeproof.cluster._internal import Exchange, Scope, ignoring
from kubeproof.conformance._checks.baseline import State, is_nearly_gone
from kubeproof.conformance._checks.controller import ProxiedController
from kubeproof.conformance._checks.instance import SampleInstance, WriteLog
from kubeproof.conformance._checks.keys import CONFIG_MAP, NAMESPACE, SECRET, GroupKind, Key
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.outcomes import Difference, Refused, Unjudged
from kubeproof.conformance._checks.random_names import new_namespace_name, token
from kubeproof.conformance._checks.sample import Sample
from kubeproof.conformance._checks.traffic import Traffic


class SampleInstances:
    """Dependencies in the subject's namespace are copied for each instance. All instances share the others."""

    def __init__(
        self, sample: Sample, scope: Scope, objects: Objects, controller: ProxiedController, traffic: Traffic
    ) -> None:
        self._scope, self._api, self._objects = scope, scope.admin, objects
        self._controller, self._wait, self._traffic = controller, controller.waiter, traffic
        self.sample = sample
        self.are_namespaced = self._is_namespaced(sample.subject)
        self.can_be_renamed = True
        self._namespaces: dict[str, list[Key]] = {}
        self._copied = [obj for obj in sample.dependencies if self._moves_with_subject(obj)]
        self._shared_to_create = [obj for obj in sample.dependencies if obj not in self._copied]
        self.may_compete = any(GroupKind.of(it) not in (NAMESPACE, CONFIG_MAP, SECRET) for it in self._shared_to_create)
        """Whether instances share something that may have room for only a few, such as a quota."""

    def new_name(self) -> str:
        return f"{self.sample.kind.name.lower()[:8]}-{token()}"

    def accepts(self, name: str) -> bool:
        """Whether the API takes the subject under this name."""
        self._create_shared_dependencies()
        namespace = next(iter(self._namespaces), None) or (self._new_namespace() if self.are_namespaced else None)
        try:
            self._api.create(self._manifest(name, namespace), dry_run=True)
        except ApiError as error:
            return error.status == 409
        return True

    def new(self, name: str | None = None, namespace: str | None = None) -> SampleInstance:
        """An instance that is yet to be created, in a namespace that holds its dependencies."""
        name = name or (self.new_name() if self.can_be_renamed else self.sample.name)
        self._create_shared_dependencies()
        if self.are_namespaced and namespace not in self._namespaces:
            namespace = self._new_namespace(namespace)
        self._traffic.finished_namespaces.discard(namespace)
        dependencies = self._namespaces[namespace] if namespace else []
        return SampleInstance(self._manifest(name, namespace), dependencies, has_unique_name=name != self.sample.name)

    def create(self, *batch: SampleInstance) -> None:
        """Instances may be created together only if the controller's writes show which of them they are for."""
        if self._controller.is_running and any(self._controller.has_watched(GroupKind.of(it)) for it in self._copied):
            self._wait.settle()  # so that its writes for the dependencies are not counted for the subject
        self.begin_phase(*batch)
        for instance in batch:
            self._traffic.instances = list(dict.fromkeys([*self._traffic.instances, instance]))
            self._controller.timeline.add(f"{instance} is created")
            instance.admitted = self._create(instance.manifest)
            self._traffic.remember_created(instance.admitted)

    def recreate(self, old: SampleInstance) -> SampleInstance:
        """Create an instance in a deleted one's place. What the old one left behind counts as the new one's."""
        new = SampleInstance(old.manifest, old.dependencies, old.has_unique_name, children=old.children)
        self._traffic.instances = [new, *self._traffic.instances]
        self.create(new)
        return new

    def delete(self, *batch: SampleInstance) -> None:
        self.begin_phase(*batch)
        for instance in batch:
            self._controller.timeline.add(f"{instance} is deleted")
            try:
                self._objects.delete(instance.key, instance.uid)
            except ApiError as error:
                raise _refusal(f"delete {instance}", error) from None

    def begin_phase(self, *batch: SampleInstance) -> None:
        """Give each instance an empty log for the writes that follow."""
        self._traffic.focus = batch[0] if len(batch) == 1 else None
        for instance in batch:
            instance.log = WriteLog(began=self._wait.now())

    def target_of(self, exchange: Exchange) -> SampleInstance | None:
        """The instance that a write is for."""
        return self._traffic.instance_for(exchange)

    def state(self, instance: SampleInstance) -> State:
        objects = {}
        for key in instance.keys:
            obj = self._objects.get(key)
            if obj and not is_nearly_gone(obj):
                if key not in instance.status_written and self._objects.has_status_subresource(key):
                    obj.pop("status", None)
                objects[key] = obj
        return State(objects, frozenset(objects.keys() & instance.children.keys()), instance.placeholders)

    def checkpoint(self, instance: SampleInstance) -> State:
        """The present state. From now on, a write counts as a change only if it departs from this."""
        state = self.state(instance)
        self._traffic.remember(state.objects.values())
        return state

    def leftovers(self, instance: SampleInstance, *, usual: Counter[str] | None = None) -> list[Difference]:
        """What remains of a deleted instance, beyond what `usual` counts by topic."""
        found = list(self._leftovers(instance))
        beyond = Counter(difference.topic for difference in found) - (usual or Counter())
        return [difference for difference in found if difference.topic in beyond]

    def clear(self) -> None:
        """Remove every instance and its children by force. Namespaces stay to the end, as deleting them is slow."""
        instances, self._traffic.instances, self._traffic.focus = self._traffic.instances, [], None
        self._traffic.finished_namespaces.update(self._namespaces)
        for instance in instances:
            for key, uid in {instance.key: instance.uid, **instance.children}.items():
                if uid:
                    with suppress(ApiError, UnknownKind):  # as when a webhook is down; the end of the run tries again
                        self._objects.force_delete(key, uid)

    def _leftovers(self, instance: SampleInstance) -> Iterator[Difference]:
        objects = {key: self._objects.get(key) for key in (instance.key, *instance.children)}
        # Kubernetes takes seconds to empty a namespace.
        terminating = {
            key.name for key, obj in objects.items() if key.kind == NAMESPACE and obj and is_nearly_gone(obj)
        }
        for key, obj in objects.items():
            if obj and not is_nearly_gone(obj) and (key.namespace not in terminating or holding_finalizers(obj)):
                topic = f"{key.kind.qualified} left"
                if dig(obj, "metadata", "deletionTimestamp"):
                    held = ", ".join(holding_finalizers(obj))
                    yield Difference(topic, f"{key} is stuck, held by the finalizer {held}.")
                else:
                    yield Difference(topic, f"{key} is left behind.")

    def _manifest(self, name: str, namespace: str | None) -> Obj:
        manifest = self.sample.moved(self.sample.subject, namespace)
        manifest["metadata"]["name"] = name
        return manifest

    def _new_namespace(self, name: str | None = None) -> str:
        name = name or new_namespace_name()
        self._traffic.focus = None
        self._scope.add_namespace(name)
        key = Key.of_namespace(name)
        self._namespaces[name] = [key]
        for obj in self._copied:
            if GroupKind.of(obj) == NAMESPACE:
                labels = {part: dig(obj, "metadata", part, default={}) for part in ("labels", "annotations")}
                self._objects.patch(key, {"metadata": labels})
            else:
                self._namespaces[name].append(self._create_dependency(self.sample.moved(obj, name)))
        return name

    def _create_shared_dependencies(self) -> None:
        shared = sorted(self._shared_to_create, key=lambda obj: GroupKind.of(obj) != NAMESPACE)
        self._shared_to_create = []
        for obj in shared:
            namespace = dig(obj, "metadata", "namespace", default="default") if self._is_namespaced(obj) else None
            if namespace and not self._objects.get(Key.of_namespace(namespace)):
                self._scope.add_namespace(namespace)
            self._create_dependency(in_namespace(obj, namespace))
        if shared:
            self._wait.settle()

    def _create_dependency(self, obj: Obj) -> Key:
        """Create a dependency with its status. One that exists is used as it is."""
        key = Key.of(obj)
        if not self._objects.get(key):
            self._create(obj)
            if obj.get("status") and self._objects.has_status_subresource(key):
                with ignoring("NotFound"):
                    self._objects.patch(key, {"status": obj["status"]}, subresource="status")
        return key

    def _create(self, obj: Obj) -> Obj:
        """A controller that has only just started may not answer its webhooks yet."""
        deadline = self._wait.now() + self._wait.usual_patience
        while True:
            try:
                return self._scope.create(self._api, obj)
            except ApiError as error:
                refusal = _refusal(f"create {title_of(obj)}", error)
            if not (refusal.by_webhook and self._controller.is_running and self._wait.now() < deadline):
                raise refusal
            self._wait.sleep(self._wait.timeouts.webhook_retry_interval)

    def _moves_with_subject(self, obj: Obj) -> bool:
        if not self.are_namespaced:
            return False
        if GroupKind.of(obj) == NAMESPACE:
            return bool(obj["metadata"]["name"] == self.sample.namespace)
        namespace = dig(obj, "metadata", "namespace", default=self.sample.namespace)
        return self._is_namespaced(obj) and namespace == self.sample.namespace

    def _is_namespaced(self, obj: Obj) -> bool:
        try:
            return self._api.resource_of(obj).namespaced
        except UnknownKind as error:
            raise Unjudged(f"{self.sample.path}: {error} Give that in --install") from None


def _refusal(action: str, error: ApiError) -> Refused:
    by_webhook = error.status >= 500 and "webhook" in error.message
    return Refused(f"the API server refused to {action}: {error}", by_webhook=by_webhook)
