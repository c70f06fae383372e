"""The objects through which replicas elect a leader.

That is a Lease, a ConfigMap or Endpoints with the leader annotation, or the ConfigMap of operator-sdk's "leader for
life", which the leader's Pod owns.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from kubeproof._formats.objects import Obj, dig
from kubeproof.conformance._checks.keys import CONFIG_MAP, LEASE, GroupKind, Key
from kubeproof.conformance._environment import RELEASED

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Exchange
    from kubeproof.conformance._checks.objects import Objects

LEADER_ANNOTATION = "control-plane.alpha.kubernetes.io/leader"
_KINDS = (LEASE, CONFIG_MAP, GroupKind("", "Endpoints"))


class LeaderLocks:
    """The locks that the leader holds, each as the leader last wrote it."""

    def __init__(self, objects: Objects, held: dict[Key, Obj]) -> None:
        self._objects, self._held = objects, held
        self.keys = frozenset(held)

    @property
    def duration(self) -> float | None:
        """The seconds after which all have expired, unless one of them does not say or never does."""
        durations = [_record(obj).get("leaseDurationSeconds", "") for obj in self._held.values()]
        with suppress(TypeError, ValueError):
            return max(map(float, durations))
        return None

    def is_target_of(self, request: Exchange) -> bool:
        return Key.at(request) in self.keys

    def names_leader(self, lock: Obj) -> bool:
        """Whether a later version of one of the locks has the same holder."""
        return holder_of(lock) == holder_of(self._held[Key.of(lock)])

    def release(self) -> None:
        """Do at once what comes of the holder's death: the lock expires, or goes with its Pod."""
        for key in self.keys:
            if (lock := self._objects.get(key)) is None:
                continue
            if is_for_life(lock):
                self._objects.delete(key, lock["metadata"]["uid"])
            elif key.kind == LEASE:
                self._objects.patch(key, {"spec": RELEASED})
            else:
                record = json.dumps(_record(lock) | RELEASED)
                self._objects.patch(key, {"metadata": {"annotations": {LEADER_ANNOTATION: record}}})

    def __str__(self) -> str:
        return " and ".join(sorted(map(str, self.keys)))


def locks_taken_in(requests: Iterable[Exchange]) -> dict[Key, Obj]:
    """The objects that were written with a holder. A Lease among them may also be a lock on something else."""
    writes = (it for it in requests if it.committed and it.verb != "delete" and GroupKind.at(it) in _KINDS)
    return {Key.at(write): write.reply for write in writes if holder_of(write.reply)}


def annotated_locks_taken_in(requests: Iterable[Exchange]) -> dict[Key, Obj]:
    """The ConfigMaps and Endpoints among them that expire, which older controllers use beside or for a Lease."""
    return {key: lock for key, lock in locks_taken_in(requests).items() if key.kind != LEASE and not is_for_life(lock)}


def holder_of(lock: Obj) -> str | None:
    return _owning_pod(lock) if is_for_life(lock) else _record(lock).get("holderIdentity")


def is_for_life(lock: Obj) -> bool:
    return bool(_owning_pod(lock)) and not (_record(lock) or lock.get("data") or lock.get("binaryData"))


def _owning_pod(lock: Obj) -> str | None:
    owners = dig(lock, "metadata", "ownerReferences", default=[])
    return next((owner["name"] for owner in owners if owner["kind"] == "Pod"), None)


def _record(lock: Obj) -> Obj:
    if GroupKind.of(lock) == LEASE:
        return lock.get("spec") or {}
    with suppress(ValueError, TypeError):
        return dict(json.loads(dig(lock, "metadata", "annotations", LEADER_ANNOTATION, default="{}")))
    return {}
