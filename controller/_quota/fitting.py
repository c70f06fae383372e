"""Whether a Workload fits what is left, and with which flavors and Nodes. The first fit is taken."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.quantity import format_quantity, parse_quantity
from kubeproof.controller._model.meta import name_of
from kubeproof.controller._model.pods import (
    HOSTNAME,
    Amounts,
    OnNode,
    accepts,
    footprint,
    hostname_of,
    requests_of,
    room_on,
)
from kubeproof.controller._model.workloads import pod_sets_of, topology_assignment
from kubeproof.controller._quota.cluster_queues import ResolvedQueue, resource_groups, topology_name
from kubeproof.controller._quota.placement import Layout, Shape, place, shape_of
from kubeproof.controller._quota.usage import Account, InQueue, OnHost, Usage, add, assignment_usage, pod_spec_of


class NoFit(Exception):
    """Its message names no amount that is left, or each change of usage would rewrite every waiting Workload."""


@dataclass(frozen=True)
class Capacity:
    resolved: ResolvedQueue
    reserved: Mapping[Account, Fraction]
    running: Mapping[OnNode, Fraction]
    layout: Callable[[Shape], Layout]


def fit(workload: Obj, capacity: Capacity) -> Obj:
    """The Workload's `status.admission`. Raises `NoFit`, or `ValueError` if the Workload is invalid."""
    fitting = _Fitting(capacity)
    assignments = [fitting.assign(pod_set) for pod_set in pod_sets_of(workload)]
    return {"clusterQueue": name_of(capacity.resolved.queue), "podSetAssignments": assignments}


class _Fitting:
    """One Workload's pod sets, each of which must fit beside those before it."""

    def __init__(self, capacity: Capacity) -> None:
        self._capacity, self._resolved = capacity, capacity.resolved
        self._queue = name_of(capacity.resolved.queue)
        self._own: Usage = defaultdict(Fraction)

    def assign(self, pod_set: Obj) -> Obj:
        groups = resource_groups(self._resolved.queue)
        needs = _needs(pod_set, covered={resource for group in groups for resource in group["coveredResources"]})
        usage = {resource: format_quantity(amount) for resource, amount in needs.items()}
        assignment = {"name": pod_set["name"], "count": pod_set["count"], "flavors": {}, "resourceUsage": usage}
        for group in groups:
            if share := {resource: needs[resource] for resource in group["coveredResources"] if resource in needs}:
                flavor, hosts = self._first_flavor(group, share, pod_set)
                assignment["flavors"] |= dict.fromkeys(share, flavor)
                if hosts:
                    assignment["topologyAssignment"] = topology_assignment(hosts)
        add(self._own, assignment_usage(self._queue, pod_set, assignment))
        return assignment

    def _first_flavor(self, group: Obj, needs: Amounts, pod_set: Obj) -> tuple[str, dict[str, int]]:
        reasons = []
        for flavor in group["flavors"]:
            try:
                self._check_quota(flavor, needs)
                return flavor["name"], self._hosts(self._resolved.flavors[flavor["name"]] or {}, pod_set)
            except NoFit as reason:
                reasons.append(f"flavor {flavor['name']} {reason}")
        raise NoFit(f"Pod set {pod_set['name']} does not fit: {'; '.join(reasons)}")

    def _check_quota(self, flavor: Obj, needs: Amounts) -> None:
        quotas = {entry["name"]: parse_quantity(entry["nominalQuota"]) for entry in flavor["resources"]}
        for resource, amount in needs.items():
            if self._taken(InQueue(self._queue, flavor["name"], resource)) + amount > quotas.get(resource, 0):
                raise NoFit(f"has insufficient unused quota for {resource}")

    def _hosts(self, flavor: Obj, pod_set: Obj) -> dict[str, int]:
        spec, request = pod_spec_of(pod_set), pod_set.get("topologyRequest") or {}
        selector = spec.get("nodeSelector") or {}
        if any(
            selector.get(key, value) != value for key, value in dig(flavor, "spec", "nodeLabels", default={}).items()
        ):
            raise NoFit("contradicts the node selector")
        topology = self._resolved.topologies.get(topology_name(flavor))
        levels = [level["nodeLabel"] for level in dig(topology, "spec", "levels", default=[])]
        if levels[-1:] != [HOSTNAME] or not pod_set["count"]:
            return {}
        chunk = request.get("podSetSliceSize", 1)
        if chunk < 1 or pod_set["count"] % chunk:
            raise ValueError(f"Pod set {pod_set['name']} does not divide into slices of {chunk} Pods.")
        spec["tolerations"] = [*(spec.get("tolerations") or []), *dig(flavor, "spec", "tolerations", default=[])]
        layout, each = self._capacity.layout(shape_of(flavor, levels, request)), footprint(spec)
        hosts = place(
            layout, pod_set["count"], chunk, lambda node: self._room(node, each) if accepts(node, spec) else 0
        )
        if hosts is None:
            raise NoFit("has too few Ready Nodes with room")
        return hosts

    def _room(self, node: Obj, each: Amounts) -> int:
        def taken(resource: str) -> Fraction:
            # Not the sum: once an assigned Pod runs, it is in both.
            account, running = OnHost(hostname_of(node), resource), OnNode(name_of(node), resource)
            theirs = max(self._capacity.reserved.get(account, 0), self._capacity.running.get(running, 0))
            return theirs + self._own[account]

        return room_on(node, each, taken)

    def _taken(self, account: Account) -> Fraction:
        return self._capacity.reserved.get(account, 0) + self._own[account]


def _needs(pod_set: Obj, covered: set[str]) -> Amounts:
    each = dict(requests_of(pod_spec_of(pod_set))) | ({"pods": Fraction(1)} if "pods" in covered else {})
    if uncovered := [resource for resource, amount in each.items() if amount and resource not in covered]:
        raise NoFit(f"The ClusterQueue has no quota for {', '.join(uncovered)}")
    return {resource: amount * pod_set["count"] for resource, amount in each.items() if resource in covered}
