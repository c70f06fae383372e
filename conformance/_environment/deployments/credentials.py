"""A kubeconfig, taken apart into what a Pod's in-cluster configuration needs."""

import base64
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from kubeproof._formats.objects import Obj
from kubeproof.cluster._internal import write_kubeconfig


@dataclass(frozen=True)
class Credentials:
    cluster: Obj
    user: Obj
    # Requests a token of the Pod's ServiceAccount for another audience than the API server.
    request_token: Callable[[str], str]

    @property
    def api_server(self) -> tuple[str, int]:
        url = urlsplit(self.cluster["server"])
        return url.hostname or "", url.port or 443

    @property
    def authority(self) -> bytes:
        if data := self.cluster.get("certificate-authority-data"):
            return base64.b64decode(data)
        path = self.cluster.get("certificate-authority") or ssl.get_default_verify_paths().cafile
        return Path(path).read_bytes() if path else b""

    @property
    def fits_in_cluster_config(self) -> bool:
        """In-cluster configuration has an address, a certificate authority and a token, and nothing else."""
        has_more = any(self.cluster.get(key) for key in ("tls-server-name", "insecure-skip-tls-verify", "proxy-url"))
        return "token" in self.user and not has_more and not urlsplit(self.cluster["server"]).path.strip("/")

    def token_for(self, audience: str | None) -> str:
        return self.request_token(audience) if audience else str(self.user.get("token", ""))

    def write_kubeconfig(self, path: Path, address: tuple[str, int], namespace: str) -> Path:
        host, port = address
        server = urlsplit(self.cluster["server"])._replace(
            netloc=f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        )
        cluster = self.cluster | {"server": server.geturl()}
        return write_kubeconfig(path, cluster=cluster, user=self.user, namespace=namespace)
