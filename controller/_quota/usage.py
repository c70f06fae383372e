"""What a Workload's reservation takes."""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.quantity import parse_quantity
from kubeproof.controller._model.pods import footprint
from kubeproof.controller._model.workloads import assigned_hosts, assignments_of, holds_quota, pod_sets_of


class InQueue(NamedTuple):
    """The key for how much of one quota is reserved."""

    queue: str
    flavor: str
    resource: str


class OnHost(NamedTuple):
    """The key for how much of one resource is assigned on one host."""

    hostname: str
    resource: str


Account: TypeAlias = InQueue | OnHost
Usage: TypeAlias = defaultdict[Account, Fraction]


def reserving_queue(workload: Obj) -> str:
    return str(dig(workload, "status", "admission", "clusterQueue", default=""))


def usage_of(workload: Obj) -> Usage:
    usage: Usage = defaultdict(Fraction)
    if holds_quota(workload):
        assignments = assignments_of(workload)
        for pod_set in pod_sets_of(workload):
            add(usage, assignment_usage(reserving_queue(workload), pod_set, assignments.get(pod_set["name"], {})))
    return usage


def assignment_usage(queue: str, pod_set: Obj, assignment: Obj) -> dict[Account, Fraction]:
    usage: dict[Account, Fraction] = {
        InQueue(queue, flavor, resource): parse_quantity(dig(assignment, "resourceUsage", resource, default=0))
        for resource, flavor in assignment.get("flavors", {}).items()
    }
    if hosts := assigned_hosts(assignment):
        each = footprint(pod_spec_of(pod_set))
        usage |= {OnHost(host, resource): each[resource] * pods for host, pods in hosts.items() for resource in each}
    return usage


def pod_spec_of(pod_set: Obj) -> Obj:
    return dict(dig(pod_set, "template", "spec", default={}))


def add(usage: Usage, amounts: Mapping[Account, Fraction], *, times: int = 1) -> None:
    for account, amount in amounts.items():
        usage[account] += times * amount
