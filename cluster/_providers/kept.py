"""The one embedded cluster that stays up between runs. A detached process, the keeper, owns it."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial

from kubeproof.cluster._client import REQUEST_ERRORS, Api
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._host.folders import copy_control_plane_logs, is_locked, locked, state_folder
from kubeproof.cluster._polling import holds_within
from kubeproof.cluster._programs.find import find_control_plane
from kubeproof.cluster._providers.spec import ClusterSpec, StartedCluster, merged_flags

READY = "ready"

_STOP_DEADLINE = 10.0
_PROBE_DEADLINE = 5.0


class KeptCluster:
    """The files by which runs and the keeper know of each other."""

    def __init__(self) -> None:
        self.folder = state_folder() / "kubeproof-kept"
        self.kubeconfig = self.folder / "kubeconfig"
        self.pid = self.folder / "keeper.pid"
        self.keeper_lock = self.folder.with_suffix(".alive")
        self._users_lock = self.folder.with_suffix(".used")
        # What the cluster was started with. It is absent during a run, so a run that is killed leaves none.
        self._label = self.folder / "setup.json"

    @contextmanager
    def borrowed(self, spec: ClusterSpec) -> Iterator[StartedCluster]:
        """Reuse the cluster if it is alive, clean and as asked; otherwise replace it. One run has it at a time."""
        label = json.dumps([repr(find_control_plane(spec.version)), merged_flags(*spec.api_server_flags)])
        if is_locked(self._users_lock):
            print("kubeproof: waiting for another run to finish with the kept cluster", file=sys.stderr)
        with locked(self._users_lock):
            if not (self._label.is_file() and self._label.read_text() == label and self._is_healthy()):
                self._stop()
                self._start(spec)
            self._label.unlink(missing_ok=True)
            save_logs = partial(copy_control_plane_logs, self.folder)
            yield StartedCluster(self.kubeconfig, "127.0.0.1", self._crash_report, save_logs)
            with suppress(FileNotFoundError):
                self._label.write_text(label)

    def end(self) -> bool:
        """End the cluster and remove its data. Returns whether one was running."""
        if is_locked(self._users_lock):
            raise ClusterError("A run is using the kept cluster. Let it finish, or stop it, first.")
        with locked(self._users_lock):
            return self._stop()

    def _is_healthy(self) -> bool:
        if self._crash_report() is None:
            with suppress(*REQUEST_ERRORS), closing(Api(self.kubeconfig)) as api:
                return bool(api.transport.send("GET", "/readyz", timeout=_PROBE_DEADLINE))
        return False

    def _crash_report(self) -> str | None:
        return None if is_locked(self.keeper_lock) else "The kept cluster has ended. The next run will replace it."

    def _start(self, spec: ClusterSpec) -> None:
        self.folder.mkdir(mode=0o700)
        command = [
            sys.executable,
            "-P",
            "-m",
            f"{__package__}.kept_daemon",
            spec.version or "",
            *merged_flags(*spec.api_server_flags),
        ]
        # The keeper closes its output once the cluster is ready, or has failed.
        said = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if said.stdout != READY:
            self._stop()
            raise ClusterError(said.stderr.strip())

    def _stop(self) -> bool:
        was_running = is_locked(self.keeper_lock)
        # While the lock is held, the number in the file is the keeper's and no other process's.
        for signal_number in (signal.SIGTERM, signal.SIGKILL):
            if is_locked(self.keeper_lock):
                with suppress(ProcessLookupError, FileNotFoundError):
                    os.kill(int(self.pid.read_text()), signal_number)
                holds_within(_STOP_DEADLINE, lambda: not is_locked(self.keeper_lock))
        shutil.rmtree(self.folder, ignore_errors=True)
        return was_running
