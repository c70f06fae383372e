"""For each Website: a ConfigMap with its page beside it, and a route for the shared router in another namespace."""

import kopf
import kubernetes

ROUTER_NAMESPACE = "website-system"
# After a failure kopf would otherwise wait a minute.
BACKOFF = 1

# Made now, since the client loads its models on first use, and a busy machine can take seconds over that.
client = kubernetes.config.new_client_from_config()
core, custom = kubernetes.client.CoreV1Api(client), kubernetes.client.CustomObjectsApi(client)


@kopf.on.startup()
def configure(settings, **_):
    settings.posting.enabled = False
    settings.scanning.disabled = True


@kopf.on.event("example.com", "websites")
def accept(meta, status, patch, **_):
    """Found by `lost-reply`: if kopf misses the reply to adding its finalizer, it waits for one more event."""
    if meta.get("finalizers") and not status.get("accepted"):
        patch.status["accepted"] = True


@kopf.on.create("example.com", "websites", backoff=BACKOFF)
# Found by `missed-state`: an edit that is undone before kopf has seen it changes only the generation.
@kopf.on.update("example.com", "websites", field="metadata.generation", backoff=BACKOFF)
def publish_report(body, spec, meta, namespace, name, uid, **_):
    # The UID, unlike the name, is short, and no Website in another namespace has it.
    page = {"metadata": {"name": f"page-{uid}"}, "data": {"index.html": spec["page"]}}
    kopf.append_owner_reference(page, body)
    apply(namespace, page)
    route = {"host": spec["host"], "page": f"{namespace}/page-{uid}"}
    apply(ROUTER_NAMESPACE, {"metadata": {"name": f"route-{uid}"}, "data": route})
    # Found by `crash-after-write`: kopf would write `patch.status` only after marking the Website as handled.
    status = {"page": f"page-{uid}", "route": f"route-{uid}", "observedGeneration": meta["generation"]}
    custom.patch_namespaced_custom_object_status("example.com", "v1", namespace, "websites", name, {"status": status})


@kopf.on.delete("example.com", "websites", backoff=BACKOFF)
def withdraw(uid, **_):
    """An owner reference cannot reach into another namespace, so the route is deleted here."""
    try:
        core.delete_namespaced_config_map(f"route-{uid}", ROUTER_NAMESPACE)
    except kubernetes.client.ApiException as error:
        if error.status != 404:
            raise


def apply(namespace, config_map):
    core.patch_namespaced_config_map(
        config_map["metadata"]["name"],
        namespace,
        {"apiVersion": "v1", "kind": "ConfigMap", **config_map},
        field_manager="website-operator",
        force=True,
        _content_type="application/apply-patch+yaml",
    )
