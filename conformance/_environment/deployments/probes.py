"""A container's readiness probe, and the TLS handshake that the API server will make with its webhooks."""

import http.client
import socket
import ssl
from collections.abc import Callable
from dataclasses import dataclass

from kubeproof._formats.objects import Obj
from kubeproof.conformance._environment.deployments.workload import Workload

Connect = Callable[[int], socket.socket]

PROBE_ERRORS = (OSError, http.client.HTTPException)

_TIMEOUT = 2.0


@dataclass(frozen=True)
class Probe:
    port: int
    # None for a probe that only connects.
    http_get: Obj | None

    def __str__(self) -> str:
        return f"GET {self._path} on port {self.port}" if self.http_get else f"port {self.port}"

    def status(self, connect: Connect, timeout: float = _TIMEOUT) -> int:
        """The reply's HTTP status, or 200 for a connection. Raises one of PROBE_ERRORS if there is no answer."""
        with connect(self.port) as connection:
            if self.http_get is None:
                return 200
            connection.settimeout(timeout)
            is_tls = self.http_get.get("scheme") == "HTTPS"
            with _tls_context(None).wrap_socket(connection) if is_tls else connection as stream:
                client = http.client.HTTPConnection("localhost", self.port)
                client.sock = stream
                headers = {header["name"]: header["value"] for header in self.http_get.get("httpHeaders") or []}
                client.request("GET", self._path, headers={"User-Agent": "kube-probe/kubeproof", **headers})
                with client.getresponse() as response:
                    return response.status

    @property
    def _path(self) -> str:
        return "/" + str((self.http_get or {}).get("path", "")).removeprefix("/")


def find_probe(workload: Workload) -> Probe | None:
    """An `exec` probe names a program of the image, so it is passed over. A gRPC probe only connects."""
    container = workload.container_in(workload.template)
    for probe in filter(None, map(container.get, ("readinessProbe", "startupProbe", "livenessProbe"))):
        if action := probe.get("httpGet") or probe.get("tcpSocket") or probe.get("grpc"):
            if (port := workload.port_number(action["port"])) is None:
                raise ValueError(f"The probe of {workload.settings.name} names an undeclared port, {action['port']}.")
            return Probe(port, probe.get("httpGet"))
    return None


def handshake_problem(connect: Connect, port: int, server_name: str, authority: bytes | None) -> str | None:
    """Why a client that trusts `authority` could not call this port. With None, it trusts any certificate."""
    try:
        context = _tls_context(authority)
        with connect(port) as connection:
            connection.settimeout(_TIMEOUT)
            context.wrap_socket(connection, server_hostname=server_name).close()
    except ssl.SSLCertVerificationError as error:
        return f"the certificate on port {port} does not fit the caBundle ({error.verify_message})"
    except (OSError, ValueError) as error:
        return f"there is no TLS handshake on port {port} ({error})"
    return None


def _tls_context(authority: bytes | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if authority is None:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif b"BEGIN CERTIFICATE" in authority:
        # As in Go, any certificate of the bundle may end the chain, and the common name is no host name.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.hostname_checks_common_name = False
        context.load_verify_locations(cadata=authority.decode("ascii"))
    return context
