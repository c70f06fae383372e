"""A Workload's state."""

from kubeproof._formats.objects import Obj, dig, is_true
from kubeproof.controller._model.meta import with_status_entry
from kubeproof.controller._model.pods import HOSTNAME

SLICE_FINALIZER = "accelerator.gke.io/slice"


def is_active(workload: Obj) -> bool:
    return bool(dig(workload, "spec", "active", default=True))


def is_finished(workload: Obj) -> bool:
    return is_true(workload, "Finished")


def holds_quota(workload: Obj) -> bool:
    """A finished Workload keeps its condition, but not the quota."""
    return is_true(workload, "QuotaReserved") and not is_finished(workload)


def pod_sets_of(workload: Obj) -> list[Obj]:
    return list(dig(workload, "spec", "podSets", default=[]))


def assignments_of(workload: Obj) -> dict[str, Obj]:
    """What the admission gave each pod set, by its name."""
    assignments = dig(workload, "status", "admission", "podSetAssignments", default=[])
    return {assignment["name"]: assignment for assignment in assignments}


def checks_of(workload: Obj) -> dict[str, Obj]:
    return {check["name"]: check for check in dig(workload, "status", "admissionChecks", default=[])}


def with_check(workload: Obj, name: str, state: str, message: str, **extra: object) -> Obj:
    old = checks_of(workload).get(name, {})
    since = old.get("lastTransitionTime") if old.get("state") == state else None
    new = {"name": name, "state": state, "message": message, "lastTransitionTime": since, **extra}
    return with_status_entry(workload, "admissionChecks", new, identity="name")


def topology_assignment(pods_by_host: dict[str, int]) -> Obj:
    domains = {
        "domainCount": len(pods_by_host),
        "valuesPerLevel": [{"individual": {"roots": list(pods_by_host)}}],
        "podCounts": {"individual": list(pods_by_host.values())},
    }
    return {"levels": [HOSTNAME], "slices": [domains]}


def assigned_hosts(assignment: Obj) -> dict[str, int]:
    """How many Pods go to each host. Kueue writes that compactly, storing the hosts' common parts once."""
    topology = assignment.get("topologyAssignment")
    if not topology or topology["levels"][-1] != HOSTNAME:
        return {}
    pods_by_host: dict[str, int] = {}
    for domains in topology["slices"]:
        values, counts = domains["valuesPerLevel"][-1], domains["podCounts"]
        names = values.get("individual") or {"roots": [values["universal"]]}
        hosts = [names.get("prefix", "") + root + names.get("suffix", "") for root in names["roots"]]
        pods_by_host.update(zip(hosts, counts.get("individual") or [counts["universal"]] * len(hosts), strict=True))
    return pods_by_host
