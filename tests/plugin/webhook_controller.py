"""A user's controller: it stamps ConfigMaps, converts Widgets, and dies when asked to."""

import base64
import json
import os
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STAMP = [{"op": "add", "path": "/metadata/annotations", "value": {"stamped": "yes"}}]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        if self.path.startswith("/convert"):
            converted = [
                obj | {"apiVersion": request["desiredAPIVersion"], "converted": True} for obj in request["objects"]
            ]
            answer = {"result": {"status": "Success"}, "convertedObjects": converted}
        elif request["name"] == "poison":
            print("cannot go on: poisoned")
            os._exit(7)
        else:
            print("stamping", request["name"], json.dumps(request["object"].get("data")))
            answer = {
                "allowed": True,
                "patchType": "JSONPatch",
                "patch": base64.b64encode(json.dumps(STAMP).encode()).decode(),
            }
        body = json.dumps(review | {"response": {"uid": request["uid"], **answer}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(*(f"{os.environ['KUBEPROOF_CERT_DIR']}/tls.{part}" for part in ("crt", "key")))
server = ThreadingHTTPServer((os.environ["KUBEPROOF_WEBHOOK_HOST"], int(os.environ["KUBEPROOF_WEBHOOK_PORT"])), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
