"""Reading the proxy's traffic: which instance a write is for, and whether it changed anything."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from operator import itemgetter

from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.redaction import remember_secret, secrets_in
from kubeproof.cluster import UnknownKind
from kubeproof.cluster._internal import REQUEST_ERRORS, Exchange, ProxyThread
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.fields import Fields, flatten, without_times
from kubeproof.conformance._checks.instance import SampleInstance, WriteLog, is_creation
from kubeproof.conformance._checks.keys import LEASE, POD, SECRET, GroupKind, Key
from kubeproof.conformance._checks.leader_locks import LEADER_ANNOTATION
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.refusals import is_unserved
from kubeproof.conformance._checks.timeouts import Clock

_HOUSEKEEPING = {
    LEASE,
    *(GroupKind(group, "Event") for group in ("", "events.k8s.io")),
    *(
        GroupKind(group, kind)
        for group in ("kopf.dev", "zalando.org")
        for kind in ("KopfPeering", "ClusterKopfPeering")
    ),
}
_LEADER_RECORD = LEADER_ANNOTATION.encode()


def is_work(exchange: Exchange) -> bool:
    """A write, other than to report an Event, to get a token or to stay the leader."""
    kind = GroupKind.at(exchange)
    housekeeping = kind in _HOUSEKEEPING or (kind, exchange.subresource) == (("", "ServiceAccount"), "token")
    has_target = bool(exchange.kind) or is_unserved(exchange)
    return exchange.is_write and has_target and not housekeeping and _LEADER_RECORD not in exchange.payload


class Traffic:
    """Observes each request, on the proxy's thread, and adds each write to the log of the instance that it is for.

    A write to an object that no instance has is for the instance in `focus`. There is no focus while several are under
    way, and then the write is for the one whose name, namespace or UID it carries. On someone else's cluster that rule
    always applies, since the controller may have other work there.
    """

    def __init__(
        self, proxy: ProxyThread, objects: Objects, exemptions: Exemptions, clock: Clock, *, cluster_is_ours: bool
    ) -> None:
        self._proxy, self._objects, self._exemptions, self._clock = proxy, objects, exemptions, clock
        self._cluster_is_ours = cluster_is_ours
        self._contents: dict[str, Fields] = {}
        self._deleted: set[str] = set()
        self._changes: list[tuple[float, Key]] = []
        self.instances: list[SampleInstance] = []
        self.focus: SampleInstance | None = None
        self.finished_namespaces: set[str | None] = set()
        self.last_change = self.last_new_read = clock.now()
        self._already_read: set[Key] = set()
        self.watched_kinds: set[GroupKind] = set()
        self.read_kinds: set[GroupKind] = set()
        self.is_kopf = False
        self.log: WriteLog | None = None
        """If set, it gets every change, whatever that is for."""
        proxy.server.observers.append(self._observe)
        proxy.server.before_write.append(self._before_write)

    def instance_for(self, exchange: Exchange) -> SampleInstance | None:
        if not is_work(exchange) or exchange.namespace in self.finished_namespaces:
            return None
        key, instances = Key.at(exchange), list(self.instances)
        if known := next((instance for instance in instances if instance.has(key)), None):
            return known
        if (focus := self.focus) and (self._cluster_is_ours or focus.is_named_in(exchange)):
            return focus
        return next((instance for instance in instances if instance.is_named_in(exchange)), None)

    def changes_since(self, moment: float) -> dict[Key, list[float]]:
        times: defaultdict[Key, list[float]] = defaultdict(list)
        for time, key in self._changes[bisect_left(self._changes, moment, key=itemgetter(0)) :]:
            times[key].append(time)
        return times

    def writes_in_flight(self) -> list[float]:
        return [write.at for write in self._proxy.server.writing.copy().values() if is_work(write)]

    def remember_created(self, obj: Obj) -> None:
        """Record how an object began, so that a first write that leaves it so is no change."""
        self._contents.setdefault(obj["metadata"]["uid"], self._fields(obj))

    def remember(self, objects: Iterable[Obj]) -> None:
        """Record how objects are now, so that what Kubernetes has done to them is not blamed on the next write."""
        for obj in objects:
            self._contents[obj["metadata"]["uid"]] = self._fields(obj)

    def forget_reads(self) -> None:
        """The controller has a reason to read its children again. To do so without one is polling, and not work."""
        self._already_read = set()

    def _before_write(self, write: Exchange) -> None:
        """Pods are left out: they come and go, and which of them gets a role is often chance."""
        key, instance = Key.at(write), self.instance_for(write) if write.verb in ("update", "patch") else None
        if not instance or key.kind == POD or self._exemptions.is_shared(key):
            return
        if key != instance.key and key not in instance.children and key not in instance.modified:
            with suppress(UnknownKind, ValueError, *REQUEST_ERRORS):  # then the controller's request will fail too
                if obj := self._objects.get(key):
                    instance.modified = {key: obj} | instance.modified

    def _observe(self, exchange: Exchange) -> None:
        self.is_kopf = self.is_kopf or exchange.user_agent.startswith("kopf/")
        if exchange.verb == "watch" and exchange.code == 200:
            self.watched_kinds.add(GroupKind.at(exchange))
        if exchange.verb in ("get", "list", "watch"):
            self.read_kinds.add(GroupKind.at(exchange))
        if exchange.verb == "get":
            self._note_read(Key.at(exchange))
        if not is_work(exchange):
            return
        changed = exchange.committed and self._changed_something(exchange)
        if changed:
            self.last_change = self._clock.now()
            self.forget_reads()
            self._changes.append((self.last_change, Key.at(exchange)))
            if self.log:
                self.log.changes.append(exchange)
        if instance := self.instance_for(exchange):
            self._add_to(instance, exchange, changed=changed)

    def _note_read(self, key: Key) -> None:
        if key not in self._already_read and any(key in instance.children for instance in list(self.instances)):
            self._already_read.add(key)
            self.last_new_read = self._clock.now()

    def _add_to(self, instance: SampleInstance, exchange: Exchange, *, changed: bool) -> None:
        key = Key.at(exchange)
        instance.log.writes.append(exchange)
        if changed:
            instance.log.changes.append(exchange)
        if exchange.subresource == "status":
            instance.status_written.add(key)
        if is_creation(exchange) and key != instance.key and not self._exemptions.is_shared(key):
            if key not in instance.children:
                instance.log.new_kinds.add(key.kind)
            instance.creations[key] = exchange
            instance.children = instance.children | {key: exchange.reply["metadata"]["uid"]}

    def _changed_something(self, exchange: Exchange) -> bool:
        """A new timestamp alone is no change, so that a controller that keeps stamping the time can still settle."""
        reply = exchange.reply
        uid = dig(reply, "metadata", "uid") or dig(reply, "details", "uid")
        if exchange.verb == "deletecollection":
            return bool(reply.get("items"))
        if exchange.verb == "delete":
            is_first = uid is None or uid not in self._deleted
            self._deleted.add(uid)
            return is_first
        if not dig(reply, "metadata", "uid") or GroupKind.of(reply) != GroupKind.at(exchange):
            # The reply is not the object. Creating a binding is a change; setting a scale may well be a repeat.
            return exchange.verb == "create"
        for secret in secrets_in(reply) if GroupKind.at(exchange) == SECRET else ():
            remember_secret(secret)
        before = self._contents.get(uid)
        after = self._contents[uid] = self._fields(reply)
        if before is None:
            return True
        differing = {path[0] for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
        if exchange.subresource != "status" and self._objects.has_status_subresource(Key.at(exchange)):
            differing.discard("status")
        return bool(differing)

    def _fields(self, obj: Obj) -> Fields:
        return flatten(obj, self._exemptions, without_times)
