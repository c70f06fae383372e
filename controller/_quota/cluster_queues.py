"""A ClusterQueue's flavors and checks, and whether it is active."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from kubeproof._formats.objects import Obj, dig, is_true
from kubeproof.controller._model.meta import with_active
from kubeproof.controller._model.queues import is_stopped


@dataclass(frozen=True)
class ResolvedQueue:
    """A ClusterQueue with the objects that it names, by name. Those that do not exist are None."""

    queue: Obj
    flavors: Mapping[str, Obj | None]
    topologies: Mapping[str, Obj | None]
    checks: Mapping[str, Obj | None]


def resource_groups(queue: Obj) -> list[Obj]:
    return list(dig(queue, "spec", "resourceGroups", default=[]))


def flavor_names(queue: Obj) -> list[str]:
    return [flavor["name"] for group in resource_groups(queue) for flavor in group["flavors"]]


def topology_name(flavor: Obj | None) -> str:
    return str(dig(flavor, "spec", "topologyName", default=""))


def check_names(queue: Obj, flavors: Collection[str] | None = None) -> list[str]:
    """The checks that apply to a Workload with these flavors; with None, all of them."""
    return [
        rule["name"]
        for rule in dig(queue, "spec", "admissionChecksStrategy", "admissionChecks", default=[])
        if flavors is None or not rule.get("onFlavors") or any(flavor in flavors for flavor in rule["onFlavors"])
    ]


def why_inactive(resolved: ResolvedQueue) -> tuple[str, str] | None:
    """The reason, with a message, why the queue is inactive."""
    if is_stopped(resolved.queue):
        return "Stopped", "The ClusterQueue is stopped"
    for reason, kind, named in (
        ("FlavorNotFound", "ResourceFlavor", resolved.flavors),
        ("TopologyNotFound", "Topology", resolved.topologies),
        ("AdmissionCheckNotFound", "AdmissionCheck", resolved.checks),
    ):
        if missing := [name for name, obj in named.items() if obj is None]:
            return reason, f"There is no {kind} {', '.join(missing)}"
    if inactive := [name for name, check in resolved.checks.items() if check and not is_true(check, "Active")]:
        return "AdmissionCheckInactive", f"AdmissionCheck {', '.join(inactive)} is inactive"
    return None


def with_activity(resolved: ResolvedQueue) -> Obj:
    fault = why_inactive(resolved)
    return with_active(resolved.queue, fault is None, *(fault or ("Ready", "Admits new Workloads")))
