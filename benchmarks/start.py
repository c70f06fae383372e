"""Starting and stopping the embedded cluster, beside what envtest does with the same programs."""

import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import urllib3
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from benchmarks.measuring import compare, interleaved, timed
from kubeproof.cluster._client import REQUEST_ERRORS, Api
from kubeproof.cluster._host.certificates import CertificateAuthority
from kubeproof.cluster._host.ports import reserved_port
from kubeproof.cluster._host.process import Process
from kubeproof.cluster._kubeconfig import write_kubeconfig
from kubeproof.cluster._polling import holds_within
from kubeproof.cluster._programs.find import find_control_plane
from kubeproof.cluster._providers.provide import provide
from kubeproof.cluster._providers.spec import ClusterSpec

ROUNDS = 21
DEADLINE = 60


def ours() -> None:
    with provide(ClusterSpec()):
        pass


def as_envtest() -> None:
    """etcd, then the API server, each awaited; then SIGTERM to each in the other order."""
    programs = find_control_plane(None)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        client, peer, port = (stack.enter_context(reserved_port()) for _ in range(3))

        def start(*command: str | Path) -> None:
            process = Process("baseline", command, log=folder / "log", cwd=folder)
            stack.callback(process.stop, grace=DEADLINE)

        url = f"http://127.0.0.1:{client}"
        urls = (f"--listen-client-urls={url}", f"--advertise-client-urls={url}")
        start(programs.etcd, *urls, f"--listen-peer-urls=http://127.0.0.1:{peer}", "--data-dir=etcd")
        assert holds_within(DEADLINE, lambda: _is_healthy(url))

        authority = _write_credentials(folder)
        start(
            programs.api_server,
            f"--etcd-servers={url}",
            f"--secure-port={port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://127.0.0.1",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--disable-admission-plugins=ServiceAccount",
        )
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": authority.bundle}
        with closing(Api(write_kubeconfig(folder / "kubeconfig", cluster=cluster, user={}))) as api:
            assert holds_within(DEADLINE, lambda: _is_ready(api))


def _write_credentials(folder: Path) -> CertificateAuthority:
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    (folder / "accounts.key").write_bytes(key)
    authority = CertificateAuthority()
    authority.issue(folder, "server", "127.0.0.1")
    return authority


def _is_healthy(etcd_url: str) -> bool:
    with suppress(urllib3.exceptions.HTTPError):
        return urllib3.request("GET", f"{etcd_url}/health", retries=False).status == 200
    return False


def _is_ready(api: Api) -> bool:
    with suppress(*REQUEST_ERRORS):
        return bool(api.transport.send("GET", "/readyz"))
    return False


def main() -> None:
    ours()  # fills the cache, as a user's first run does
    embedded, baseline = interleaved(ROUNDS, lambda: timed(ours), lambda: timed(as_envtest))
    compare("Start and stop, against envtest's way", embedded, baseline, unit="s", at_most=0.6)
