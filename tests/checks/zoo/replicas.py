"""Controllers that elect a leader, each with one fault or none: `replicas.py STYLE...`."""

import json
import os
import queue
import secrets
import socket
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

import kit
from kit import delete, digest, ensure, is_deleted, owned, set_finalizer, set_status

STYLE = set(sys.argv[1:])
ANNOTATION = "control-plane.alpha.kubernetes.io/leader"
KIND = "ConfigMap" if STYLE & {"annotation", "for-life"} else "Lease"
LOCK = {"name": digest(sorted(STYLE)), "namespace": "default"}
DURATION, RENEW_DEADLINE = 8, 6
HOST = os.environ.get("HOSTNAME", "")
ME = socket.gethostname() if "host-name" in STYLE else f"{HOST}_{secrets.token_hex(4)}"

leads = threading.Event()


def record_of(lock):
    return lock.get("spec", {}) if KIND == "Lease" else json.loads(lock["metadata"]["annotations"][ANNOTATION])


def try_to_lead():
    now = datetime.now(UTC)
    record = {"holderIdentity": ME, "leaseDurationSeconds": DURATION, "renewTime": f"{now:%Y-%m-%dT%H:%M:%S.%fZ}"}
    metadata, fields = (
        (LOCK, {"spec": record}) if KIND == "Lease" else (LOCK | {"annotations": {ANNOTATION: json.dumps(record)}}, {})
    )
    lock = ensure(KIND, metadata, **fields)
    held = record_of(lock)
    has_expired = (now - datetime.fromisoformat(held["renewTime"])).total_seconds() > DURATION
    if held.get("holderIdentity") not in (ME, "", None) and (not has_expired or "ignores-expiry" in STYLE):
        return False
    version = {"resourceVersion": lock["metadata"]["resourceVersion"]}
    return kit.call("PATCH", kit.url_of(lock), {"metadata": metadata | version, **fields})


def elect():
    renewed = time.monotonic()
    while True:
        began = time.monotonic()
        with suppress(*kit.FAILURES):
            if try_to_lead():
                renewed = began
                leads.set()
        if leads.is_set() and time.monotonic() > renewed + RENEW_DEADLINE and "never-steps-down" not in STYLE:
            if "stays-up" not in STYLE:
                os._exit(1)
            leads.clear()
        time.sleep(0.3)


def become_leader_for_life():
    pod = kit.get("Pod", "default", HOST)["metadata"]
    owner = {"apiVersion": "v1", "kind": "Pod", "name": pod["name"], "uid": pod["uid"]}
    while not leads.wait(0.3):
        with suppress(*kit.FAILURES):
            if ensure(KIND, LOCK | {"ownerReferences": [owner]})["metadata"]["ownerReferences"] == [owner]:
                leads.set()


def reconcile(toy):
    name = digest(toy["metadata"]["uid"])
    if is_deleted(toy):
        delete("ClusterRole", None, name)
        set_finalizer(toy, False)
    else:
        set_finalizer(toy, True)
        ensure("ClusterRole", {"name": name})
        ensure("ConfigMap", owned(toy, name=name))
        set_status(toy, phase="Ready", reconciledBy=HOST or "unknown")


def is_dropped(toy):
    """The faults of a standby that discards events, and does not look again once it leads."""
    if leads.is_set() or not toy:
        return False
    is_begun = bool(toy["metadata"].get("finalizers")) and not is_deleted(toy)
    return (
        "drops-events" in STYLE
        or ("drops-begun" in STYLE and is_begun)
        or ("drops-deletions" in STYLE and is_deleted(toy))
    )


def main():
    if "fixed-port" in STYLE:
        main.listener = socket.create_server(("127.0.0.1", int(os.environ["ZOO_PORT"])))
    # Every replica does this as it starts, as it would with a webhook's certificate.
    certificate = ensure("Secret", {"name": "zoo-certificate", "namespace": "default"})
    kit.call("PATCH", kit.url_of(certificate), {"stringData": {"key": secrets.token_hex()}})
    threading.Thread(target=become_leader_for_life if "for-life" in STYLE else elect, daemon=True).start()
    keys, pending = queue.Queue(), set()

    def on_change(key, toy):
        (pending.discard if is_dropped(toy) else pending.add)(key)
        keys.put(key)

    kit.follow("Toy", on_change)
    while key := keys.get():
        if "standby-acts" not in STYLE:
            leads.wait()
        try:
            if key in pending and (toy := kit.get("Toy", *key)):
                reconcile(toy)
        except kit.FAILURES:
            threading.Timer(0.05, keys.put, [key]).start()


main()
