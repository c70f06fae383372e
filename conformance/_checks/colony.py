"""The specimens of one sample: bringing them into the cluster, looking at them, and clearing them away."""

import secrets
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from kubeproof._formats.objects import Obj, dig, holding_finalizers, in_namespace, title_of
from kubeproof.cluster import ApiError, UnknownKind
from kubeproof.cluster._internal import ignoring
from kubeproof.conformance._checks.baseline import State
from kubeproof.conformance._checks.bench import Bench
from kubeproof.conformance._checks.objects import is_as_good_as_gone
from kubeproof.conformance._checks.sample import Sample
from kubeproof.conformance._checks.specimen import Key, Phase, Specimen
from kubeproof.conformance._checks.verdicts import Difference, Unjudged

# No vowels, to spell no word, and no digits of a hash: such a token occurs only where it was put.
_LETTERS = "ghjklmnpqrstvwxz"


def token() -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(6))


class Refused(Unjudged):
    """The API server would not do what a trial needs."""

    def __init__(self, deed: str, error: ApiError) -> None:
        super().__init__(f"the API server refused to {deed}: {error}")
        self.needs_controller = error.status >= 500 and "webhook" in error.message


class Colony:
    def __init__(self, bench: Bench, sample: Sample) -> None:
        self._bench, self._traffic, self._api = bench, bench.traffic, bench.scope.admin
        self.sample = sample
        self.is_namespaced = self._is_namespaced(sample.subject)
        self.name_is_free = True
        self._namespaces: dict[str, list[Key]] = {}
        self._local = [obj for obj in sample.dependencies if self._follows_the_subject(obj)]
        self._standing = [obj for obj in sample.dependencies if obj not in self._local]
        self.may_compete = any(obj["kind"] not in ("Namespace", "ConfigMap", "Secret") for obj in self._standing)
        """Whether specimens share something that may have room for only a few, such as a quota."""

    def new_name(self) -> str:
        return f"{self.sample.kind.lower()[:8]}-{token()}"

    def accepts(self, name: str) -> bool:
        """Whether the API takes the subject under this name."""
        self._provide_standing()
        namespace = next(iter(self._namespaces), None) or (self._new_namespace() if self.is_namespaced else None)
        try:
            self._api.create(self._manifest(name, namespace), dry_run=True)
        except ApiError as error:
            return error.status == 409
        return True

    def specimen(self, name: str | None = None, namespace: str | None = None) -> Specimen:
        """A specimen that is yet to be created, in a namespace that holds its dependencies."""
        name = name or (self.new_name() if self.name_is_free else self.sample.name)
        self._provide_standing()
        if self.is_namespaced and namespace not in self._namespaces:
            namespace = self._new_namespace(namespace)
        self._traffic.abandoned_namespaces.discard(namespace)
        surroundings = self._namespaces[namespace] if namespace else []
        return Specimen(self._manifest(name, namespace), surroundings, has_unique_name=name != self.sample.name)

    def create(self, *specimens: Specimen) -> None:
        """Create specimens. Those created together must be ones whose writes can be told apart."""
        if self._bench.is_running and any(obj["kind"] in self._traffic.watched_kinds for obj in self._local):
            self._bench.settle()  # what it does for the dependencies is not done for the subject
        self._begin_phase(specimens)
        for specimen in specimens:
            self._traffic.specimens = list(dict.fromkeys([*self._traffic.specimens, specimen]))
            self._bench.tell(f"{specimen} is created")
            specimen.admitted = self._create(specimen.manifest)
            self._traffic.remember_first(specimen.admitted)

    def succeed(self, old: Specimen) -> Specimen:
        """Create a specimen in a deleted one's place. What the old one left behind counts as its own."""
        new = Specimen(old.manifest, old.surroundings, old.has_unique_name, children=old.children)
        self._traffic.specimens = [new, *self._traffic.specimens]
        self.create(new)
        return new

    def delete(self, *specimens: Specimen) -> None:
        self._begin_phase(specimens)
        for specimen in specimens:
            self._bench.tell(f"{specimen} is deleted")
            try:
                self._bench.objects.delete(specimen.key, specimen.uid)
            except ApiError as error:
                raise Refused(f"delete {specimen}", error) from None

    def state(self, specimen: Specimen) -> State:
        objects = {}
        for key in specimen.keys:
            obj = self._bench.objects.get(key)
            if obj and not is_as_good_as_gone(obj):
                if key not in specimen.status_written and self._traffic.has_own_status(key):
                    obj.pop("status", None)
                objects[key] = obj
        return State(objects, frozenset(objects.keys() & specimen.children.keys()), specimen.placeholders)

    def leftovers(self, specimen: Specimen, *, usual: Counter[str] | None = None) -> list[Difference]:
        """What remains of a deleted specimen, beyond what `usual` counts by subject."""
        found = list(self._leftovers(specimen))
        beyond = Counter(difference.about for difference in found) - (usual or Counter())
        return [difference for difference in found if difference.about in beyond]

    def is_present(self, key: Key) -> bool:
        return self._bench.objects.get(key) is not None

    def clear(self) -> None:
        """Remove every specimen and its children by force. Namespaces stay to the end, as deleting them is costly."""
        specimens, self._traffic.specimens, self._traffic.focus = self._traffic.specimens, [], None
        self._traffic.abandoned_namespaces.update(self._namespaces)
        for specimen in specimens:
            for key, uid in {specimen.key: specimen.uid, **specimen.children}.items():
                if uid:
                    with suppress(ApiError, UnknownKind):  # as when a webhook is down; the end of the run tries again
                        self._bench.objects.destroy(key, uid)

    def _leftovers(self, specimen: Specimen) -> Iterator[Difference]:
        objects = {key: self._bench.objects.get(key) for key in (specimen.key, *specimen.children)}
        # Kubernetes takes seconds to empty a namespace.
        dying = {
            key.name for key, obj in objects.items() if key.kind == "Namespace" and obj and is_as_good_as_gone(obj)
        }
        for key, obj in objects.items():
            if obj and not is_as_good_as_gone(obj) and (key.namespace not in dying or holding_finalizers(obj)):
                if dig(obj, "metadata", "deletionTimestamp"):
                    held = ", ".join(holding_finalizers(obj))
                    yield Difference(f"{key.kind} left", f"{key} is stuck, held by the finalizer {held}.")
                else:
                    yield Difference(f"{key.kind} left", f"{key} is left behind.")

    def _begin_phase(self, specimens: tuple[Specimen, ...]) -> None:
        self._traffic.focus = specimens[0] if len(specimens) == 1 else None
        for specimen in specimens:
            specimen.phase = Phase()

    def _manifest(self, name: str, namespace: str | None) -> Obj:
        manifest = self.sample.moved(self.sample.subject, namespace)
        manifest["metadata"]["name"] = name
        return manifest

    def _new_namespace(self, name: str | None = None) -> str:
        name = name or f"kp-{token()}"
        self._traffic.focus = None
        self._bench.scope.add_namespace(name)
        key = Key("", "Namespace", None, name, "v1")
        self._namespaces[name] = [key]
        for obj in self._local:
            if obj["kind"] == "Namespace":
                labels = {part: dig(obj, "metadata", part, default={}) for part in ("labels", "annotations")}
                self._bench.objects.patch(key, {"metadata": labels})
            else:
                self._namespaces[name].append(self._provide(self.sample.moved(obj, name)))
        return name

    def _provide_standing(self) -> None:
        """The dependencies that all specimens share are created once."""
        standing, self._standing = sorted(self._standing, key=lambda obj: obj["kind"] != "Namespace"), []
        for obj in standing:
            home = dig(obj, "metadata", "namespace", default="default") if self._is_namespaced(obj) else None
            if home and not self.is_present(Key("", "Namespace", None, home, "v1")):
                self._bench.scope.add_namespace(home)
            self._provide(in_namespace(obj, home))
        if standing:
            self._bench.settle()

    def _provide(self, obj: Obj) -> Key:
        """Create a dependency with its status. One that exists is used as it is."""
        key = Key.of(obj)
        if not self.is_present(key):
            self._create(obj)
            if obj.get("status") and self._traffic.has_own_status(key):
                with ignoring("NotFound"):
                    status = {"status": obj["status"]}
                    self._api.patch(self._api.resource_of(obj), key.namespace, key.name, status, subresource="status")
        return key

    def _create(self, obj: Obj) -> Obj:
        """A controller that has only just started may not answer its webhooks yet."""
        deadline = time.monotonic() + self._bench.usual_patience
        while True:
            try:
                return self._bench.scope.create(self._api, obj)
            except ApiError as error:
                refusal = Refused(f"create {title_of(obj)}", error)
            if not (refusal.needs_controller and self._bench.is_running and time.monotonic() < deadline):
                raise refusal
            self._bench.idle(0.1)

    def _follows_the_subject(self, obj: Obj) -> bool:
        if not self.is_namespaced:
            return False
        if obj["kind"] == "Namespace":
            return bool(obj["metadata"]["name"] == self.sample.home)
        home = dig(obj, "metadata", "namespace", default=self.sample.home)
        return self._is_namespaced(obj) and home == self.sample.home

    def _is_namespaced(self, obj: Obj) -> bool:
        try:
            return self._api.resource_of(obj).namespaced
        except UnknownKind as error:
            raise Unjudged(f"{self.sample.path}: {error} Give that in --install") from None
