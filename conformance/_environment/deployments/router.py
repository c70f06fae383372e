"""Leading the API server's calls of a Service to the local process that the Service selects.

Webhooks keep their `service`, so the API server still expects a certificate for the Service's DNS name, and a
controller can still find and patch them. The Service becomes an ExternalName for this machine, and the `port` of each
reference becomes that of a relay into the container.
"""

import copy
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from kubeproof._formats.objects import Obj, dig, title_of
from kubeproof.cluster._internal import Api, ClusterAccess, Query, ignoring, is_crd, is_local
from kubeproof.conformance._environment.deployments.service_references import ServiceReference, service_references
from kubeproof.conformance._environment.deployments.watcher import Watcher
from kubeproof.conformance._environment.deployments.workload import Workload
from kubeproof.conformance._environment.sandbox import Relay

_CALLER_KINDS = (
    ("MutatingWebhookConfiguration", "admissionregistration.k8s.io/v1"),
    ("ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1"),
    ("APIService", "apiregistration.k8s.io/v1"),
)
_CRD_KIND = ("CustomResourceDefinition", "apiextensions.k8s.io/v1")


@dataclass(frozen=True)
class Route:
    """One reference in a live object, and the port of the container at which it ends."""

    caller: Obj
    reference: ServiceReference
    workload: Workload
    container_port: int


class Router:
    """`connect` dials a port of a workload. `adopt` sees, and may change, each live object that calls one."""

    def __init__(
        self,
        api: Api,
        access: ClusterAccess,
        workloads: Sequence[Workload],
        *,
        connect: Callable[[Workload, int], socket.socket],
        adopt: Callable[[Obj], Obj],
    ) -> None:
        self._api, self._workloads, self._connect, self._adopt = api, workloads, connect, adopt
        self._host = access.host_address or "127.0.0.1"
        self._is_reachable = access.host_address is not None
        self._namespaces = {workload.namespace for workload in workloads}
        self._crd_names: set[str] = set()
        # By the Service's namespace, name and port.
        self._relays: dict[tuple[str, str, int], Relay] = {}
        self._updating = threading.Lock()
        # What an existing cluster had before this run is never changed.
        self._foreign_uids: set[str] = set()
        if not access.is_ours:
            crds = api.list(Query(api.resource(*_CRD_KIND))).items
            self._foreign_uids = {_uid(obj) for obj in (*self._live_services(), *self._live_callers(), *crds)}

    def routed_service(self, service: Obj) -> Obj:
        """The Service as it must be installed. The API server refuses to call a headless one in any case."""
        if not (self._is_reachable and self.workload_behind(service)) or service["spec"].get("clusterIP") == "None":
            return service
        kept = {key: value for key, value in service["spec"].items() if key in ("selector", "ports")}
        kept["ports"] = [{key: value for key, value in port.items() if key != "nodePort"} for port in _ports(service)]
        return service | {"spec": kept | {"type": "ExternalName", "externalName": self._host}}

    def route_references(self, caller: Obj, services: Sequence[Obj]) -> list[Route]:
        """Turn the ports of the references to these Services, in place, into those of relays."""
        routes = []
        by_name = {
            (dig(each, "metadata", "namespace") or "default", each["metadata"]["name"]): each for each in services
        }
        for reference in service_references(caller):
            if (service := by_name.get(reference.service)) and (workload := self.workload_behind(service)):
                service_port, container_port = self._ports_of(caller, reference, service, workload)
                reference.config["service"]["port"] = self._relay(reference, service_port, workload, container_port)
                routes.append(Route(caller, reference, workload, container_port))
        if routes and is_crd(caller):
            self._crd_names.add(caller["metadata"]["name"])
        return routes

    def workload_behind(self, service: Obj) -> Workload | None:
        return next((workload for workload in self._workloads if workload.is_selected_by(service)), None)

    def update(self) -> list[Route]:
        """Route what controllers and tests have created or changed since the last call. Returns all routes."""
        with self._updating:
            routes: list[Route] = []
            services = [service for service in self._live_services() if _uid(service) not in self._foreign_uids]
            ours = {_key(service) for service in services if self.workload_behind(service)}
            for live in self._live_callers():
                if _uid(live) in self._foreign_uids or not any(it.service in ours for it in service_references(live)):
                    continue
                caller = self._adopt(copy.deepcopy(live))
                found = self.route_references(caller, services) if self._is_reachable else []
                for service in services:
                    if any(route.reference.service == _key(service) for route in found):
                        self._replace(service, self.routed_service(service))
                self._replace(live, caller)
                routes += found
            return routes

    def watch(self, watcher: Watcher) -> None:
        for kind in (*_CALLER_KINDS, _CRD_KIND):
            watcher.watch(Query(self._api.resource(*kind)), self._note_caller)
        for namespace in self._namespaces:
            watcher.watch(Query(self._api.resource("Service", "v1"), namespace), self.workload_behind)

    def close(self) -> None:
        for relay in self._relays.values():
            relay.close()

    def _ports_of(self, caller: Obj, reference: ServiceReference, service: Obj, workload: Workload) -> tuple[int, int]:
        """The Service's port and the container's."""
        for port in _ports(service):
            relay = self._relays.get((*reference.service, port["port"]))
            if reference.port in (port["port"], relay and relay.port):
                target = port.get("targetPort") or port["port"]
                if container_port := workload.port_number(target):
                    return port["port"], container_port
                raise ValueError(f"{title_of(service)} leads to the port {target}, which its Pod does not declare.")
        raise ValueError(
            f"{title_of(caller)} calls port {reference.port} of {title_of(service)}, which has no such port."
        )

    def _relay(self, reference: ServiceReference, service_port: int, workload: Workload, container_port: int) -> int:
        key = (*reference.service, service_port)
        if key not in self._relays:
            # Docker Desktop forwards its name for this machine to loopback.
            listener = socket.create_server((self._host if is_local(self._host) else "127.0.0.1", 0))
            self._relays[key] = Relay(listener, partial(self._connect, workload, container_port))
        return self._relays[key].port

    def _note_caller(self, obj: Obj) -> bool:
        may_call_us = any(reference.service[0] in self._namespaces for reference in service_references(obj))
        if may_call_us and is_crd(obj):
            self._crd_names.add(obj["metadata"]["name"])
        return may_call_us

    def _live_services(self) -> Iterator[Obj]:
        for namespace in self._namespaces:
            yield from self._api.list(Query(self._api.resource("Service", "v1"), namespace)).items

    def _live_callers(self) -> Iterator[Obj]:
        for kind in _CALLER_KINDS:
            yield from self._api.list(Query(self._api.resource(*kind))).items
        # A list of all CRDs can be many megabytes.
        for name in list(self._crd_names):
            with ignoring("NotFound"):
                yield self._api.get(self._api.resource(*_CRD_KIND), None, name)

    def _replace(self, live: Obj, wanted: Obj) -> None:
        is_routed_service = live["kind"] == "Service" and live["spec"].get("externalName") == self._host
        if wanted != live and not is_routed_service:
            # After a conflict, the newer version's event leads here again.
            with ignoring("Conflict", "NotFound"):
                wanted["metadata"] = self._api.replace(wanted)["metadata"]


def _ports(service: Obj) -> list[Obj]:
    return list(service["spec"].get("ports") or [])


def _uid(obj: Obj) -> str:
    return str(obj["metadata"]["uid"])


def _key(service: Obj) -> tuple[str, str]:
    return service["metadata"]["namespace"], service["metadata"]["name"]
