"""The instances of one sample: creating and editing them, reading their state, and removing them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from kubeproof._formats.objects import Obj, dig, holding_finalizers
from kubeproof.cluster import ApiError, UnknownKind
from kubeproof.cluster._internal import Exchange, Scope
from kubeproof.conformance._checks import workloads
from kubeproof.conformance._checks.baseline import State, is_nearly_gone
from kubeproof.conformance._checks.controller import ProxiedController
from kubeproof.conformance._checks.dependencies import Dependencies
from kubeproof.conformance._checks.edit import Change, edited, in_words, merge_patch
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.fields import replacing
from kubeproof.conformance._checks.instance import SampleInstance, WriteLog
from kubeproof.conformance._checks.keys import NAMESPACE, Key
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.outcomes import Difference, Refused, refusal
from kubeproof.conformance._checks.random_names import token
from kubeproof.conformance._checks.sample import Sample
from kubeproof.conformance._checks.side_effects import Fact, SideEffects, facts_of, modifications
from kubeproof.conformance._checks.traffic import Traffic

# With this many objects, finding out which of them are gone is cheaper than a delete for each.
_WORTH_A_READ = 10


class SampleInstances:
    def __init__(
        self,
        sample: Sample,
        scope: Scope,
        objects: Objects,
        controller: ProxiedController,
        traffic: Traffic,
        exemptions: Exemptions,
    ) -> None:
        self._api, self._objects, self._exemptions = scope.admin, objects, exemptions
        self._controller, self._wait, self._traffic = controller, controller.waiter, traffic
        self.sample = sample
        self.dependencies = Dependencies(sample, scope, objects, controller, traffic)
        self.can_be_renamed = True
        self.is_singleton = False
        self._in_the_way: list[Key] = []

    @property
    def have_own_namespaces(self) -> bool:
        return self.dependencies.subject_is_namespaced and not self.dependencies.only_namespace

    def follow_watched_namespace(self) -> None:
        """If the running controller reads the sample's kind in a few namespaces only, put the instances into one."""
        namespaces = {read.namespace for read in self._controller.reads_of(self.sample.kind)}
        # One that reads in kube-public goes through all namespaces in turn.
        if namespaces and namespaces.isdisjoint({None, "kube-public"}) and not self.dependencies.namespaces:
            own = self.sample.namespace
            self.dependencies.confine_to(own if own in namespaces else min(map(str, namespaces)))

    def new_name(self) -> str:
        return f"{self.sample.kind.name.lower()[:8]}-{token()}"

    def accepts(self, name: str) -> bool:
        """Whether the API takes the subject under this name."""
        try:
            self._dry_run(name, ())
        except ApiError as error:
            return error.status == 409
        return True

    def admitted(self, change: Change) -> Obj | None:
        """The edited subject as the API would store it, or None if it is refused."""
        with suppress(ApiError, LookupError):
            return self._dry_run(self.sample.name, change)
        return None

    def unknown_fields(self, change: Change) -> str | None:
        """What the API says if the change has a field that the schema lacks."""
        try:
            self._dry_run(self.sample.name, change)
        except ApiError as error:
            return error.message if "strict decoding error" in error.message else None
        return None

    def new(self, name: str | None = None, namespace: str | None = None, *, change: Change = ()) -> SampleInstance:
        """An instance that is yet to be created, in a namespace that holds its dependencies."""
        name = name or (self.new_name() if self.can_be_renamed else self.sample.name)
        namespace = self.dependencies.namespace(namespace)
        self._traffic.finished_namespaces.discard(namespace)
        return SampleInstance(
            self._manifest(name, namespace, change),
            self.dependencies.namespaces.get(namespace or "", []),
            has_unique_name=name != self.sample.name,
            has_own_namespace=self.have_own_namespaces,
        )

    def create(self, *batch: SampleInstance) -> None:
        """Instances may be created together only if the controller's writes show which of them they are for."""
        if self._controller.is_running and self.dependencies.copies_are_watched:
            self._wait.settle()  # so that its writes for the dependencies are not counted for the subject
        self.begin_phase(*batch)
        for instance in batch:
            self._traffic.instances = list(dict.fromkeys([*self._traffic.instances, instance]))
            self._controller.timeline.add(f"{instance} is created")
            instance.admitted = self.dependencies.create(instance.manifest)
            self._traffic.remember_created(instance.admitted)

    def recreate(self, old: SampleInstance) -> SampleInstance:
        """Create an instance in a deleted one's place. What the old one left behind counts as the new one's."""
        new = replace(old, admitted={}, status_written=set(), log=WriteLog())
        self._traffic.instances = [new, *self._traffic.instances]
        self.create(new)
        return new

    def edit(self, changes: Mapping[SampleInstance, Change]) -> dict[SampleInstance, Refused]:
        """Make each subject the sample with that change. Returns the edits that the API refused."""
        self.begin_phase(*changes)
        refused = {}
        for instance, change in changes.items():
            manifest = self._manifest(instance.key.name, instance.key.namespace, change)
            try:
                stored = self._objects.patch(instance.key, merge_patch(instance.manifest, manifest))
            except ApiError as error:
                refused[instance] = refusal(f"edit {instance}", error)
            else:
                self._traffic.remember([stored])
                instance.manifest, instance.edited_at = manifest, stored["metadata"]["resourceVersion"]
                self._controller.timeline.add(f"{instance} is edited: {in_words(change) or 'as in the sample'}")
        return refused

    def delete(self, *batch: SampleInstance) -> None:
        self.begin_phase(*batch)
        for instance in batch:
            self._controller.timeline.add(f"{instance} is deleted")
            try:
                deleted = self._objects.delete(instance.key, instance.uid)
                instance.deleted_at = dig(deleted, "metadata", "resourceVersion", default="")
            except ApiError as error:
                raise refusal(f"delete {instance}", error) from None

    def begin_phase(self, *batch: SampleInstance) -> None:
        """Give each instance an empty log for the writes that follow."""
        self._traffic.focus = batch[0] if len(batch) == 1 else None
        self._traffic.forget_reads()
        for instance in batch:
            instance.log = WriteLog(began=self._wait.now())

    def target_of(self, exchange: Exchange) -> SampleInstance | None:
        """The instance that a write is for."""
        return self._traffic.instance_for(exchange)

    def state(self, instance: SampleInstance) -> State:
        objects = {key: obj for key, obj in self._read(instance, instance.keys).items() if not is_nearly_gone(obj)}
        children = frozenset(objects.keys() & instance.children.keys())
        effects = self._side_effects(instance, [objects[key] for key in children if workloads.is_workload(key)])
        for key, obj in objects.items():
            if key not in instance.status_written and self._objects.has_status_subresource(key):
                obj.pop("status", None)
        return State(objects, children, instance.placeholders, effects)

    def workloads_of(self, instance: SampleInstance) -> list[Obj]:
        return [obj for key in instance.children if workloads.is_workload(key) and (obj := self._objects.get(key))]

    def lasting_effects(self, instance: SampleInstance) -> frozenset[Fact]:
        return self._side_effects(instance, []).lasting

    def modifications(self, instance: SampleInstance) -> frozenset[Fact]:
        return self._side_effects(instance, []).modifications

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
        self._traffic.finished_namespaces.update(self.dependencies.namespaces)
        for instance in instances:
            made = {instance.key: instance.uid, **instance.children}
            gone: set[Key] = set()
            with suppress(ApiError, UnknownKind):
                made |= self._own_claims(instance)
                if len(made) >= _WORTH_A_READ:
                    gone = made.keys() - self._read(instance, made).keys()
            for key, uid in made.items():
                if uid and key not in gone:
                    with suppress(ApiError, UnknownKind):  # as when a webhook is down; the end of the run tries again
                        self._objects.force_delete(key, uid)
            if not instance.own_namespace and (self.is_singleton or not instance.has_unique_name):
                self._in_the_way += made

    def await_removal(self) -> None:
        """Where the next instance needs the same names, wait until `clear` has taken effect."""
        keys, self._in_the_way = self._in_the_way, []
        if keys:
            self._wait.settle(quiet_period=self._wait.timeouts.startup_quiet_period)
            self._wait.until(lambda: not any(map(self._objects.get, keys)), self._wait.usual_patience)

    def _read(self, instance: SampleInstance, keys: Iterable[Key]) -> dict[Key, Obj]:
        return self._objects.get_all(keys, small_namespace=instance.own_namespace)

    def _own_claims(self, instance: SampleInstance) -> dict[Key, str]:
        """The claims that would be found again by a later instance, unless they were there before this one."""
        began = dig(instance.admitted, "metadata", "creationTimestamp")
        children = [key for key in instance.children if key.namespace != instance.own_namespace]
        claims = workloads.claims_of(children, self._objects) if began else []
        return {Key.of(it): it["metadata"]["uid"] for it in claims if it["metadata"]["creationTimestamp"] >= began}

    def _side_effects(self, instance: SampleInstance, children: list[Obj]) -> SideEffects:
        rewrite, objects = replacing(instance.placeholders), self._objects
        pods, claims = workloads.pods_of(children, objects), workloads.claims_of(instance.children, objects)
        reduced = [*(workloads.reduced_pod(*pair) for pair in pods), *map(workloads.reduced_claim, claims)]
        uids = {Key.of(obj): obj["metadata"]["uid"] for obj in (*(pod for pod, _ in pods), *claims)}
        return SideEffects(
            modifications=frozenset().union(
                *(
                    modifications(before, objects.get(key), self._exemptions, rewrite)
                    for key, before in instance.modified.items()
                    if key not in uids
                )
            ),
            pods_and_claims=frozenset().union(*(facts_of(obj, self._exemptions, rewrite) for obj in reduced)),
            uids=uids,
            rolling_out=tuple(Key.of(obj) for obj in children if not workloads.is_rolled_out(obj)),
            is_alone=len({it.key for it in self._traffic.instances}) <= 1,
        )

    def _leftovers(self, instance: SampleInstance) -> Iterator[Difference]:
        objects = self._read(instance, [instance.key, *instance.children])
        # Kubernetes takes seconds to empty a namespace.
        terminating = {key.name for key, obj in objects.items() if key.kind == NAMESPACE and is_nearly_gone(obj)}
        for key, obj in objects.items():
            if not is_nearly_gone(obj) and (key.namespace not in terminating or holding_finalizers(obj)):
                topic = f"{key.kind.qualified} left"
                if dig(obj, "metadata", "deletionTimestamp"):
                    held = ", ".join(holding_finalizers(obj))
                    yield Difference(topic, f"{key} is stuck, held by the finalizer {held}.")
                else:
                    yield Difference(topic, f"{key} is left behind.")

    def _manifest(self, name: str, namespace: str | None, change: Change) -> Obj:
        manifest = self.sample.moved(edited(self.sample.subject, change), namespace)
        manifest["metadata"]["name"] = name
        return manifest

    def _dry_run(self, name: str, change: Change) -> Obj:
        namespace = self.dependencies.namespace(next(iter(self.dependencies.namespaces), None))
        return self._api.create(self._manifest(name, namespace, change), dry_run=True)
