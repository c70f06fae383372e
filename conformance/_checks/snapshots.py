"""Putting back the objects that outlive a trial, such as a Node that the controller cordoned."""

from contextlib import suppress
from dataclasses import dataclass

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster import ApiError, UnknownKind
from kubeproof.cluster._internal import REQUEST_ERRORS, RUN_LABEL, ClusterAccess, Exchange
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.fields import flatten, without_times
from kubeproof.conformance._checks.keys import LEASE, Key
from kubeproof.conformance._checks.leases import LeaseEvidence
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.tampering import is_stranger
from kubeproof.conformance._checks.traffic import Traffic, is_work


@dataclass
class _Snapshot:
    obj: Obj | None
    """None for a Lease that did not exist."""
    status_written: bool = False
    deleted: bool = False


class Snapshots:
    """How each object was before the controller first wrote to it, while an instance existed.

    Children, and whatever is in an instance's namespace, need no snapshot: the next trial gets new ones. Nor
    does a stranger's object that a trial has put in a child's place.
    """

    def __init__(
        self, objects: Objects, traffic: Traffic, leases: LeaseEvidence, exemptions: Exemptions, access: ClusterAccess
    ) -> None:
        self._objects, self._traffic, self._leases = objects, traffic, leases
        self._exemptions, self._access = exemptions, access
        self._snapshots: dict[Key, _Snapshot] = {}

    def before_write(self, write: Exchange) -> None:
        key = Key.at(write)
        if key not in self._snapshots and self._outlives_trial(key, write):
            with suppress(UnknownKind, ValueError, *REQUEST_ERRORS):  # then the controller's request will fail too
                obj = self._objects.get(key)
                if (obj or key.kind == LEASE) and self._may_change(obj) and not is_stranger(obj):
                    self._snapshots.setdefault(key, _Snapshot(obj))
        if snapshot := self._snapshots.get(key):
            snapshot.status_written |= write.subresource == "status"
            snapshot.deleted |= write.verb == "delete"

    def changed(self) -> list[Key]:
        return [key for key, snapshot in self._snapshots.copy().items() if self._has_changed(key, snapshot)]

    def restore(self) -> list[str]:
        """Put back what has changed. Returns a sentence for each object that the API server would not take back."""
        problems = []
        for key in self.changed():
            try:
                self._objects.restore(key, self._snapshots[key].obj, with_status=self._snapshots[key].status_written)
            except ApiError as error:
                problems.append(f"{key} could not be put back as it was before a trial: {error}")
        return problems

    def forget(self) -> None:
        self._snapshots = {}

    def _outlives_trial(self, key: Key, write: Exchange) -> bool:
        instances = list(self._traffic.instances)
        namespaces = {*self._traffic.finished_namespaces, *(it.own_namespace for it in instances)} - {None}
        is_relevant = key.kind == LEASE or (is_work(write) and write.verb != "create")
        is_own = key.namespace in namespaces or any(instance.has(key) for instance in instances)
        return bool(instances and key.name and is_relevant and not is_own)

    def _may_change(self, obj: Obj | None) -> bool:
        """On someone else's cluster, only what this run created is put back."""
        return self._access.is_ours or bool(dig(obj, "metadata", "labels", RUN_LABEL) == self._access.run_id)

    def _has_changed(self, key: Key, snapshot: _Snapshot) -> bool:
        if key.kind == LEASE and not self._leases.is_lock(key):
            return False
        before, now = snapshot.obj, self._objects.get(key)
        if before is None:
            return now is not None
        if now is None:
            return snapshot.deleted and not dig(before, "metadata", "ownerReferences")
        if not snapshot.status_written and self._objects.has_status_subresource(key):
            before, now = before | {"status": None}, now | {"status": None}
        return flatten(before, self._exemptions, without_times) != flatten(now, self._exemptions, without_times)
