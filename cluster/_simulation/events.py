"""The Warning events that go with a Pod's faults. Operators read them, and so does the report of a failed test."""

import hashlib
from contextlib import suppress

from kubeproof._formats.names import MAX_SUBDOMAIN
from kubeproof._formats.objects import Obj, dig, timestamp
from kubeproof.cluster._client import Api, ApiError
from kubeproof.cluster._simulation.containers import SimulatedContainer

_SUFFIX_LENGTH = 16


def report_containers(api: Api, pod: Obj) -> None:
    metadata = pod["metadata"]
    for container in SimulatedContainer.all_of(pod):
        reason = dig(container.state, "waiting", "reason")
        if reason == "CrashLoopBackOff":
            where = f"{metadata['name']}_{metadata['namespace']}({metadata['uid']})"
            record_warning(api, pod, "BackOff", f"Back-off restarting failed container {container.name} in pod {where}")
        elif reason == "ImagePullBackOff":
            record_warning(api, pod, "Failed", f'Failed to pull image "{container.image}": simulated by kubeproof')
        elif container.is_running and not container.is_ready:
            record_warning(api, pod, "Unhealthy", "Readiness probe failed: simulated by kubeproof")


def record_warning(api: Api, pod: Obj, reason: str, message: str, *, component: str = "kubelet") -> None:
    """Record each distinct warning about a Pod once."""
    metadata = pod["metadata"]
    suffix = hashlib.sha256(f"{metadata['uid']} {message}".encode()).hexdigest()[:_SUFFIX_LENGTH]
    name = f"{metadata['name'][: MAX_SUBDOMAIN - _SUFFIX_LENGTH - 1].rstrip('.-')}.{suffix}"
    reference = {key: metadata[key] for key in ("namespace", "name", "uid")}
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": name, "namespace": metadata["namespace"]},
        "involvedObject": {"apiVersion": "v1", "kind": "Pod", **reference},
        "type": "Warning",
        "reason": reason,
        "message": message,
        "source": {"component": component},
        "firstTimestamp": timestamp(),
        "lastTimestamp": timestamp(),
        "count": 1,
    }
    with suppress(ApiError):  # it is there already, or the namespace is terminating
        api.create(event)
