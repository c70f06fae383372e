"""Node objects as a kubelet registers them."""

import uuid
from collections.abc import Mapping
from functools import cache

from kubeproof._formats.objects import Obj, dig, timestamp
from kubeproof.cluster._simulation.addresses import AddressPool, default_ranges

ZONE_LABEL = "topology.kubernetes.io/zone"
REGION_LABEL = "topology.kubernetes.io/region"

_CAPACITY = {"cpu": "1000", "memory": "10Ti", "ephemeral-storage": "100Ti", "pods": "10000"}
_KUBELET_PORT = 10250


def ready_node(
    name: str,
    labels: Mapping[str, str],
    capacity: Mapping[str, str | int],
    *,
    version: str = "",
    beside_real_nodes: bool = False,
) -> Obj:
    """`labels` and `capacity` override the defaults. `version` is the kubelet's, such as v1.34.3."""
    resources = _CAPACITY | dict(capacity)
    system, architecture = labels.get("kubernetes.io/os", "linux"), labels.get("kubernetes.io/arch", "amd64")
    standard_labels = {
        "beta.kubernetes.io/arch": architecture,
        "beta.kubernetes.io/os": system,
        "kubernetes.io/arch": architecture,
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": system,
    }
    if beside_real_nodes and capacity.keys() & _CAPACITY.keys():
        # kube-proxy and the network plugin select on these, tolerate every taint, and would use up that capacity.
        del standard_labels["kubernetes.io/os"], standard_labels["beta.kubernetes.io/os"]
    # Network plugins add a route through each Node's InternalIP, and kind's exits if it cannot.
    address_type = "ExternalIP" if beside_real_nodes else "InternalIP"
    machine = uuid.uuid4()
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": standard_labels | dict(labels)},
        "status": {
            "addresses": [
                {"type": address_type, "address": _addresses().allocate(str(machine))},
                {"type": "Hostname", "address": name},
            ],
            "capacity": resources,
            "allocatable": resources,
            "conditions": [ready_condition()],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": _KUBELET_PORT}},
            "nodeInfo": {
                "architecture": architecture,
                "bootID": str(uuid.uuid4()),
                "containerRuntimeVersion": "kubeproof://1.0.0",
                "kernelVersion": "6.1.0",
                "kubeletVersion": version,
                "machineID": machine.hex,
                "operatingSystem": system,
                "osImage": "Simulated by kubeproof",
                "systemUUID": str(machine),
            },
        },
    }


def ready_condition() -> Obj:
    return {
        "type": "Ready",
        "status": "True",
        "reason": "KubeletReady",
        "message": "kubelet is posting ready status",
        "lastHeartbeatTime": timestamp(),
        "lastTransitionTime": timestamp(),
    }


def host_ip(node: Obj) -> str:
    """The `hostIP` of a Node's Pods. A Node that a test wrote by hand may have no address, so there is a default."""
    by_type = {each["type"]: each["address"] for each in reversed(dig(node, "status", "addresses", default=[]))}
    return str(by_type.get("InternalIP") or by_type.get("ExternalIP") or default_ranges().nodes[0])


@cache
def _addresses() -> AddressPool:
    return AddressPool(default_ranges().nodes, random_start=True)
