"""How a pod template asks for TPUs."""

import math
import re

from kubeproof._formats.objects import Obj, dig
from kubeproof.controller._model.meta import annotations_of
from kubeproof.controller._model.pods import affinity_terms

ACCELERATOR = "tpu7x"
CHIPS_PER_PARTITION = 64
TPU = "google.com/tpu"

ACCELERATOR_LABEL = "cloud.google.com/gke-tpu-accelerator"
BLOCK_LABEL = "cloud.google.com/gce-topology-block"
PARTITION_LABEL = "cloud.google.com/gke-tpu-partition-4x4x4-id"
HEALTH_LABEL = "cloud.google.com/gke-tpu-partition-4x4x4-state"
TOPOLOGY_LABEL = "cloud.google.com/gke-tpu-topology"
TOPOLOGY_ANNOTATION = "cloud.google.com/gke-tpu-slice-topology"

_TOPOLOGY = re.compile(r"[0-9]{1,4}x[0-9]{1,4}x[0-9]{1,4}")


def wanted_topology(template: Obj) -> str | None:
    """Such as `4x4x8`, if the template asks for a Slice."""
    return annotations_of(template).get(TOPOLOGY_ANNOTATION) if ACCELERATOR in _accelerators(template) else None


def partitions_in(topology: str) -> int:
    """Zero if it is no topology, or no whole number of partitions."""
    chips = math.prod(map(int, topology.split("x"))) if _TOPOLOGY.fullmatch(topology) else 0
    return 0 if chips % CHIPS_PER_PARTITION else chips // CHIPS_PER_PARTITION


def _accelerators(template: Obj) -> list[str]:
    """Those that the template selects, by its node selector or its affinity."""
    return [dig(template, "spec", "nodeSelector", ACCELERATOR_LABEL)] + [
        value
        for term in affinity_terms(template.get("spec") or {})
        for requirement in term.get("matchExpressions") or []
        if (requirement["key"], requirement["operator"]) == (ACCELERATOR_LABEL, "In")
        for value in requirement["values"]
    ]
