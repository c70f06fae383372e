"""Releasing a stopped controller's leader Lease, so that its successor need not wait for the Lease to expire."""

import re
import socket
from collections.abc import Container, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeAlias

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster._internal import REQUEST_ERRORS, RUN_LABEL, Api, Query

# Leader election uses 15 s by default, and 137 s on OpenShift. A lock on an object is often taken for much longer.
_LONGEST_ELECTION_LEASE = 300
_OTHER_WRITERS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubeproof")
# Some clients write whole seconds.
_ROUNDING = timedelta(seconds=1)
_LONG_AGO = "2000-01-01T00:00:00.000000Z"
# What is put into the spec of a Lease to release it.
RELEASED = {"holderIdentity": "", "renewTime": _LONG_AGO}

# By namespace and name: whether a Lease is for leader election, where the controller's requests have shown that.
KnownLeases: TypeAlias = Mapping[tuple[str, str], bool]


def release_leader_lease(
    api: Api,
    *,
    started: datetime,
    own_namespaces: Container[str],
    holder: str = "",
    only_in: str | None = None,
    known: KnownLeases | None = None,
) -> Obj | None:
    """Release the leader Lease of a process that began at `started` and has ended. Returns the Lease, if it had one.

    A controller may also use Leases as locks on objects, and those must stay as they are. Its leader Lease is the
    oldest that it wrote and that looks like one, outside the namespaces that tests made. `own_namespaces` are those
    of its manifests. Where other processes may hold Leases too, `holder` is the host name in its identity, and
    `only_in` the namespace to search. What is `known` of a Lease takes precedence over its looks and its namespace.
    """

    def is_for_election(lease: Obj) -> bool:
        if (shown := (known or {}).get((lease["metadata"]["namespace"], lease["metadata"]["name"]))) is not None:
            return shown
        return _looks_like_leader_election(lease) and not _is_in_a_tests_namespace(api, lease, own_namespaces)

    with suppress(*REQUEST_ERRORS):
        leases = api.resource("Lease", "coordination.k8s.io/v1")
        candidates = [
            lease
            for lease in api.list(Query(leases, only_in)).items
            if _was_written_since(lease, started) and _is_held_by(lease, holder) and is_for_election(lease)
        ]
        if lease := min(candidates, key=_age, default=None):
            metadata = lease["metadata"]
            released = {"metadata": {"uid": metadata["uid"]}, "spec": RELEASED}
            return api.patch(leases, metadata["namespace"], metadata["name"], released)
    return None


def _was_written_since(lease: Obj, started: datetime) -> bool:
    written = datetime.fromisoformat(dig(lease, "spec", "renewTime") or dig(lease, "spec", "acquireTime") or _LONG_AGO)
    latest = written if written.microsecond else written + _ROUNDING
    writers = (entry["manager"] for entry in dig(lease, "metadata", "managedFields", default=[]) if "manager" in entry)
    return latest >= started and any(it not in _OTHER_WRITERS for it in writers)


def _is_held_by(lease: Obj, host_name: str) -> bool:
    """With no host name, by anyone. An identity is the host name, mostly with a random suffix, or `user@host`."""
    identity = lease["spec"].get("holderIdentity") or ""
    return bool(re.search(rf"(?<![\w.-]){re.escape(host_name)}(?![a-z0-9])", identity) if host_name else identity)


def _looks_like_leader_election(lease: Obj) -> bool:
    spec, metadata = lease["spec"], lease["metadata"]
    holder = spec.get("holderIdentity")
    is_short = spec.get("leaseDurationSeconds", 0) <= _LONGEST_ELECTION_LEASE
    if not (holder and is_short) or metadata.get("ownerReferences"):
        return False
    return "leaseTransitions" in spec or "leader" in metadata["name"] or socket.gethostname() in holder


def _is_in_a_tests_namespace(api: Api, lease: Obj, own_namespaces: Container[str]) -> bool:
    name = lease["metadata"]["namespace"]
    namespace = api.get(api.resource("Namespace", "v1"), None, name)
    return name not in own_namespaces and bool(dig(namespace, "metadata", "labels", RUN_LABEL))


def _age(lease: Obj) -> tuple[str, str]:
    """Creation times are whole seconds, so the time of acquisition breaks a tie."""
    return lease["metadata"]["creationTimestamp"], lease["spec"].get("acquireTime", "")
