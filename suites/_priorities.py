"""PriorityClasses and WorkloadPriorityClasses."""

from typing import Any

from kubeproof.suites._objects import Obj, manifest
from kubeproof.suites._queues import KUEUE


def priority_class(name: str, value: int = 1, **fields: Any) -> Obj:
    return manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def workload_priority_class(name: str, value: int) -> Obj:
    return manifest(KUEUE, "WorkloadPriorityClass", name, value=value)
