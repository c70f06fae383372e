"""What a job that asks for Slices gains as it is created, so that its Pods are placed on whole, healthy partitions."""

from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.quantity import parse_quantity
from kubeproof.controller._model import jobs
from kubeproof.controller._model.meta import merged, with_annotations
from kubeproof.controller._model.pods import REQUIRED_AFFINITY, affinity_terms
from kubeproof.controller._runtime import Refusal
from kubeproof.controller._slice import tpu

_HEALTHY = {"key": tpu.HEALTH_LABEL, "operator": "In", "values": ["HEALTHY", "DEGRADED"]}


def with_slice_defaults(job: Obj) -> Obj:
    if jobs.asks_for_queue(job) and any(tpu.wanted_topology(part.template) for part in jobs.parts_of(job)):
        return jobs.with_templates(job, _template_for)
    return job


def _template_for(part: jobs.Part) -> Obj:
    if not (topology := tpu.wanted_topology(part.template)):
        return part.template
    annotations = {
        jobs.REQUIRED_TOPOLOGY: tpu.BLOCK_LABEL,
        jobs.SLICE_TOPOLOGY: tpu.PARTITION_LABEL,
        jobs.SLICE_SIZE: str(_pods_per_partition(part, topology)),
    }
    return _on_healthy_partitions(with_annotations(part.template, annotations))


def _pods_per_partition(part: jobs.Part, topology: str) -> int:
    if not (partitions := tpu.partitions_in(topology)):
        raise Refusal(f"{part.name}: {topology!r} is no topology of whole 4x4x4 partitions. Write one like 4x4x8.")
    containers = dig(part.template, "spec", "containers", default=[])
    try:
        chips = sum(parse_quantity(dig(each, "resources", "limits", tpu.TPU, default=0)) for each in containers)
    except ValueError as error:
        raise Refusal(f"{part.name}: {error}") from None
    if part.pods_each % partitions or chips * part.pods_each != partitions * tpu.CHIPS_PER_PARTITION:
        raise Refusal(
            f"{part.name}: {tpu.TPU} limits must total {tpu.CHIPS_PER_PARTITION} in each of the {partitions} "
            f"partition(s) of {topology}, but there are {part.pods_each} Pod(s) with {chips} each."
        )
    return part.pods_each // partitions


def _on_healthy_partitions(template: Obj) -> Obj:
    """Skipped if the template selects on health itself. Terms are alternatives, so each needs the requirement."""
    terms = affinity_terms(template["spec"]) or [{}]
    named = [requirement["key"] for term in terms for requirement in term.get("matchExpressions") or []]
    if tpu.HEALTH_LABEL in [*named, *dig(template, "spec", "nodeSelector", default={})]:
        return template
    terms = [term | {"matchExpressions": [*(term.get("matchExpressions") or []), _HEALTHY]} for term in terms]
    return merged(template, {"spec": {"affinity": {"nodeAffinity": {REQUIRED_AFFINITY: {"nodeSelectorTerms": terms}}}}})
