"""A simulated cloud provider: it gives each Service of type LoadBalancer an ingress address."""

import ipaddress
from contextlib import suppress

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster._client import Api, Query
from kubeproof.cluster._simulation.addresses import AddressPool
from kubeproof.cluster._simulation.reconciler import Reconciler


def load_balancer_controller(api: Api, addresses: AddressPool) -> Reconciler:
    services = api.resource("Service", "v1")

    def reconcile(service: Obj) -> None:
        metadata = service["metadata"]
        if _needs_address(service):
            address = _requested_address(service) or addresses.allocate(metadata["uid"])
            status = {"loadBalancer": {"ingress": [{"ip": address}]}}
            patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status}
            api.patch(services, metadata["namespace"], metadata["name"], patch, subresource="status")

    return Reconciler(api, Query(services), reconcile, on_delete=addresses.release)


def _needs_address(service: Obj) -> bool:
    """A Service with a class belongs to the controller of that class."""
    spec = service["spec"]
    is_ours = spec["type"] == "LoadBalancer" and "loadBalancerClass" not in spec
    return is_ours and not dig(service, "status", "loadBalancer", "ingress")


def _requested_address(service: Obj) -> str | None:
    with suppress(ValueError):  # the API server does not validate this field
        return str(ipaddress.ip_address(service["spec"].get("loadBalancerIP", "")))
    return None
