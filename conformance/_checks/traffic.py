"""Reading the proxy's traffic: which write is for which specimen, and whether it changed anything."""

import time
from collections.abc import Iterable

from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.redaction import remember_secret, secrets_in
from kubeproof.cluster._internal import Api, Exchange
from kubeproof.conformance._checks.fields import Fields, flatten, without_times
from kubeproof.conformance._checks.settings import Settings
from kubeproof.conformance._checks.specimen import Key, Specimen, is_creation

_HOUSEKEEPING = {"Event", "Lease", "KopfPeering", "ClusterKopfPeering"}
_LEADER_RECORD = b"control-plane.alpha.kubernetes.io/leader"


def is_work(exchange: Exchange) -> bool:
    """A write, other than to report an Event or to stay the leader."""
    housekeeping = exchange.kind in _HOUSEKEEPING or exchange.subresource == "token"
    return exchange.is_write and bool(exchange.kind) and not housekeeping and _LEADER_RECORD not in exchange.payload


class Traffic:
    """`observe` runs on the proxy's thread.

    A write that names no known object is for the specimen in `focus`. With several under way at once there is no
    focus, and it is for the one whose name, namespace or UID it carries. So it is on someone else's cluster, where the
    controller may have other work.
    """

    def __init__(self, api: Api, settings: Settings, *, cluster_is_ours: bool) -> None:
        self._api, self._settings, self._cluster_is_ours = api, settings, cluster_is_ours
        self._contents: dict[str, Fields] = {}
        self._deleted: set[str] = set()
        self.specimens: list[Specimen] = []
        self.focus: Specimen | None = None
        self.abandoned_namespaces: set[str | None] = set()
        self.last_change = time.monotonic()
        self.changes_by_object: dict[Key, list[float]] = {}
        self.leases: set[Key] = set()
        self.watched_kinds: set[str] = set()
        self.is_kopf = False

    def specimen_for(self, exchange: Exchange) -> Specimen | None:
        if not is_work(exchange) or exchange.namespace in self.abandoned_namespaces:
            return None
        key, specimens = Key.at(exchange), list(self.specimens)
        if known := next((specimen for specimen in specimens if key in specimen.keys), None):
            return known
        if (focus := self.focus) and (self._cluster_is_ours or focus.is_named_in(exchange)):
            return focus
        return next((specimen for specimen in specimens if specimen.is_named_in(exchange)), None)

    def observe(self, exchange: Exchange) -> None:
        self.is_kopf = self.is_kopf or exchange.user_agent.startswith("kopf/")
        if exchange.verb == "watch" and exchange.code == 200:
            self.watched_kinds.add(exchange.kind)
        if exchange.kind == "Lease" and exchange.committed:
            self.leases.add(Key.at(exchange))
        if not is_work(exchange):
            return
        changed = exchange.committed and self._changed_something(exchange)
        if changed:
            self.last_change = time.monotonic()
            key = Key.at(exchange)
            self.changes_by_object[key] = [*self.changes_by_object.get(key, []), self.last_change]
        if specimen := self.specimen_for(exchange):
            self._credit(specimen, exchange, changed=changed)

    def remember_first(self, obj: Obj) -> None:
        """Note how an object began, so that a first write that leaves it so is no change."""
        self._contents.setdefault(obj["metadata"]["uid"], flatten(obj, self._settings, without_times))

    def remember(self, objects: Iterable[Obj]) -> None:
        """Note how objects are now, so that what Kubernetes has done to them is not put down to the next write."""
        for obj in objects:
            self._contents[obj["metadata"]["uid"]] = flatten(obj, self._settings, without_times)

    def has_own_status(self, key: Key) -> bool:
        """Whether the status is written apart from the rest, and so perhaps by Kubernetes."""
        return "status" in self._api.resource(key.kind, key.api_version).subresources

    def _credit(self, specimen: Specimen, exchange: Exchange, *, changed: bool) -> None:
        key = Key.at(exchange)
        specimen.phase.writes.append(exchange)
        if changed:
            specimen.phase.changes.append(exchange)
        if exchange.subresource == "status":
            specimen.status_written.add(key)
        if is_creation(exchange) and key != specimen.key and not self._settings.is_shared(key.kind, key.name):
            specimen.children = specimen.children | {key: exchange.reply["metadata"]["uid"]}

    def _changed_something(self, exchange: Exchange) -> bool:
        """A new timestamp alone is no change, so that a controller that keeps stamping can still be at rest."""
        reply = exchange.reply
        uid = dig(reply, "metadata", "uid") or dig(reply, "details", "uid")
        if exchange.verb == "deletecollection":
            return bool(reply.get("items"))
        if exchange.verb == "delete":
            is_first = uid is None or uid not in self._deleted
            self._deleted.add(uid)
            return is_first
        if not dig(reply, "metadata", "uid") or reply.get("kind") != exchange.kind:
            return exchange.verb == "create"  # such as a binding; a scale is as likely to be a repeat
        for secret in secrets_in(reply) if exchange.kind == "Secret" else ():
            remember_secret(secret)
        before = self._contents.get(uid)
        after = self._contents[uid] = flatten(reply, self._settings, without_times)
        if before is None:
            return True
        differing = {path[0] for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
        if exchange.subresource != "status" and self.has_own_status(Key.at(exchange)):
            differing.discard("status")
        return bool(differing)
