"""A controller runtime that uses only the standard library, so that it starts in a tenth of a second."""

import base64
import hashlib
import http.client
import json
import os
import queue
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

GROUP = "zoo.kubeproof.test/v1"
FINALIZER = "zoo.kubeproof.test/tidy"
KINDS = {
    "Toy": GROUP,
    "Park": GROUP,
    "Sign": GROUP,
    "Tank": GROUP,
    "Crate": GROUP,
    "PersistentVolumeClaim": "v1",
    "StatefulSet": "apps/v1",
    "Node": "v1",
    "PodDisruptionBudget": "policy/v1beta1",
    "ConfigMap": "v1",
    "Namespace": "v1",
    "Pod": "v1",
    "Secret": "v1",
    "Service": "v1",
    "Deployment": "apps/v1",
    "ClusterRole": "rbac.authorization.k8s.io/v1",
    "Lease": "coordination.k8s.io/v1",
}

_config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
_cluster, _token = _config["clusters"][0]["cluster"], _config["users"][0]["user"]["token"]
_tls = ssl.create_default_context(cadata=base64.b64decode(_cluster["certificate-authority-data"]).decode())


class Refusal(Exception):
    pass


FAILURES = (Refusal, OSError, http.client.HTTPException)


@contextmanager
def tolerating(code):
    try:
        yield
    except Refusal as refusal:
        if refusal.args[0] != code:
            raise


def url(kind, namespace=None, name=None):
    parts = ["/api" if KINDS[kind] == "v1" else "/apis", KINDS[kind], namespace and f"namespaces/{namespace}"]
    return "/".join(filter(None, [*parts, f"{kind.lower()}s", name]))


def url_of(obj):
    return url(obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"])


def send(method, path, body=None):
    connection = http.client.HTTPSConnection(_cluster["server"].removeprefix("https://"), context=_tls)
    content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": f"Bearer {_token}", "Content-Type": content_type}
    connection.request(method, path, body and json.dumps(body), headers)
    reply = connection.getresponse()
    if reply.status >= 300:
        raise Refusal(reply.status)
    return reply


def call(method, path, body=None):
    return json.load(send(method, path, body))


def get(kind, namespace, name):
    with tolerating(404):
        return call("GET", url(kind, namespace, name))
    return None


def find(kind, namespace, selector=""):
    return [item | {"kind": kind} for item in call("GET", f"{url(kind, namespace)}?labelSelector={selector}")["items"]]


def create(kind, metadata, **fields):
    body = {"apiVersion": KINDS[kind], "kind": kind, "metadata": metadata, **fields}
    return call("POST", url(kind, metadata.get("namespace")), body)


def ensure(kind, metadata, **fields):
    return get(kind, metadata.get("namespace"), metadata["name"]) or create(kind, metadata, **fields)


def keep(kind, metadata, **fields):
    """Create the object, or replace those of its top-level fields that differ."""
    obj = ensure(kind, metadata, **fields)
    if any((obj.get(name) or None) != (value or None) for name, value in fields.items()):
        return call("PUT", url_of(obj), obj | fields)
    return obj


def patch(obj, change):
    obj.update(call("PATCH", url_of(obj), change))


def delete(kind, namespace, name):
    with tolerating(404):
        call("DELETE", url(kind, namespace, name))


def owned(parent, **metadata):
    """Metadata for a child in its parent's namespace."""
    meta = parent["metadata"]
    reference = {"apiVersion": GROUP, "kind": parent["kind"], "name": meta["name"], "uid": meta["uid"]}
    return {
        "namespace": meta.get("namespace"),
        "ownerReferences": [reference],
        "labels": {"of": meta["uid"]},
    } | metadata


def digest(*parts):
    return "zoo-" + hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def set_status(obj, **status):
    if any(obj.get("status", {}).get(key) != value for key, value in status.items()):
        obj.update(call("PATCH", f"{url_of(obj)}/status", {"status": status}))


def set_finalizer(obj, present):
    finalizers = obj["metadata"].get("finalizers", [])
    if (FINALIZER in finalizers) != present:
        finalizers = [*finalizers, FINALIZER] if present else [it for it in finalizers if it != FINALIZER]
        metadata = {"finalizers": finalizers, "resourceVersion": obj["metadata"]["resourceVersion"]}
        obj.update(call("PATCH", url_of(obj), {"metadata": metadata}))


def is_deleted(obj):
    return "deletionTimestamp" in obj["metadata"]


def follow(kind, on_change, *, relists=True, back_off=0.1, from_cache=False):
    """Gives a cache of the kind, by namespace and name, that a thread keeps up to date."""
    cache = {}

    def note(event_type, obj):
        key = obj["metadata"].get("namespace"), obj["metadata"]["name"]
        if event_type == "DELETED":
            cache.pop(key, None)
        else:
            cache[key] = obj | {"kind": kind}
        on_change(key, cache.get(key))

    def relist():
        listing = call("GET", url(kind) + "?resourceVersion=0" * from_cache)
        for obj in [obj for obj in cache.values() if obj not in listing["items"]]:
            note("DELETED", obj)
        for obj in listing["items"]:
            note("ADDED", obj)
        return listing["metadata"]["resourceVersion"]

    def watch(version):
        while True:
            with suppress(*FAILURES):
                version = version or relist()
                for event in map(json.loads, send("GET", f"{url(kind)}?watch=true&resourceVersion={version}")):
                    if event["type"] == "ERROR":
                        version = None if relists else version
                        break
                    version = event["object"]["metadata"]["resourceVersion"]
                    note(event["type"], event["object"])
            time.sleep(back_off)

    threading.Thread(target=watch, args=[relist()], daemon=True).start()
    return cache


def run(reconcile, *, kind="Toy", back_off=0.05, relists=True, watches=()):
    """Reconcile each object that changes, as the server has it now, and again after a failure.

    A change to an object of a kind that it `watches` counts for all in that namespace, or without one for all.
    """
    keys = queue.Queue()
    cache = follow(kind, lambda key, _: keys.put(key), relists=relists)
    for other in watches:
        follow(other, lambda key, _: [keys.put(it) for it in list(cache) if key[0] in (None, it[0])])
    while key := keys.get():
        try:
            if obj := get(kind, *key):
                reconcile(obj)
        except FAILURES:
            threading.Timer(back_off, keys.put, [key]).start()


def react(reconcile):
    """Reconcile each Toy as each event has it, however old that is by then."""
    toys = queue.Queue()
    follow("Toy", lambda _, toy: toys.put(toy))
    while True:
        if toy := toys.get():
            with suppress(*FAILURES):
                reconcile(toy)


def poll(reconcile, *, every, kind="Toy", namespace=None):
    """Reconcile every object on a timer, with no watch."""
    while True:
        for obj in find(kind, namespace):
            with suppress(*FAILURES):
                reconcile(obj)
        time.sleep(every)
