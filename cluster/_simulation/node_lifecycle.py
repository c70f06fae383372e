"""What Kubernetes' node lifecycle controller does to a Node whose kubelet stops, without its 50 s of grace.

The real taint eviction controller then deletes each Pod once its toleration runs out.
"""

from kubeproof._formats.objects import Obj, dig, timestamp
from kubeproof.cluster._client import ignoring
from kubeproof.cluster._kube.handles import Handle
from kubeproof.cluster._simulation.node_objects import ready_condition

_UNREACHABLE = "node.kubernetes.io/unreachable"


def mark_unreachable(node: Handle) -> None:
    cause = {"status": "Unknown", "reason": "NodeStatusUnknown", "message": "Kubelet stopped posting node status."}
    _set_ready_condition(node, ready_condition() | cause)
    no_execute = {"key": _UNREACHABLE, "effect": "NoExecute", "timeAdded": timestamp()}
    _set_unreachable_taints(node, [{"key": _UNREACHABLE, "effect": "NoSchedule"}, no_execute])


def mark_ready(node: Handle) -> None:
    with ignoring("NotFound"):
        _set_ready_condition(node, ready_condition())
        _set_unreachable_taints(node, [])


def _set_ready_condition(node: Handle, ready: Obj) -> None:
    others = [each for each in dig(node.get(), "status", "conditions", default=[]) if each["type"] != "Ready"]
    node.patch_status({"conditions": [*others, ready]})


def _set_unreachable_taints(node: Handle, taints: list[Obj]) -> None:
    def change(obj: Obj) -> None:
        others = [each for each in obj["spec"].get("taints", []) if each["key"] != _UNREACHABLE]
        obj["spec"]["taints"] = others + taints

    node.update(change)
