"""Pointing the webhooks in a controller's manifests at its local process."""

import copy

from kubeproof._formats.objects import Obj, dig, is_kind
from kubeproof.cluster._internal import RUN_LABEL, is_crd


def is_webhook_configuration(obj: Obj) -> bool:
    return any(
        is_kind(obj, f"{it}WebhookConfiguration", "admissionregistration.k8s.io") for it in ("Mutating", "Validating")
    )


def calls_a_service(obj: Obj) -> bool:
    return bool(_service_hooks(obj))


def pointed_at(obj: Obj, origin: str, ca_bundle: str) -> Obj:
    """A copy whose webhooks call `origin`, each at its own path, in place of a Service."""
    if not calls_a_service(obj):
        return obj
    obj = copy.deepcopy(obj)
    for hook in _service_hooks(obj):
        hook["clientConfig"] = {"url": origin + hook["clientConfig"]["service"].get("path", "/"), "caBundle": ca_bundle}
    # cert-manager would replace the bundle.
    dig(obj, "metadata", "annotations", default={}).pop("cert-manager.io/inject-ca-from", None)
    return obj


def confined(obj: Obj, run_id: str) -> Obj:
    """A copy whose admission webhooks see only this run's namespaces, and its cluster-scoped objects."""
    if not is_webhook_configuration(obj):
        return obj
    obj = copy.deepcopy(obj)
    in_this_run = {"key": RUN_LABEL, "operator": "In", "values": [run_id]}
    # A namespace selector lets every cluster-scoped object through.
    labelled = (
        "has(request.namespace) && request.namespace != '' || [object, oldObject].exists(o, o != null && "
        f"has(o.metadata) && has(o.metadata.labels) && '{RUN_LABEL}' in o.metadata.labels && "
        f"o.metadata.labels['{RUN_LABEL}'] == '{run_id}')"
    )
    for hook in obj.get("webhooks") or []:
        if any(condition.get("name") == RUN_LABEL for condition in hook.get("matchConditions") or []):
            continue
        selector = hook["namespaceSelector"] = hook.get("namespaceSelector") or {}
        selector["matchExpressions"] = [*(selector.get("matchExpressions") or []), in_this_run]
        hook["matchConditions"] = [*(hook.get("matchConditions") or []), {"name": RUN_LABEL, "expression": labelled}]
    return obj


def _service_hooks(obj: Obj) -> list[Obj]:
    hooks: list[Obj] = []
    if is_webhook_configuration(obj):
        hooks = obj.get("webhooks") or []
    elif is_crd(obj):
        hooks = [dig(obj, "spec", "conversion", "webhook", default={})]
    return [hook for hook in hooks if dig(hook, "clientConfig", "service")]
