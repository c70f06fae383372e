"""What installing over an older version needs beyond a first installation."""

from functools import partial

from kubeproof._formats.objects import Obj
from kubeproof.cluster import ApiError, ClusterError
from kubeproof.cluster._internal import Api, ObjectRef, holds_within, ignoring

_DISCOVERY_DEADLINE = 30.0
# These lead to the older version's processes, or stand for them.
_REPLACED = {
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"),
    ("apiregistration.k8s.io", "APIService"),
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
}


class CrdRefused(ClusterError):
    """The API server does not let a CRD take the place of its older version."""


def remove_replaced(api: Api, installed: list[ObjectRef]) -> None:
    """All else that the newer manifests lack stays, as it does after `kubectl apply`."""
    for entry in installed:
        if (entry.resource.group, entry.resource.kind) in _REPLACED:
            with ignoring("NotFound", "Conflict"):
                api.delete(entry.resource, entry.namespace, entry.name, uid=entry.uid)


def update_crds(api: Api, crds: list[Obj]) -> list[Obj]:
    """Unlike a new CRD, these are not waited for until they can be read: that may need the conversion webhook."""
    updated = []
    for crd in crds:
        try:
            updated.append(api.apply(crd)[0])
        except ApiError as error:
            if error.reason != "Invalid":
                raise
            raise CrdRefused(f"The API server refuses to update the CRD {crd['metadata']['name']}: {error}") from None
    for crd in updated:
        holds_within(_DISCOVERY_DEADLINE, partial(_is_discovered, api, crd["spec"]))
    return updated


def _is_discovered(api: Api, spec: Obj) -> bool:
    found = {
        it.version for it in api.discovery.served() if (it.group, it.kind) == (spec["group"], spec["names"]["kind"])
    }
    return found == {version["name"] for version in spec["versions"] if version["served"]}
