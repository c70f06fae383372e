"""What a Pod asks for, and which Nodes can give it."""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from kubeproof._formats.objects import Obj, dig, is_true
from kubeproof._formats.quantity import parse_quantity
from kubeproof.controller._model.meta import labels_of, name_of
from kubeproof.controller._model.selectors import has_labels, meets

HOSTNAME = "kubernetes.io/hostname"
REQUIRED_AFFINITY = "requiredDuringSchedulingIgnoredDuringExecution"

Amounts: TypeAlias = Mapping[str, Fraction]

_NONE = Fraction(0)


class OnNode(NamedTuple):
    """The key for how much of one resource is taken on one Node."""

    node: str
    resource: str


def requests_of(pod_spec: Obj) -> Amounts:
    """The most that a Pod needs at any one time."""
    sidecars: Amounts = {}
    starting: Amounts = {}
    for container in pod_spec.get("initContainers") or []:
        needed = _total([sidecars, container_requests(container)])
        starting = _peak(starting, needed)
        if container.get("restartPolicy") == "Always":
            sidecars = needed
    running = _total([sidecars, *map(container_requests, pod_spec.get("containers") or [])])
    return _total([_peak(starting, running), _amounts(pod_spec.get("overhead") or {})])


def container_requests(container: Obj) -> Amounts:
    """Requests, and limits where those are absent."""
    resources = container.get("resources") or {}
    return _amounts((resources.get("limits") or {}) | (resources.get("requests") or {}))


def footprint(pod_spec: Obj) -> Amounts:
    """What a Pod takes from a Node: its requests, and one of the Node's `pods` capacity."""
    return {resource: amount for resource, amount in requests_of(pod_spec).items() if amount} | {"pods": Fraction(1)}


def has_ended(pod: Obj) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def node_usage(pod: Obj) -> dict[OnNode, Fraction]:
    node = pod["spec"].get("nodeName")
    if not node or has_ended(pod):
        return {}
    return {OnNode(node, resource): amount for resource, amount in footprint(pod["spec"]).items()}


def for_placement(node: Obj) -> Obj:
    """The fields of a Node that affect scheduling. Heartbeats and annotations do not change them."""
    ready = [{"type": "Ready", "status": "True"}] if is_true(node, "Ready") else []
    return {
        "metadata": {"name": name_of(node), "labels": labels_of(node)},
        "spec": node.get("spec") or {},
        "status": {"allocatable": dig(node, "status", "allocatable", default={}), "conditions": ready},
    }


def room_on(node: Obj, each: Amounts, taken: Callable[[str], Fraction]) -> int:
    """How many more Pods fit, if each needs `each`."""
    allocatable = dig(node, "status", "allocatable", default={})
    free = {resource: parse_quantity(allocatable.get(resource, 0)) - taken(resource) for resource in each}
    return max(0, min(free[resource] // amount for resource, amount in each.items()))


def hostname_of(node: Obj) -> str:
    return labels_of(node).get(HOSTNAME, "")


def affinity_terms(pod_spec: Obj) -> list[Obj]:
    """The alternatives of which a Node must meet one, if there are any."""
    return list(dig(pod_spec, "affinity", "nodeAffinity", REQUIRED_AFFINITY, "nodeSelectorTerms", default=[]))


def accepts(node: Obj, pod_spec: Obj) -> bool:
    """Whether a Pod may run on a Node, ignoring its capacity."""
    terms = affinity_terms(pod_spec)
    return (
        has_labels(labels_of(node), pod_spec.get("nodeSelector") or {})
        and is_true(node, "Ready")
        and not dig(node, "spec", "unschedulable")
        and (not terms or any(_fits_term(node, term) for term in terms))
        and all(_is_tolerated(taint, pod_spec) for taint in dig(node, "spec", "taints", default=[]))
    )


def _fits_term(node: Obj, term: Obj) -> bool:
    verdicts = [meets(labels_of(node), requirement) for requirement in term.get("matchExpressions") or []]
    verdicts += [meets({"metadata.name": name_of(node)}, requirement) for requirement in term.get("matchFields") or []]
    return bool(verdicts) and all(verdicts)


def _is_tolerated(taint: Obj, pod_spec: Obj) -> bool:
    return taint["effect"] == "PreferNoSchedule" or any(
        toleration.get("key") in (None, "", taint["key"])
        and toleration.get("effect") in (None, "", taint["effect"])
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
        for toleration in pod_spec.get("tolerations") or []
    )


def _amounts(quantities: Obj) -> Amounts:
    amounts = {resource: parse_quantity(quantity) for resource, quantity in quantities.items()}
    if negative := [resource for resource, amount in amounts.items() if amount < 0]:
        raise ValueError(f"The request for {negative[0]} is negative.")
    return amounts


def _total(parts: Iterable[Amounts]) -> Amounts:
    total: dict[str, Fraction] = {}
    for part in parts:
        for resource, amount in part.items():
            total[resource] = total.get(resource, _NONE) + amount
    return total


def _peak(one: Amounts, other: Amounts) -> Amounts:
    return {resource: max(one.get(resource, _NONE), other.get(resource, _NONE)) for resource in {**one, **other}}
