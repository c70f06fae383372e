"""A cluster, what is installed on it, and the controller's processes.

Arguments and results are plain data, so that xdist workers can call an environment in another process.
"""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from kubeproof._formats.objects import Obj
from kubeproof._formats.redaction import redact_text
from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import ClusterAccess, ClusterSpec, provide
from kubeproof.conformance._environment.build import build
from kubeproof.conformance._implementation import Implementation

if TYPE_CHECKING:
    from kubeproof.conformance._environment.launcher import Launcher, StandbyProcess
    from kubeproof.conformance._environment.leader_election import KnownLeases


@dataclass(frozen=True)
class ControllerFiles:
    kubeconfig: Path
    log: Path
    service_account: str | None


class Environment:
    def __init__(self, spec: ClusterSpec, implementation: Implementation) -> None:
        self._spec, self._implementation = spec, implementation
        self._stack = ExitStack()
        self._cluster = self._stack.enter_context(provide(spec))
        self._launcher: Launcher | None = None
        self._failure: str | None = None
        self._changing = threading.RLock()
        self._proxy_kubeconfig: Path | None = None
        self._is_behind_proxy = False
        self._start_count = 0

    @classmethod
    def temporary(cls, spec: ClusterSpec, implementation: Implementation) -> "Environment":
        """Run the implementation's build, and start a new cluster that is not kept."""
        build(implementation)
        return cls(replace(spec, keep=False), implementation)

    def access(self) -> ClusterAccess:
        return self._cluster.access

    def spec(self) -> ClusterSpec:
        return self._spec

    def implementation(self) -> Implementation:
        return self._implementation

    def crash_report(self) -> str | None:
        """A description of the crash if the cluster or the controller has died."""
        return self._cluster.started.crash_report() or (self._launcher.exit_report() if self._launcher else None)

    def unresponsive_report(self, timeout: float) -> str | None:
        """A description if the controller runs but does not answer within `timeout` seconds."""
        return self._launcher.unresponsive_report(timeout) if self._launcher else None

    def install(self) -> ControllerFiles:
        with self._changing, self._caching_failure():
            if self._launcher is None:
                self._launcher = self._new_launcher()
                self._launcher.install()
            return ControllerFiles(self._launcher.kubeconfig, self._launcher.log, self._launcher.service_account)

    def upgrade(self, implementation: Implementation) -> None:
        """Stop the controller, and install another version over it. Raises CrdRefused or another ClusterError."""
        assert self._launcher is not None
        assert self._cluster.access.is_ours
        with self._changing, self._caching_failure():
            older = self._launcher
            older.shut_down(gracefully=True)
            self._implementation = implementation
            self._launcher = self._new_launcher()
            self._launcher.install_over(older)

    def ensure_controller(self) -> ControllerFiles:
        """Have the implementation installed and running as its file says, whatever an earlier test did to it."""
        files = self.install()
        assert self._launcher is not None
        with self._changing, self._caching_failure():
            is_as_wanted = self._is_behind_proxy if self._proxy_kubeconfig else self._launcher.is_as_installed
            if self._implementation.is_started_by_kubeproof and not (self._launcher.is_running and is_as_wanted):
                self._launcher.stop()
                self.start_controller(None, {})
        return files

    def route_controller_through(self, proxy_kubeconfig: Path) -> None:
        """From its next start on, this kubeconfig takes the place of the controller's own."""
        self._proxy_kubeconfig = proxy_kubeconfig

    def start_count(self) -> int:
        return self._start_count

    def has_controller(self) -> bool:
        return self._launcher is not None and self._failure is None

    def controller_is_running(self) -> bool:
        return self._launcher is not None and self._launcher.is_running

    def start_controller(self, kubeconfig: Path | None, env: Mapping[str, str]) -> None:
        assert self._launcher is not None
        if self._failure:
            raise ClusterError(self._failure)
        with self._changing:
            self._start_count += 1
            self._is_behind_proxy = kubeconfig in (None, self._proxy_kubeconfig) and not env
            self._launcher.start(kubeconfig or self._proxy_kubeconfig, env)

    def stop_controller(self, *, gracefully: bool) -> None:
        assert self._launcher is not None
        with self._changing:
            self._launcher.stop(gracefully=gracefully)

    def start_standby(self, kubeconfig: Path) -> "StandbyProcess":
        """Start a second replica of the running controller. Raises ClusterError if there can be none here."""
        assert self._launcher is not None
        with self._changing:
            return self._launcher.start_standby(kubeconfig)

    def stop_standby(self) -> None:
        assert self._launcher is not None
        with self._changing:
            self._launcher.stop_standby()

    def standby_exit_report(self) -> str | None:
        return self._launcher.standby_exit_report() if self._launcher else None

    def release_leader_lease(self, known: "KnownLeases | None" = None) -> Obj | None:
        """Release the stopped controller's leader Lease now, as its next start would. Returns that Lease."""
        assert self._launcher is not None
        with self._changing:
            self._launcher.known_leases = known or self._launcher.known_leases
            return self._launcher.release_leader_lease()

    def notices(self) -> list[str]:
        """What to tell the user once, such as that there is no sandbox."""
        return self._launcher.notices if self._launcher else []

    def controller_log_end(self) -> str:
        return self._launcher.log_end() if self._launcher else ""

    def save_logs(self, destination: Path) -> None:
        self._cluster.started.save_logs(destination)
        for log in filter(Path.is_file, destination.rglob("*")):
            log.write_text(redact_text(log.read_text("utf-8", errors="replace"), expired_too=True), "utf-8")

    def close(self, *, patience: float) -> list[str]:
        """Stop everything. A cluster that outlives the run is cleaned first. Returns what could not be deleted."""
        with self._stack:
            if self._launcher:
                self._stack.callback(self._launcher.stop, gracefully=False)
            from kubeproof.conformance._environment.teardown import (  # it needs the client
                clean_existing_cluster,
                clean_kept_cluster,
            )

            if not self._cluster.access.is_ours:
                return clean_existing_cluster(self._cluster, self._launcher, patience)
            if self._spec.keep and self._launcher and not self._cluster.started.crash_report():
                return clean_kept_cluster(self._cluster, self._launcher, patience)
            return []

    def _new_launcher(self) -> "Launcher":
        # Each is slow to import, and often not needed.
        if self._implementation.deployments:
            from kubeproof.conformance._environment.deployments import DeploymentLauncher

            return DeploymentLauncher(self._cluster, self._implementation, self._stack)
        from kubeproof.conformance._environment.command_launcher import CommandLauncher

        return CommandLauncher(self._cluster, self._implementation, self._stack)

    @contextmanager
    def _caching_failure(self) -> Iterator[None]:
        """Cache start-up errors, so that later tests fail fast."""
        if self._failure:
            raise ClusterError(self._failure)
        try:
            yield
        except (ClusterError, ValueError, LookupError) as error:
            self._failure = str(error)
            raise (error if isinstance(error, ClusterError) else ClusterError(self._failure)) from None
