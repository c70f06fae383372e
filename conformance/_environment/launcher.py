"""Installing one implementation, and running its command."""

import socket
import sys
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path

import urllib3

from kubeproof._formats.objects import Obj, title_of
from kubeproof.cluster import ApiError, ClusterError
from kubeproof.cluster._internal import (
    RUN_LABEL,
    CertificateAuthority,
    Cluster,
    Process,
    Scope,
    account_kubeconfig,
    holds_within,
    is_crd,
    is_listening,
    is_local,
    reserved_port,
)
from kubeproof.conformance._environment import webhooks
from kubeproof.conformance._environment.installation import install, read_installation, runs_in_cluster
from kubeproof.conformance._environment.leader_election import release_leader_lease
from kubeproof.conformance._environment.variables import inherited_variables
from kubeproof.conformance._implementation import Implementation

_READY_DEADLINE = 120.0
_STOP_GRACE = 10.0


class Launcher:
    def __init__(self, cluster: Cluster, implementation: Implementation, stack: ExitStack) -> None:
        self._access, self._admin, self._implementation = cluster.access, cluster.admin, implementation
        self._process: Process | None = None
        self._started: datetime | None = None
        self._ready_url: str | None = None
        self._serves_webhooks = False
        self.scope = Scope(cluster.access, cluster.admin, implementation.name)
        self.installed: list[Obj] = []
        self.log = cluster.access.folder / "controller.log"
        self.log.touch()
        self.kubeconfig = cluster.access.kubeconfig
        self.is_as_installed = False
        host = cluster.access.host_address
        self._variables = {
            "KUBEPROOF_PYTHON": sys.executable,
            "KUBEPROOF_CERT_DIR": str(cluster.access.folder / "webhook"),
            "KUBEPROOF_WEBHOOK_HOST": host if host and is_local(host) else "127.0.0.1",
            "KUBEPROOF_NAMESPACE_SELECTOR": "" if cluster.access.is_ours else f"{RUN_LABEL}={cluster.access.run_id}",
        } | {
            f"KUBEPROOF_{use}_PORT": str(stack.enter_context(reserved_port()))
            for use in ("WEBHOOK", "HEALTH", "METRICS")
        }

    def install(self) -> None:
        implementation, variables = self._implementation, self._environment(self.kubeconfig, {})
        objects = read_installation(self.scope, implementation, variables)
        if implementation.command:
            objects = self._served_locally([obj for obj in objects if not runs_in_cluster(obj)])
        if not self._access.is_ours:
            objects = [webhooks.confined(obj, self._access.run_id) for obj in objects]
        try:
            self.installed = install(self.scope, objects)
            if implementation.command and implementation.service_account:
                self.kubeconfig = account_kubeconfig(
                    self._access, self._admin, *implementation.service_account.split("/")
                )
        except ApiError as error:
            raise ClusterError(f"What {implementation.source} names could not be installed: {error}") from None

    @property
    def is_running(self) -> bool:
        return self._implementation.already_running or (self._process is not None and self._process.is_running)

    def start(self, kubeconfig: Path | None, env: Mapping[str, str]) -> None:
        implementation, variables = self._implementation, self._environment(kubeconfig or self.kubeconfig, env)
        self.stop(gracefully=False)
        self.release_leader_lease()
        self._started = datetime.now(UTC)
        self.is_as_installed = kubeconfig is None and not env
        own = {name: implementation.expand(value, variables) for name, value in implementation.env.items()}
        variables = variables | own | dict(env)
        process = self._process = Process(
            f"The controller {implementation.name}",
            [implementation.expand(argument, variables) for argument in implementation.command],
            log=self.log,
            cwd=implementation.folder,
            env=variables,
        )
        url = self._ready_url = implementation.ready_url and implementation.expand(implementation.ready_url, variables)
        in_time = holds_within(_READY_DEADLINE, lambda: not process.is_running or self._is_ready(url))
        if problem := process.exit_report() if in_time else self._explain_delay(process, url):
            self.stop(gracefully=False)
            raise ClusterError(problem)

    def stop(self, *, gracefully: bool = True) -> None:
        if self._process is not None:
            self._process.stop(grace=_STOP_GRACE if gracefully else 0)

    def release_leader_lease(self) -> Obj | None:
        """Call this only while the controller is stopped. Returns the Lease that it had left held."""
        started, self._started = self._started, None
        if started is None:
            return None
        holder = "" if self._access.is_ours else socket.gethostname()
        return release_leader_lease(self._admin, started=started, own_namespaces=self.scope.namespaces, holder=holder)

    def unresponsive_report(self, timeout: float) -> str | None:
        """A description if the controller runs but does not answer its `ready_url`. Any HTTP status is an answer."""
        if not (self._ready_url and self._process and self._process.is_running):
            return None
        with suppress(urllib3.exceptions.HTTPError):
            urllib3.request("GET", self._ready_url, timeout=timeout, retries=False)
            return None
        self.is_as_installed = False  # so that the next test gets a new process
        return (
            f"{self._process.name} did not answer {self._ready_url} within {timeout:g}s, so it may be unable to act. "
            f"The end of its log:\n\n{self._process.log_end()}"
        )

    def exit_report(self) -> str | None:
        return self._process.exit_report() if self._process else None

    def _environment(self, kubeconfig: Path, extra: Mapping[str, str]) -> dict[str, str]:
        return {**inherited_variables(), **self._variables, "KUBECONFIG": str(kubeconfig), **extra}

    def _served_locally(self, objects: list[Obj]) -> list[Obj]:
        host, callers = self._access.host_address, list(filter(webhooks.calls_a_service, objects))
        folder = Path(self._variables["KUBEPROOF_CERT_DIR"])
        folder.mkdir(mode=0o700, exist_ok=True)
        authority = CertificateAuthority()
        authority.issue(folder, "tls", host or "127.0.0.1")
        if host is None:
            for obj in callers:
                problem = f"{title_of(obj)} calls a webhook, but the cluster cannot reach this machine"
                if is_crd(obj):
                    raise ClusterError(f"{problem}. Give its address in --kube-webhook-host.")
                warnings.warn(f"{problem}, so it is left out. See --kube-webhook-host.", stacklevel=1)
            return [obj for obj in objects if obj not in callers]
        self._serves_webhooks = bool(callers)
        origin = f"https://{host}:{self._variables['KUBEPROOF_WEBHOOK_PORT']}"
        return [webhooks.pointed_at(obj, origin, authority.bundle) for obj in objects]

    def _is_ready(self, url: str | None) -> bool:
        if url:
            with suppress(urllib3.exceptions.HTTPError):
                return urllib3.request("GET", url, timeout=2, retries=False).status == 200
            return False
        address = self._variables["KUBEPROOF_WEBHOOK_HOST"], int(self._variables["KUBEPROOF_WEBHOOK_PORT"])
        return not self._serves_webhooks or is_listening(*address)

    def _explain_delay(self, process: Process, url: str | None) -> str:
        wanted = f"answer {url}" if url else "listen on KUBEPROOF_WEBHOOK_HOST and KUBEPROOF_WEBHOOK_PORT"
        return (
            f"{process.name} did not {wanted} within {_READY_DEADLINE:g}s. The end of its log:\n\n{process.log_end()}"
        )
