"""One cluster and the controller on it. Arguments and results are plain data, so that workers can share a site."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kubeproof._formats.redaction import redact_text
from kubeproof.cluster._access import Access
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._providers.provide import provide
from kubeproof.cluster._providers.request import Setup
from kubeproof.conformance._implementation import Implementation

if TYPE_CHECKING:
    from kubeproof.conformance._stage.launcher import Launcher


@dataclass(frozen=True)
class ControllerFacts:
    kubeconfig: Path
    log: Path


class Site:
    def __init__(self, setup: Setup, implementation: Implementation) -> None:
        self._setup, self._implementation = setup, implementation
        self._stack = ExitStack()
        self._cluster = self._stack.enter_context(provide(setup))
        self._launcher: Launcher | None = None
        self._failure: str | None = None
        self._changing = threading.RLock()

    def access(self) -> Access:
        return self._cluster.access

    def trouble(self) -> str | None:
        """Says so if the cluster or the controller has died."""
        return self._cluster.running.trouble() or (self._launcher.obituary() if self._launcher else None)

    def install(self) -> ControllerFacts:
        with self._changing, self._failing_for_good():
            if self._launcher is None:
                from kubeproof.conformance._stage.launcher import Launcher  # slow to import, and often not needed

                self._launcher = Launcher(self._cluster, self._implementation, self._stack)
                self._launcher.install()
            return ControllerFacts(self._launcher.kubeconfig, self._launcher.log)

    def controller(self) -> ControllerFacts:
        """Have the implementation installed and running as its file says, whatever an earlier test did to it."""
        facts = self.install()
        assert self._launcher is not None
        with self._changing, self._failing_for_good():
            if self._implementation.command and not (self._launcher.is_running and self._launcher.is_as_installed):
                self._launcher.stop()
                self._launcher.start(None, {})
        return facts

    def has_controller(self) -> bool:
        return self._launcher is not None and self._failure is None

    def controller_is_running(self) -> bool:
        return self._launcher is not None and self._launcher.is_running

    def start_controller(self, kubeconfig: Path | None, env: Mapping[str, str]) -> None:
        assert self._launcher is not None
        with self._changing:
            self._launcher.start(kubeconfig, env)

    def stop_controller(self, *, gracefully: bool) -> None:
        assert self._launcher is not None
        with self._changing:
            self._launcher.stop(gracefully=gracefully)

    def save_logs(self, destination: Path) -> None:
        self._cluster.running.save_logs(destination)
        for log in filter(Path.is_file, destination.rglob("*")):
            log.write_text(redact_text(log.read_text("utf-8", errors="replace")), "utf-8")

    def close(self, *, patience: float) -> list[str]:
        """End all. A cluster that lives on is cleaned first. Returns a sentence for each thing that was in the way."""
        with self._stack:
            if self._launcher:
                self._stack.callback(self._launcher.stop, gracefully=False)
            from kubeproof.conformance._stage.leaving import leave_existing, leave_kept  # it needs the client

            if not self._cluster.access.is_ours:
                return leave_existing(self._cluster, self._launcher, patience)
            if self._setup.keep and self._launcher and not self._cluster.running.trouble():
                return leave_kept(self._cluster, self._launcher, patience)
            return []

    @contextmanager
    def _failing_for_good(self) -> Iterator[None]:
        """What failed to start for one test would for each, and as slowly."""
        if self._failure:
            raise ClusterError(self._failure)
        try:
            yield
        except (ClusterError, ValueError, LookupError) as error:
            self._failure = str(error)
            raise ClusterError(self._failure) from None
