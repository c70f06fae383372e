"""A controller that takes a leader Lease and a lock, answers its health port, and takes a moment to shut down."""

import http.server
import os
import signal
import sys
import time
import uuid
from datetime import UTC, datetime

from kubernetes import client, config

IDENTITY = str(uuid.uuid4())


class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def take(name, **spec):
    """Take a Lease if nobody holds it, and say whether that worked."""
    leases = client.CoordinationV1Api()
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec |= {"holderIdentity": IDENTITY, "acquireTime": now, "renewTime": now}
    held = {lease.metadata.name: lease.spec.holder_identity for lease in leases.list_namespaced_lease("default").items}
    if name not in held:
        leases.create_namespaced_lease("default", {"metadata": {"name": name}, "spec": spec})
    elif not held[name]:
        leases.patch_namespaced_lease(name, "default", {"spec": spec})
    print(name, "is someone else's" if held.get(name) else "is mine")


def shut_down(*_):
    time.sleep(0.5)
    print("shut down cleanly")
    sys.exit()


signal.signal(signal.SIGTERM, shut_down)
print("pid", os.getpid())
config.load_kube_config()
take("3f2a.example.test", leaseDurationSeconds=15, leaseTransitions=0)
take("lock-on-a-node", leaseDurationSeconds=3600, leaseTransitions=0)
take("lock-on-a-volume", leaseDurationSeconds=15, leaseTransitions=0)
http.server.HTTPServer(("127.0.0.1", int(os.environ["KUBEPROOF_HEALTH_PORT"])), Health).serve_forever()
