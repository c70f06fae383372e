"""An old version of a controller, and new versions of it: `versions.py old`, `versions.py new [FAULT]`."""

import secrets
import sys

import kit
from kit import call, create, delete, digest, ensure, get, is_deleted, owned, set_status, url_of

IS_OLD, FAULT = sys.argv[1] == "old", "".join(sys.argv[2:3])
VERSION = {"version": sys.argv[1]}
OLD_FINALIZER, NEW_FINALIZER = "zoo.kubeproof.test/old", "zoo.kubeproof.test/new"
kit.KINDS["Toy"] = kit.GROUP = f"zoo.kubeproof.test/{'v2' if FAULT.startswith('v2') else 'v1'}"


def set_finalizers(toy, wanted):
    own = [NEW_FINALIZER] if FAULT == "renames-finalizer" else [OLD_FINALIZER, NEW_FINALIZER]
    present = toy["metadata"].get("finalizers", [])
    if (finalizers := [it for it in present if it not in own] + wanted) != present:
        toy.update(call("PATCH", url_of(toy), {"metadata": {"finalizers": finalizers}}))


def reconcile_secret(toy, namespace):
    """The new version has another name for it, and moves the password there."""
    if IS_OLD:
        ensure("Secret", owned(toy, name="login"), stringData={"password": f"hunter2-{secrets.token_hex()}"})
    elif (old := get("Secret", namespace, "login")) and FAULT != "new-password":
        ensure("Secret", owned(toy, name="credentials"), data=old["data"])
    else:
        ensure("Secret", owned(toy, name="credentials"), stringData={"password": f"hunter2-{secrets.token_hex()}"})
    if not IS_OLD:
        delete("Secret", namespace, "login")


def reconcile_deployment(toy, namespace):
    labels = {"app": "toy"} | (VERSION if FAULT == "new-selector" else {})
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": sys.argv[1]}]}}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": pod}
    found = ensure("Deployment", owned(toy, name="toy", annotations=VERSION), spec=spec)
    if found["metadata"]["annotations"]["version"] == VERSION["version"]:
        return
    if FAULT == "recreates":
        delete("Deployment", namespace, "toy")
        create("Deployment", owned(toy, name="toy", annotations=VERSION), spec=spec)
    elif FAULT == "loses-child":
        delete("Deployment", namespace, "toy")
    else:
        metadata = {"annotations": VERSION} if FAULT == "v2-old-owner" else owned(toy, annotations=VERSION)
        call("PATCH", url_of(found), {"metadata": metadata, "spec": spec})


def reconcile(toy):
    namespace, uid = toy["metadata"]["namespace"], toy["metadata"]["uid"]
    if is_deleted(toy):
        for version in ["new"] if FAULT == "forgets-child" else ["old", "new"]:
            delete("ClusterRole", None, digest(version, uid))
        set_finalizers(toy, [])
    elif FAULT == "panics" and toy.get("status") == {"version": "old"}:
        print("Observed a panic: the status has no phase", flush=True)
    elif FAULT == "complains" and toy.get("status", VERSION) != VERSION:
        set_status(toy, phase="Failed")
    elif toy.get("status") != VERSION:
        set_finalizers(toy, [OLD_FINALIZER if IS_OLD else NEW_FINALIZER])
        ensure("ClusterRole", {"name": digest(sys.argv[1], uid)})
        reconcile_secret(toy, namespace)
        reconcile_deployment(toy, namespace)
        set_status(toy, **VERSION)


if not IS_OLD:
    ensure("Secret", {"name": "zoo-certificate", "namespace": "default"})
kit.run(reconcile, back_off=0.5)
