"""All that is simulated on the embedded cluster. It runs in the process that started the cluster."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Self

from kubeproof._formats.objects import Obj
from kubeproof.cluster._client import Api, ignoring
from kubeproof.cluster._simulation import messages
from kubeproof.cluster._simulation.addresses import AddressPool, default_ranges
from kubeproof.cluster._simulation.faults import Faults
from kubeproof.cluster._simulation.kubelet import Kubelet
from kubeproof.cluster._simulation.load_balancers import load_balancer_controller
from kubeproof.cluster._simulation.node_objects import REGION_LABEL, ZONE_LABEL, ready_node
from kubeproof.cluster._simulation.volumes import STORAGE_CLASSES, Provisioner

_FIRST_NODE = "kubeproof-node"
_ZONES = {_FIRST_NODE: "zone-a", "kubeproof-node-b": "zone-b", "kubeproof-node-c": "zone-c"}
_REGION = "region-1"


def add_first_node(api: Api) -> None:
    api.create(ready_node(_FIRST_NODE, {}, {}, version=api.server_version()))


def configure_simulator(api: Api, simulations: Sequence[str], pod_cidr: str | None) -> None:
    """Have these simulations on, and the others off. A kept cluster need not be replaced for that."""
    messages.send(api, "settings", {"simulations": simulations, "podCIDR": pod_cidr})


class Simulator:
    """Starts with the kubelet alone. `configure_simulator` turns the rest on and off, from any process."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._kubelet = Kubelet(api)
        self._simulations: set[str] = set()
        self._running = ExitStack()
        self._load_balancers = self._running.enter_context(ExitStack())
        self._ingress_addresses = AddressPool(default_ranges().load_balancers)
        self._provisioner: Provisioner | None = None

    def __enter__(self) -> Self:
        self._running.enter_context(self._kubelet)
        handlers = {"settings": self._configure, "faults": self._set_faults}
        self._running.enter_context(messages.receiver(self._api, handlers))
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def _set_faults(self, faults: Obj) -> None:
        self._kubelet.set_faults(Faults.from_json(faults))

    def _configure(self, settings: Obj) -> None:
        wanted = set(settings["simulations"])
        self._kubelet.configure(completes_jobs="jobs" in wanted, pod_cidr=settings["podCIDR"])
        switches = {"volumes": self._set_volumes, "load-balancers": self._set_load_balancers, "nodes": self._set_nodes}
        for name, switch in switches.items():
            if name in wanted | self._simulations:
                switch(name in wanted)
        self._simulations = wanted

    def _set_volumes(self, is_on: bool) -> None:
        # It stays on, to delete the volumes of namespaces that are still terminating.
        self._provisioner = self._provisioner or self._running.enter_context(Provisioner(self._api))
        for storage_class in STORAGE_CLASSES:
            self._set_exists(storage_class, is_on)

    def _set_load_balancers(self, is_on: bool) -> None:
        self._load_balancers.close()
        if is_on:
            self._load_balancers.enter_context(load_balancer_controller(self._api, self._ingress_addresses))

    def _set_nodes(self, is_on: bool) -> None:
        version = self._api.server_version()
        for name, zone in _ZONES.items():
            labels = {REGION_LABEL: _REGION, ZONE_LABEL: zone}
            node = ready_node(name, labels, {}, version=version)
            self._set_exists(node, is_on or name == _FIRST_NODE)
            if name == _FIRST_NODE:
                patch = {"metadata": {"labels": labels if is_on else dict.fromkeys(labels)}}
                self._api.patch(self._api.resource_of(node), None, name, patch)

    def _set_exists(self, obj: Obj, should_exist: bool) -> None:
        with ignoring("AlreadyExists", "NotFound"):
            if should_exist:
                self._api.create(obj)
            else:
                self._api.delete(self._api.resource_of(obj), None, obj["metadata"]["name"])
