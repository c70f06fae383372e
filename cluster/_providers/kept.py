"""A cluster that stays up between runs. A daemon owns it: see `kept_daemon`."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial

from kubeproof.cluster._access import Provider
from kubeproof.cluster._client import REQUEST_ERRORS, Api
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._host.folders import copy_control_plane_logs, is_locked, locked, state_folder
from kubeproof.cluster._polling import holds_within
from kubeproof.cluster._programs.find import find_control_plane
from kubeproof.cluster._providers import kind
from kubeproof.cluster._providers.spec import ClusterSpec, StartedCluster, merged_flags

READY = "ready"

_STOP_DEADLINES = {"embedded": 10.0, "kind": 120.0}
_PROBE_DEADLINE = 5.0


class KeptCluster:
    """The kept cluster of one provider. Runs and the daemon coordinate through the files named here."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self.folder = state_folder() / ("kubeproof-kept-kind" if provider == "kind" else "kubeproof-kept")
        self.kubeconfig = self.folder / "kubeconfig"
        self.pid_file = self.folder / "keeper.pid"
        self.daemon_lock = self.folder.with_suffix(".alive")
        self._run_lock = self.folder.with_suffix(".used")
        # What the cluster was started with. It is absent during a run, so a run that is killed leaves none.
        self._settings_file = self.folder / "setup.json"

    @contextmanager
    def use(self, spec: ClusterSpec) -> Iterator[StartedCluster]:
        """Reuse the cluster if it is alive, clean and as asked; otherwise replace it. One run has it at a time."""
        settings, connect = self._plan(spec)
        if is_locked(self._run_lock):
            print("kubeproof: waiting for another run to finish with the kept cluster", file=sys.stderr)
        with locked(self._run_lock):
            if not (
                self._settings_file.is_file() and self._settings_file.read_text() == settings and self._is_healthy()
            ):
                self._stop()
                self._start(spec)
                self._settings_file.write_text(settings)
            cluster = connect()
            self._settings_file.unlink()
            yield replace(cluster, crash_report=self._crash_report)
            with suppress(FileNotFoundError):
                self._settings_file.write_text(settings)

    def end(self) -> bool:
        """End the cluster and remove its data. Returns whether there was one."""
        if is_locked(self._run_lock):
            raise ClusterError("A run is using the kept cluster. Let it finish, or stop it, first.")
        with locked(self._run_lock):
            return self._stop()

    def _plan(self, spec: ClusterSpec) -> tuple[str, Callable[[], StartedCluster]]:
        """The settings that a running cluster must have to be reused, and a function that connects to it."""
        if self._provider == "kind":
            plan = kind.plan_kind_cluster(spec)
            return json.dumps(repr(plan)), partial(kind.use_kind_cluster, plan, self.folder, spec.images)
        settings = json.dumps([repr(find_control_plane(spec.version)), merged_flags(*spec.api_server_flags)])
        save_logs = partial(copy_control_plane_logs, self.folder)
        return settings, lambda: StartedCluster(self.kubeconfig, "127.0.0.1", save_logs=save_logs)

    def _is_healthy(self) -> bool:
        if self._crash_report() is None:
            with suppress(*REQUEST_ERRORS), closing(Api(self.kubeconfig)) as api:
                return bool(api.transport.send("GET", "/readyz", timeout=_PROBE_DEADLINE))
        return False

    def _crash_report(self) -> str | None:
        return None if is_locked(self.daemon_lock) else "The kept cluster has ended. The next run will replace it."

    def _start(self, spec: ClusterSpec) -> None:
        self.folder.mkdir(mode=0o700)
        command = [sys.executable, "-P", "-m", f"{__package__}.kept_daemon"]
        # The daemon closes its output once the cluster is ready, or has failed to start.
        result = subprocess.run(command, input=pickle.dumps(spec), capture_output=True)
        if result.stdout.decode() != READY:
            self._stop()
            raise ClusterError(result.stderr.decode(errors="replace").strip())

    def _stop(self) -> bool:
        was_running = is_locked(self.daemon_lock)
        # While the lock is held, the number in the file is the daemon's and no other process's.
        for signal_number in (signal.SIGTERM, signal.SIGKILL):
            if is_locked(self.daemon_lock):
                with suppress(ProcessLookupError, FileNotFoundError):
                    os.kill(int(self.pid_file.read_text()), signal_number)
                holds_within(_STOP_DEADLINES[self._provider], lambda: not is_locked(self.daemon_lock))
        # kind's containers can outlive the daemon, as after a reboot.
        had_containers = kind.delete_kind_cluster(self.folder)
        shutil.rmtree(self.folder, ignore_errors=True)
        return was_running or had_containers


def end_kept_clusters() -> int:
    """Returns how many there were."""
    return KeptCluster("embedded").end() + KeptCluster("kind").end()
