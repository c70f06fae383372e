"""What the `kube_controller` fixture gives."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from kubeproof._formats.redaction import remember_credential_variables
from kubeproof.cluster import ClusterError

if TYPE_CHECKING:
    from kubeproof.conformance._environment.cluster_lock import ClusterLock
    from kubeproof.conformance._environment.environment import ControllerFiles, Environment
    from kubeproof.conformance._implementation import Implementation

__tracebackhide__ = True


class Controller:
    """The controller under test. Whatever a test does to it, it runs again as its file says before clean-up."""

    def __init__(
        self, environment: Environment, files: ControllerFiles, implementation: Implementation, lock: ClusterLock | None
    ) -> None:
        self._environment, self._implementation, self._lock = environment, implementation, lock
        self._log, self._log_start = files.log, files.log.stat().st_size
        # None stands for the controller's own kubeconfig.
        self._default_kubeconfig: Path | None = None
        self._last_kubeconfig: Path | None = None
        self.kubeconfig = files.kubeconfig
        self.service_account = files.service_account

    def __repr__(self) -> str:
        return f"<Controller {self._implementation.name}>"

    @property
    def running(self) -> bool:
        return self._environment.controller_is_running()

    def log(self) -> str:
        """What it has printed since this test began. Nothing is masked, so that a test can look for a leak."""
        return self._log_end(None)[0]

    def _log_end(self, max_bytes: int | None) -> tuple[str, bool]:
        """The end of `log()`, and whether there is more before it."""
        start = self._log_start if max_bytes is None else max(self._log_start, self._log.stat().st_size - max_bytes)
        with self._log.open("rb") as file:
            file.seek(start)
            return file.read(max_bytes).decode(errors="replace"), start > self._log_start

    def stop(self) -> None:
        """Send SIGTERM, and wait for it to end; it is killed after its Pod's grace period, or else 10 s."""
        self._require_control()
        self._environment.stop_controller(gracefully=True)

    def kill(self) -> None:
        self._require_control()
        self._environment.stop_controller(gracefully=False)

    def start(self, *, kubeconfig: str | os.PathLike[str] | None = None, env: Mapping[str, str] | None = None) -> None:
        """Start it, and return when it is ready. `kubeconfig` replaces its own, and `env` adds to its environment."""
        self._require_control()
        if self.running:
            raise ClusterError("The controller is running already: call stop() or kill() first, or use restart().")
        remember_credential_variables(env or {})
        self._last_kubeconfig = Path(kubeconfig).absolute() if kubeconfig else self._default_kubeconfig
        self._environment.start_controller(self._last_kubeconfig, dict(env or {}))

    def restart(self, *, env: Mapping[str, str] | None = None) -> None:
        """Stop it, and start it with the kubeconfig that it had."""
        self.stop()
        self.start(kubeconfig=self._last_kubeconfig, env=env)

    def _restart_behind(self, proxy_kubeconfig: Path) -> None:
        """For the `kube_proxy` fixture: this start and every later one in the test go through the proxy."""
        self._default_kubeconfig = self._last_kubeconfig = proxy_kubeconfig
        self.restart()

    def _require_control(self) -> None:
        if self._implementation.already_running:
            raise ClusterError(
                f"{self._implementation.source} says already_running, so kubeproof cannot stop or start the "
                'controller. Mark the test kube_needs("restart") to have it skipped.'
            )
        if self._lock:
            self._lock.make_exclusive()
