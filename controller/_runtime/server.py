"""A small HTTP server, with or without TLS."""

import logging
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple, TypeAlias

log = logging.getLogger(__name__)

MAX_BODY = 8 << 20  # a review holds at most two objects, of at most 3 MiB each


class Reply(NamedTuple):
    status: HTTPStatus
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


#: For each path, a function from the request's body to the reply.
Routes: TypeAlias = Mapping[str, Callable[[bytes], Reply]]


@contextmanager
def serving(routes: Routes, host: str, port: int, *, cert_dir: Path | None = None) -> Iterator[None]:
    try:
        server = _Server(routes, (host, port), _tls_context(cert_dir) if cert_dir else None)
    except OSError as error:
        raise OSError(f"cannot serve {', '.join(routes)} on {host}:{port}: {error}") from error
    with server:
        threading.Thread(target=server.serve_forever, name=f"serve {port}", daemon=True).start()
        try:
            yield
        finally:
            with suppress(OSError):
                server.socket.shutdown(socket.SHUT_RDWR)  # or it would sleep through the rest of its poll
            server.shutdown()


def _tls_context(cert_dir: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert_dir / "tls.crt", cert_dir / "tls.key")
    return context


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, routes: Routes, address: tuple[str, int], tls: ssl.SSLContext | None) -> None:
        self.routes = routes
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, _Handler)
        if tls:
            # The handshake is left to the connection's own thread, so that a silent client holds up no other.
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.warning("A request from %s failed: %r", client_address[0], sys.exception())


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120  # longer than the API server keeps an idle connection

    def do_POST(self) -> None:
        route = self.server.routes.get(self.path.partition("?")[0])
        length = self.headers.get("Content-Length", "0")
        if route is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        elif not length.isdecimal() or "Transfer-Encoding" in self.headers:
            self.send_error(HTTPStatus.LENGTH_REQUIRED)
        elif int(length) > MAX_BODY:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            self._send(route(self.rfile.read(int(length))))

    do_GET = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)

    def _send(self, reply: Reply) -> None:
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        self.wfile.write(reply.body)
