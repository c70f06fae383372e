"""The four programs of the embedded cluster, and how each is run."""

import secrets
import signal
import threading
from pathlib import Path

from kubeproof.cluster._host.certificates import IN_CLUSTER_NAMES, CertificateAuthority, write_key
from kubeproof.cluster._host.process import Process
from kubeproof.cluster._kubeconfig import write_kubeconfig, write_private
from kubeproof.cluster._programs.find import ControlPlanePrograms
from kubeproof.cluster._programs.inspection import environment_without_etcd_settings
from kubeproof.cluster._programs.versions import Version
from kubeproof.cluster._providers.spec import merged_flags

# Unix sockets in the private folder need no free port. Their paths are relative, as a socket's path must be short.
_ETCD_URL, _ETCD_PEER_URL = "unixs://localhost:2379", "unixs://localhost:2380"
_ETCD_FLAGS = (
    "--data-dir=etcd",
    f"--listen-client-urls={_ETCD_URL}",
    f"--advertise-client-urls={_ETCD_URL}",
    f"--listen-peer-urls={_ETCD_PEER_URL}",
    f"--initial-advertise-peer-urls={_ETCD_PEER_URL}",
    f"--initial-cluster=default={_ETCD_PEER_URL}",
    *(
        f"--{side}{flag}"
        for side in ("", "peer-")
        for flag in ("cert-file=etcd.crt", "key-file=etcd.key", "trusted-ca-file=ca.crt", "client-cert-auth")
    ),
    # It elects itself before the API server calls. A shorter interval would only cost CPU while it is idle.
    "--heartbeat-interval=40",
    "--election-timeout=200",
)
# Each resource's watch cache costs CPU even when idle. These seldom change, so they are read from etcd, as Events are.
UNCACHED_RESOURCES = {
    "": ("limitranges", "podtemplates", "replicationcontrollers", "resourcequotas"),
    "admissionregistration.k8s.io": ("validatingadmissionpolicies", "validatingadmissionpolicybindings"),
    "apiregistration.k8s.io": ("apiservices",),
    "certificates.k8s.io": ("certificatesigningrequests",),
    "flowcontrol.apiserver.k8s.io": ("flowschemas", "prioritylevelconfigurations"),
    "networking.k8s.io": ("ingressclasses", "ipaddresses", "servicecidrs"),
    "node.k8s.io": ("runtimeclasses",),
    "resource.k8s.io": ("deviceclasses", "resourceclaims", "resourceclaimtemplates", "resourceslices"),
    "scheduling.k8s.io": ("priorityclasses",),
    "storage.k8s.io": (
        *("csidrivers", "csinodes", "csistoragecapacities"),
        *("storageclasses", "volumeattachments", "volumeattributesclasses"),
    ),
}
_API_SERVER_FLAGS = (
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--tls-cert-file=server.crt",
    "--tls-private-key-file=server.key",
    "--token-auth-file=tokens.csv",
    "--authorization-mode=RBAC",
    f"--etcd-servers={_ETCD_URL}",
    "--etcd-cafile=ca.crt",
    "--etcd-certfile=etcd.crt",
    "--etcd-keyfile=etcd.key",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--service-account-key-file=accounts.key",
    "--service-account-signing-key-file=accounts.key",
    "--service-cluster-ip-range=10.96.0.0/16",
    "--allow-privileged=true",
    "--watch-cache-sizes="
    + ",".join(f"{name}.{group}#0" for group, names in UNCACHED_RESOURCES.items() for name in names),
    # The aggregation layer, as kubeadm sets it up. Without it, the server behind an APIService refuses every request.
    "--proxy-client-cert-file=front-proxy-client.crt",
    "--proxy-client-key-file=front-proxy-client.key",
    "--requestheader-client-ca-file=front-proxy-ca.crt",
    "--requestheader-allowed-names=front-proxy-client",
    "--requestheader-username-headers=X-Remote-User",
    "--requestheader-group-headers=X-Remote-Group",
    "--requestheader-extra-headers-prefix=X-Remote-Extra-",
    # Simulated Nodes send no heartbeat, so nothing must wait for one.
    "--disable-admission-plugins=TaintNodesByCondition",
)
_MANAGER_FLAGS = (
    "--kubeconfig=kubeconfig",
    "--secure-port=0",
    "--leader-elect=false",
    "--kube-api-qps=1000",
    "--kube-api-burst=2000",
)
_CONTROLLER_MANAGER_FLAGS = (
    "--controllers=*,-node-lifecycle-controller",
    "--service-account-private-key-file=accounts.key",
    "--root-ca-file=ca.crt",
    # Emptying a namespace takes some 70 requests. Ten at a time would slow down the running test.
    "--concurrent-namespace-syncs=2",
    "--flex-volume-plugin-dir=volume-plugins",
)
# Running Go's garbage collector less often costs about 100 MB, and saves a fifth of the start-up time.
_GO_SETTINGS = {"GOGC": "400"}


def etcd_settings(version: Version) -> dict[str, str]:
    """As environment variables, because etcd ignores an unknown variable but refuses an unknown flag."""
    settings = {"ETCD_UNSAFE_NO_FSYNC": "true", "ETCD_ENABLE_GRPC_GATEWAY": "false"}
    if version < (3, 5):
        settings["ETCD_UNSUPPORTED_ARCH"] = "arm64"
    # A list at a newer version than its watch cache has seen waits for one of these, and gives up after 3 s.
    # 3.6 knows both names but refuses to be given both, and 3.7 knows only the second.
    prefix = "ETCD_EXPERIMENTAL" if version < (3, 6) else "ETCD"
    return settings | {f"{prefix}_WATCH_PROGRESS_NOTIFY_INTERVAL": "1s"}


def api_server_flags_for_etcd(version: Version) -> list[str]:
    """Streaming lists need watch progress requests. On an etcd without them, WatchList also breaks plain watches."""
    has_progress_requests = (3, 4, 31) <= version < (3, 5) or version >= (3, 5, 13)
    return [] if has_progress_requests else ["--feature-gates=WatchList=false"]


class ControlPlane:
    def __init__(self, programs: ControlPlanePrograms, folder: Path) -> None:
        self._programs, self._folder = programs, folder
        self._processes: dict[str, Process] = {}
        self._lock = threading.Lock()
        self._token = secrets.token_urlsafe(32)
        self._authority = CertificateAuthority()
        self.data = folder / "etcd"
        write_private(folder / "ca.crt", self._authority.pem)
        write_private(folder / "tokens.csv", f"{self._token},kubeproof-admin,kubeproof-admin,system:masters\n")
        write_key(folder / "accounts.key")
        self._authority.issue(folder, "etcd", "localhost")
        self._authority.issue(folder, "server", "localhost", "127.0.0.1", *IN_CLUSTER_NAMES)
        front_proxy = CertificateAuthority()
        write_private(folder / "front-proxy-ca.crt", front_proxy.pem)
        front_proxy.issue(folder, "front-proxy-client", "localhost")

    def start_etcd(self) -> Process:
        for stale_socket in self._folder.glob("localhost:*"):
            stale_socket.unlink()
        return self._start("etcd", self._programs.etcd, *_ETCD_FLAGS, **etcd_settings(self._programs.etcd_version))

    def start_api_server(self, port: int, flags: list[str]) -> Path:
        """Returns the administrator's kubeconfig."""
        for_etcd = api_server_flags_for_etcd(self._programs.etcd_version)
        all_flags = merged_flags(*_API_SERVER_FLAGS, *for_etcd, f"--secure-port={port}", *flags)
        self._start("kube-apiserver", self._programs.api_server, *all_flags)
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": self._authority.bundle}
        return write_kubeconfig(self._folder / "kubeconfig", cluster=cluster, user={"token": self._token})

    def start_controller_manager(self) -> None:
        self._start(
            "kube-controller-manager", self._programs.controller_manager, *_MANAGER_FLAGS, *_CONTROLLER_MANAGER_FLAGS
        )

    def start_scheduler(self) -> None:
        self._start("kube-scheduler", self._programs.scheduler, *_MANAGER_FLAGS)

    def crash_report(self) -> str | None:
        return next(filter(None, (process.exit_report() for process in list(self._processes.values()))), None)

    def log_end(self, name: str) -> str:
        return self._processes[name].log_end()

    def stop(self) -> None:
        # The data is thrown away, so there is no need for a graceful shutdown.
        with self._lock:
            for process in self._processes.values():
                process.send(signal.SIGKILL)  # all at once, as each takes a moment to free its memory
            while self._processes:
                self._processes.popitem()[1].stop()

    def _start(self, name: str, program: Path, *flags: str, **settings: str) -> Process:
        with self._lock:
            if name in self._processes:
                self._processes[name].stop()
            self._processes[name] = Process(
                name,
                [program, *flags],
                log=self._folder / f"{name}.log",
                cwd=self._folder,
                env=_GO_SETTINGS | environment_without_etcd_settings() | settings,
            )
            return self._processes[name]
