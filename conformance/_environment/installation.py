"""Putting an implementation's manifests on a cluster."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.objects import Obj, dig, in_namespace, is_kind, title_of
from kubeproof.cluster import ClusterError, load_manifests
from kubeproof.cluster._internal import Capabilities, Manifest, Scope, ignoring, is_crd
from kubeproof.conformance._environment.conversion import lacks_conversion
from kubeproof.conformance._environment.webhooks import is_webhook_configuration
from kubeproof.conformance._implementation import Implementation, read_install, with_crds

_WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet")
# Their objects tell a monitoring system about the controller, which behaves the same without them.
_MONITORING_GROUPS = (
    *("monitoring.coreos.com", "monitoring.googleapis.com", "monitoring.grafana.com", "monitoring.rhobs"),
    *("azmonitoring.coreos.com", "operator.victoriametrics.com", "grafana.integreatly.org", "integreatly.org"),
)


def read_manifests(paths: Iterable[Path]) -> list[Obj]:
    return [obj for path in paths for obj in load_manifests(path)]


def read_installation(scope: Scope, implementation: Implementation, variables: Mapping[str, str]) -> list[Obj]:
    """The objects that `install` names, without those that cannot work on this cluster."""
    capabilities = Capabilities.of(scope.admin, scope.access.version)
    manifests = read_install(implementation, variables, capabilities)
    served = with_crds(capabilities, (obj for obj, _ in manifests)).api_versions
    objects = _of_served_kinds(manifests, served, implementation)
    for crd in filter(lacks_conversion, filter(is_crd, objects)):
        warnings.warn(
            f"The versions of the CRD {_name(crd)} have different fields, but it names no conversion webhook, so "
            "objects come back unconverted. If the controller converts them, install the CRD with its "
            "`spec.conversion`: in a kubebuilder project from config/default, and not from config/crd/bases.",
            stacklevel=1,
        )
    return _without_unserved_api_services(scope, objects, implementation)


def runs_in_cluster(obj: Obj) -> bool:
    """Whether the object is there to run the controller, or to get it a certificate; a local command needs neither."""
    return _is_workload(obj) or _group(obj) == "cert-manager.io"


def install(scope: Scope, objects: list[Obj]) -> list[Obj]:
    """Apply what is missing. A CRD or a Namespace that someone else has made is used as it is."""

    def placed(obj: Obj) -> Obj:
        return in_namespace(obj, _namespace(obj) if scope.admin.resource_of(obj).namespaced else None)

    objects = [*_missing_namespaces(scope, objects), *objects]
    missing = [obj for obj in objects if not (_can_be_shared(obj) and scope.is_foreign(obj))]
    # Webhooks and APIServices come last: until the controller is up, they may hold up everything after them.
    missing.sort(key=lambda obj: (not _can_be_shared(obj), is_webhook_configuration(obj) or _is_api_service(obj)))
    return scope.apply(scope.admin, missing, place=placed)


def _of_served_kinds(manifests: list[Manifest], served: frozenset[str], implementation: Implementation) -> list[Obj]:
    objects, left_out = [], []
    for obj, source in manifests:
        is_replaced = implementation.is_started_by_kubeproof and _group(obj) == "cert-manager.io"
        if f"{obj['apiVersion']}/{obj['kind']}" in served or is_replaced:
            objects.append(obj)
        elif _group(obj) in _MONITORING_GROUPS:
            left_out.append(title_of(obj))
        else:
            raise ClusterError(f"{source}: {title_of(obj)} cannot be installed. {_explain_unserved(obj, served)}")
    if left_out:
        warnings.warn(f"Left out, as the cluster serves no such monitoring kind: {', '.join(left_out)}.", stacklevel=1)
    return objects


def _explain_unserved(obj: Obj, served: frozenset[str]) -> str:
    api_version, kind = obj["apiVersion"], obj["kind"]
    pairs = [name.rpartition("/")[::2] for name in sorted(served)]
    if api_version in served:
        hint = did_you_mean(kind, (other for version, other in pairs if version == api_version))
        return f"The cluster serves {api_version}, but no {kind} in it.{hint or ' Add its CRD to `install`.'}"
    # Kubernetes has moved kinds between its own groups, but a custom kind's namesake is another kind.
    is_custom = "." in _group(obj) and not _group(obj).endswith(".k8s.io")
    versions = [version for version, other in pairs if other == kind]
    if versions := [version for version in versions if not is_custom or version.startswith(f"{_group(obj)}/")]:
        return f"The cluster does not serve {kind} in {api_version}, only in {', '.join(versions)}."
    return f"The cluster does not serve {api_version}. Add the CRD of {kind} to `install`, or leave the object out."


def _without_unserved_api_services(scope: Scope, objects: list[Obj], implementation: Implementation) -> list[Obj]:
    """While an APIService is unavailable no namespace can be deleted, in the whole cluster."""
    local = {deployment.name for deployment in implementation.deployments}
    run_on_nodes = implementation.already_running and scope.access.has_real_nodes
    running = [obj for obj in objects if _is_workload(obj) and (run_on_nodes or _name(obj) in local)]
    kept = []
    for obj in objects:
        service = dig(obj, "spec", "service") if _is_api_service(obj) else None
        if not service or _has_server(scope, service, objects, running):
            kept.append(obj)
        else:
            warnings.warn(
                f"{title_of(obj)} is left out, as nothing would answer at the Service {dig(service, 'name')}. "
                "To have it served, run that Service's Deployment with [deployments.NAME].",
                stacklevel=1,
            )
    return kept


def _has_server(scope: Scope, reference: Obj, objects: list[Obj], running: list[Obj]) -> bool:
    namespace, name = dig(reference, "namespace"), dig(reference, "name")

    def find(kind: str) -> Obj | None:
        namesakes = (obj for obj in objects if (obj["apiVersion"], obj["kind"], _name(obj)) == ("v1", kind, name))
        return next((obj for obj in namesakes if dig(obj, "metadata", "namespace") in (None, namespace)), None)

    if (service := find("Service")) is None:
        if namespace and name:
            with ignoring("NotFound"):
                endpoints = scope.admin.get(scope.admin.resource("Endpoints", "v1"), namespace, name)
                return any(subset.get("addresses") for subset in endpoints.get("subsets") or [])
        return False
    if not (selector := dig(service, "spec", "selector")):
        return dig(service, "spec", "type") == "ExternalName" or find("Endpoints") is not None
    labels = (dig(workload, "spec", "template", "metadata", "labels", default={}) for workload in running)
    return any(selector.items() <= each.items() for each in labels)


def _missing_namespaces(scope: Scope, objects: list[Obj]) -> list[Obj]:
    """The Namespaces that objects name and nothing creates, which `helm install --create-namespace` would add."""
    names = {_namespace(obj) for obj in objects} - {_name(obj) for obj in objects if is_kind(obj, "Namespace")}
    missing = []
    for name in sorted(names):
        with ignoring("NotFound"):
            live = scope.admin.get(scope.admin.resource("Namespace", "v1"), None, name)
            if not dig(live, "metadata", "deletionTimestamp"):
                continue
        missing.append({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    return missing


def _can_be_shared(obj: Obj) -> bool:
    return is_crd(obj) or is_kind(obj, "Namespace")


def _is_workload(obj: Obj) -> bool:
    return _group(obj) == "apps" and obj["kind"] in _WORKLOAD_KINDS


def _is_api_service(obj: Obj) -> bool:
    return (_group(obj), obj["kind"]) == ("apiregistration.k8s.io", "APIService")


def _group(obj: Obj) -> str:
    return str(obj["apiVersion"].rpartition("/")[0])


def _name(obj: Obj) -> str | None:
    return dig(obj, "metadata", "name") or None


def _namespace(obj: Obj) -> str:
    return dig(obj, "metadata", "namespace") or "default"
