"""What it means for each built-in kind to be ready."""

from collections.abc import Callable, Iterator

from kubeproof._formats.objects import Obj, dig, group_of

from .._base.result import MatchResult, because, every
from .._comparison.matcher import Matcher, judge, of_objects, wrong_kind
from .conditions import have_condition, staleness
from .metadata import be_being_deleted, have_phase
from .objects import object_of

__tracebackhide__ = True


def be_ready() -> Matcher:
    """A Pod or a Node is Ready, a Job is Complete, and a workload has fully rolled out its current spec.

    An object that is being deleted is not ready. A status that lags behind the spec is undecided.
    """

    def test(value: object) -> MatchResult:
        obj = object_of("be_ready", value)
        kind, group = str(obj.get("kind")), group_of(obj)
        if kind not in _RULES:
            raise wrong_kind("be_ready", f"one of {', '.join(_RULES)}", obj, "For other kinds, use have_condition.")
        built_in_group, check = _RULES[kind]
        # The items of a typed list come without their apiVersion.
        if group not in (built_in_group, None):
            fix = f"It is in the group {group!r}, not {built_in_group!r}. For a custom kind, use have_condition."
            raise wrong_kind("be_ready", f"the built-in {kind}", obj, fix)
        if (deleted := judge(be_being_deleted(), obj)).holds:
            return deleted.negated()
        return check(obj)

    return of_objects("be ready", test)


def _matching(matcher: Matcher) -> Callable[[Obj], MatchResult]:
    return lambda obj: judge(matcher, obj)


def _rolled_out(counts: Callable[[Obj], dict[str, int]]) -> Callable[[Obj], MatchResult]:
    def check(obj: Obj) -> MatchResult:
        if not obj.get("status"):
            return because(None, lambda: "is absent.").at("status")
        stale = staleness(obj, dig(obj, "status", "observedGeneration", default=0))
        return (every(_counted(obj, counts(obj))) if stale is None else stale).at("status")

    return check


def _counted(obj: Obj, counts: dict[str, int]) -> Iterator[MatchResult]:
    for field, wanted in counts.items():
        # The API server leaves out a count of zero.
        found = dig(obj, "status", field, default=0)
        yield because(found == wanted, f"wanted {wanted}, found {found}".__str__).at(field)


def _replicas(*fields: str) -> Callable[[Obj], dict[str, int]]:
    return lambda obj: dict.fromkeys(("replicas", "readyReplicas", *fields), dig(obj, "spec", "replicas", default=1))


def _stateful_set(obj: Obj) -> dict[str, int]:
    counts = _replicas("availableReplicas")(obj)
    strategy = dig(obj, "spec", "updateStrategy", default={})
    if strategy.get("type") == "OnDelete":
        return counts
    # Pods below the partition are not updated.
    due = counts["replicas"] - dig(strategy, "rollingUpdate", "partition", default=0)
    updated = dig(obj, "status", "updatedReplicas", default=0)
    return counts | {"updatedReplicas": max(due, updated)}


def _daemon_set(obj: Obj) -> dict[str, int]:
    updates = [] if dig(obj, "spec", "updateStrategy", "type") == "OnDelete" else ["updatedNumberScheduled"]
    fields = ["currentNumberScheduled", "numberReady", "numberAvailable", *updates]
    return dict.fromkeys(fields, dig(obj, "status", "desiredNumberScheduled", default=0))


# For each kind, its group and its rule.
_RULES: dict[str, tuple[str, Callable[[Obj], MatchResult]]] = {
    "CustomResourceDefinition": ("apiextensions.k8s.io", _matching(have_condition("Established"))),
    "DaemonSet": ("apps", _rolled_out(_daemon_set)),
    "Deployment": ("apps", _rolled_out(_replicas("updatedReplicas", "availableReplicas"))),
    "Job": ("batch", _matching(have_condition("Complete"))),
    "Node": ("", _matching(have_condition("Ready"))),
    "PersistentVolumeClaim": ("", _matching(have_phase("Bound"))),
    "Pod": ("", _matching(have_condition("Ready"))),
    "ReplicaSet": ("apps", _rolled_out(_replicas("availableReplicas"))),
    "ReplicationController": ("", _rolled_out(_replicas("availableReplicas"))),
    "StatefulSet": ("apps", _rolled_out(_stateful_set)),
}
