"""Installing an implementation that has a top-level `command` or runs already, and running that command."""

import socket
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import urllib3

from kubeproof._formats.objects import Obj
from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import (
    CertificateAuthority,
    Cluster,
    Process,
    account_kubeconfig,
    holds_within,
    is_listening,
)
from kubeproof.conformance._environment import webhooks
from kubeproof.conformance._environment.installation import runs_in_cluster
from kubeproof.conformance._environment.launcher import READY_DEADLINE, Launcher, StandbyProcess
from kubeproof.conformance._environment.leader_election import release_leader_lease
from kubeproof.conformance._environment.sandbox import Relay
from kubeproof.conformance._implementation import Implementation

_STOP_GRACE = 10.0


class CommandLauncher(Launcher):
    def __init__(self, cluster: Cluster, implementation: Implementation, stack: ExitStack) -> None:
        super().__init__(cluster, implementation, stack)
        self._process: Process | None = None
        self._started: datetime | None = None
        self._ready_url: str | None = None
        self._serves_webhooks = False
        self._is_as_installed = False
        self._standby: Process | None = None
        self._standby_resources = stack.enter_context(ExitStack())
        # The standby's webhook port, until calls are relayed to it.
        self._standby_port: int | None = None

    @property
    def is_as_installed(self) -> bool:
        return self._is_as_installed

    @property
    def is_running(self) -> bool:
        return self._implementation.already_running or (self._process is not None and self._process.is_running)

    def start(self, kubeconfig: Path | None, env: Mapping[str, str]) -> None:
        implementation = self._implementation
        variables = {**self._base_variables(), "KUBECONFIG": str(kubeconfig or self.kubeconfig), **env}
        self.stop(gracefully=False)
        self.release_leader_lease()
        self._started = datetime.now(UTC)
        self._is_as_installed = kubeconfig is None and not env
        variables = self._with_own_env(variables) | dict(env)
        process = self._process = self._run(f"The controller {implementation.name}", variables, self.log)
        url = self._ready_url = implementation.ready_url and implementation.expand(implementation.ready_url, variables)
        in_time = holds_within(READY_DEADLINE, lambda: not process.is_running or self._is_ready(url))
        if problem := process.exit_report() if in_time else self._explain_delay(process, url):
            self.stop(gracefully=False)
            raise ClusterError(problem)

    def stop(self, *, gracefully: bool = True) -> None:
        if self._process is not None:
            self._process.stop(grace=_STOP_GRACE if gracefully else 0)
        self._relay_webhooks_to_standby()

    def start_standby(self, kubeconfig: Path) -> StandbyProcess:
        resources, hostname = self._standby_resources, f"{socket.gethostname()}-standby"
        ports, identity = self._reserve_ports(resources), {"HOSTNAME": hostname, "POD_NAME": hostname}
        variables = self._with_own_env(self._base_variables() | ports | identity | {"KUBECONFIG": str(kubeconfig)})
        name, log = f"The second replica of {self._implementation.name}", self.log.with_name("standby.log")
        self._standby = resources.enter_context(self._run(name, variables | identity, log))
        self._standby_port = int(ports["KUBEPROOF_WEBHOOK_PORT"]) if self._serves_webhooks else None
        return StandbyProcess(hostname, shares_machine=True)

    def stop_standby(self) -> None:
        self._standby = self._standby_port = None
        self._standby_resources.close()

    def standby_exit_report(self) -> str | None:
        return self._standby.exit_report() if self._standby else None

    def release_leader_lease(self) -> Obj | None:
        started, self._started = self._started, None
        if started is None:
            return None
        holder = "" if self._access.is_ours else socket.gethostname()
        return release_leader_lease(
            self._admin, started=started, own_namespaces=self.scope.namespaces, holder=holder, known=self.known_leases
        )

    def unresponsive_report(self, timeout: float) -> str | None:
        if not (self._ready_url and self._process and self._process.is_running):
            return None
        with suppress(urllib3.exceptions.HTTPError):
            urllib3.request("GET", self._ready_url, timeout=timeout, retries=False)
            return None
        self._is_as_installed = False  # so that the next test gets a new process
        return (
            f"{self._process.name} did not answer {self._ready_url} within {timeout:g}s, so it may be unable to act. "
            f"The end of its log:\n\n{self._process.log_end()}"
        )

    def exit_report(self) -> str | None:
        return self._process.exit_report() if self._process else None

    def log_end(self) -> str:
        return self._process.log_end() if self._process else ""

    def _with_own_env(self, variables: dict[str, str]) -> dict[str, str]:
        own = self._implementation.env
        return variables | {name: self._implementation.expand(value, variables) for name, value in own.items()}

    def _run(self, name: str, variables: Mapping[str, str], log: Path) -> Process:
        command = [self._implementation.expand(argument, variables) for argument in self._implementation.command]
        return Process(name, command, log=log, cwd=self._implementation.folder, env=variables)

    def _relay_webhooks_to_standby(self) -> None:
        """The webhooks name the first process's port, which is free now."""
        port, self._standby_port = self._standby_port, None
        if port is not None:
            host = self._variables["KUBEPROOF_WEBHOOK_HOST"]
            self._await_free_webhook_port()  # a child of the command may still hold it
            listener = socket.create_server((host, int(self._variables["KUBEPROOF_WEBHOOK_PORT"])))
            self._standby_resources.callback(self._await_free_webhook_port)
            self._standby_resources.callback(Relay(listener, partial(socket.create_connection, (host, port))).close)

    def _await_free_webhook_port(self) -> None:
        address = self._variables["KUBEPROOF_WEBHOOK_HOST"], int(self._variables["KUBEPROOF_WEBHOOK_PORT"])
        holds_within(_STOP_GRACE, lambda: not is_listening(*address))

    def _install(self, objects: list[Obj]) -> None:
        if self._implementation.already_running:
            self._apply(objects)
            return
        self._apply(self._served_locally([obj for obj in objects if not runs_in_cluster(obj)]))
        if self.service_account:
            self.kubeconfig = account_kubeconfig(self._access, self._admin, *self.service_account.split("/"))

    def _served_locally(self, objects: list[Obj]) -> list[Obj]:
        host, callers = self._access.host_address, list(filter(webhooks.calls_a_service, objects))
        folder = Path(self._variables["KUBEPROOF_CERT_DIR"])
        folder.mkdir(mode=0o700, exist_ok=True)
        authority = CertificateAuthority()
        authority.issue(folder, "tls", host or "127.0.0.1")
        if host is None:
            return self._without_callers(objects, callers)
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
        return f"{process.name} did not {wanted} within {READY_DEADLINE:g}s. The end of its log:\n\n{process.log_end()}"
