"""An operator that knows nothing of kubeproof. Its webhook evaluates the question in a ConfigMap, inside the Pod."""

import argparse
import base64
import json
import os
import signal
import socket
import ssl
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"


def connection():
    """The server, its authority, a token and the namespace."""
    if "KUBECONFIG" not in os.environ:
        server = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
        return server, *((ACCOUNT / name).read_text() for name in ("ca.crt", "token", "namespace"))
    config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
    authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
    return cluster["server"], authority, token, config["contexts"][0]["context"]["namespace"]


def call(method, path, body=None, *, server=None):
    """The reply, or the HTTP status of a refusal."""
    own_server, authority, token, _ = connection()
    content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": f"Bearer {token}", "Content-Type": content_type}
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request((server or own_server) + path, data, headers, method=method)
    try:
        with urllib.request.urlopen(request, context=ssl.create_default_context(cadata=authority)) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        return error.code


def whoami(**options):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    reply = call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review, **options)
    return reply["status"]["userInfo"]["username"]


def attempt(action):
    """The text of the OSError that `action` raises."""
    try:
        action()
    except OSError as error:
        return error.strerror
    return None


def lead(name):
    """Take the Lease, or exit if someone else holds it."""
    leases = f"/apis/coordination.k8s.io/v1/namespaces/{connection()[3]}/leases"
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": f"{socket.gethostname()}_{time.time()}", "renewTime": now, "leaseTransitions": 0}
    if call("POST", leases, {"metadata": {"name": name}, "spec": spec}) == 409:
        if call("GET", f"{leases}/{name}")["spec"]["holderIdentity"]:
            sys.exit("the Lease is held")
        call("PATCH", f"{leases}/{name}", {"spec": spec})


def make_own_certificate(name, webhook):
    """Fill the Secret, register the webhook, and exit to be restarted with the Secret mounted."""
    from kubeproof.cluster._host.certificates import CertificateAuthority

    namespace, authority = connection()[3], CertificateAuthority()
    files = authority.issue(Path(tempfile.mkdtemp()), "tls", f"{name}.{namespace}.svc")
    secret = {"stringData": {file.name: file.read_text() for file in files}}
    call("PATCH", f"/api/v1/namespaces/{namespace}/secrets/{name}-tls", secret)
    webhook["webhooks"][0]["clientConfig"]["caBundle"] = authority.bundle
    call("POST", WEBHOOKS, webhook)
    sys.exit("restart me")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """The probe, and an aggregated API without resources."""
        group_version = self.path.partition("?")[0].removeprefix("/apis/")
        self.reply({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": group_version, "resources": []})

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        if review["kind"] == "ConversionReview":
            changes = {"apiVersion": request["desiredAPIVersion"], "converted": True}
            objects = [obj | changes for obj in request["objects"]]
            response = {"result": {"status": "Success"}, "convertedObjects": objects}
        else:
            answer = json.dumps(eval(request["object"]["data"]["question"]))
            patch = json.dumps([{"op": "add", "path": "/data/answer", "value": answer}])
            response = {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(patch.encode()).decode()}
        self.reply(review | {"response": response | {"uid": request["uid"]}})

    def reply(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def serve(port, certificates=None):
    server = ThreadingHTTPServer((os.environ["POD_IP"], port), Handler)
    if certificates:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificates / "tls.crt", certificates / "tls.key")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def shut_down(*_):
    time.sleep(0.2)
    print(f"{whoami()} has shut down")
    sys.exit()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--name", required=True)
    parser.add_argument("--ports", type=int, nargs=2, required=True)
    parser.add_argument(
        "--certificates", type=Path, default=f"{tempfile.gettempdir()}/k8s-webhook-server/serving-certs"
    )
    parser.add_argument("--register", type=json.loads)
    parser.add_argument("--leader-elect", nargs="?", const="true")
    options, _ = parser.parse_known_args()
    signal.signal(signal.SIGTERM, shut_down)
    if options.leader_elect == "true":
        if "KUBECONFIG" in os.environ:
            sys.exit("unable to find leader election namespace: not running in-cluster")
        lead(options.name)
    if options.register and not (options.certificates / "tls.crt").exists():
        make_own_certificate(options.name, options.register)
    serve(options.ports[0])
    serve(options.ports[1], options.certificates)
    threading.Event().wait()


if __name__ == "__main__":
    main()
