"""Installing manifests whose Deployments run as local processes."""

import copy
import warnings

from kubeproof._formats.objects import Obj, dig, is_kind, title_of
from kubeproof.cluster._internal import is_crd
from kubeproof.conformance._environment.deployments.certificates import Certificates
from kubeproof.conformance._environment.deployments.router import Router
from kubeproof.conformance._environment.deployments.service_references import service_references
from kubeproof.conformance._environment.deployments.workload import Workload
from kubeproof.conformance._environment.installation import runs_in_cluster


def adapt_manifests(objects: list[Obj], certificates: Certificates, router: Router) -> list[Obj]:
    """All but the workloads, with certificates supplied and with Services leading to the local processes."""
    replaced = {title_of(secret) for secret in certificates.secrets}
    services = [obj for obj in objects if is_service(obj)]
    called = {reference.service for obj in objects for reference in service_references(obj)}
    adapted = []
    for obj in objects:
        # An autoscaler would start more Pods of a Deployment, for which there is no process.
        if runs_in_cluster(obj) or is_kind(obj, "HorizontalPodAutoscaler", "autoscaling") or title_of(obj) in replaced:
            continue
        if is_service(obj) and _address(obj) in called:
            adapted.append(router.routed_service(obj))
        elif not service_references(obj):
            adapted.append(obj)
        elif caller := _adapt_caller(copy.deepcopy(obj), services, certificates, router):
            adapted.append(caller)
    return [*adapted, *certificates.secrets]


def target_ports(workload: Workload, objects: list[Obj]) -> frozenset[int]:
    """The container's ports that Services lead to."""
    ports = (
        workload.port_number(port.get("targetPort") or port["port"])
        for obj in objects
        if is_service(obj) and workload.is_selected_by(obj)
        for port in obj["spec"].get("ports") or []
    )
    return frozenset(filter(None, ports))


def is_service(obj: Obj) -> bool:
    return is_kind(obj, "Service")


def _address(service: Obj) -> tuple[str, str]:
    return dig(service, "metadata", "namespace") or "default", service["metadata"]["name"]


def _adapt_caller(caller: Obj, services: list[Obj], certificates: Certificates, router: Router) -> Obj | None:
    unserved = {
        _address(service)
        for service in services
        if dig(service, "spec", "selector") and not router.workload_behind(service)
    }
    if lost := [reference for reference in service_references(caller) if reference.service in unserved]:
        outcome = "conversion will fail" if is_crd(caller) else "those webhooks are left out"
        warnings.warn(
            f"{title_of(caller)} calls the Service {'/'.join(lost[0].service)}, which selects no Deployment of "
            f"[deployments], so {outcome}. Add a table for the Deployment that it selects.",
            stacklevel=1,
        )
        if not is_crd(caller):
            configs = [reference.config for reference in lost]
            caller["webhooks"] = [hook for hook in caller.get("webhooks", []) if hook["clientConfig"] not in configs]
            if not caller["webhooks"]:
                return None
    certificates.inject_authority(caller)
    router.route_references(caller, services)
    return caller
