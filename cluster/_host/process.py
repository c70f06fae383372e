"""Child processes that cannot outlive us, however we end."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from kubeproof._formats.redaction import redact_text, remember_credential_variables
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._polling import holds_within

_LOG_END_BYTES = 1 << 16
_LOG_END_LINES = 20
_LONGEST_LINE = 600


class Guard:
    """A shell that runs a command when this process ends without having dismissed it, even by SIGKILL.

    It waits on a pipe whose other end only we hold, in a process group of its own, out of reach of Ctrl-C.
    """

    def __init__(self, command: Sequence[str]) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", 'trap "" HUP INT QUIT TERM USR1 USR2; read -r _ || "$@"', "kubeproof-guard", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.group = self._shell.pid

    def dismiss(self) -> None:
        self._shell.communicate(b"\n")


class Process:
    """A program and all that it starts, as one process group, with their output in a log file."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        *,
        log: Path,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        remember_credential_variables(env or {})  # the program may print them
        self.name, self.log = name, log
        self._stopped = False
        self._guard = Guard(["kill", "-KILL", "0"])
        try:
            with log.open("ab") as output:
                self._log_start = output.tell()
                self._child = subprocess.Popen(
                    command,
                    cwd=cwd,
                    env=env,
                    pass_fds=pass_fds,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    process_group=self._guard.group,
                )
        except OSError as error:
            self._guard.dismiss()
            raise ClusterError(f"{name} could not be started: {error.strerror}: {error.filename}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def wait(self, timeout: float | None = None) -> int:
        return self._child.wait(timeout)

    def stop(self, *, grace: float = 0) -> None:
        """Kill the group; with `grace`, only after every process in it has had that many seconds since SIGTERM."""
        if self._stopped:
            return
        self._stopped = True
        try:
            if grace:
                self._signal(signal.SIGTERM)
                self._signal(signal.SIGCONT)  # a suspended process could not handle it
                holds_within(grace, lambda: not (self.is_running or self._group_is_running()))
        finally:
            self._signal(signal.SIGKILL)
            self._child.kill()  # in case it has left the group
            self._child.wait()
            self._guard.dismiss()

    def send(self, signal_number: signal.Signals) -> None:
        self._child.send_signal(signal_number)

    def exit_report(self) -> str | None:
        """If the program has ended by itself: how, and the end of its log."""
        if (status := self._child.poll()) is None or self._stopped:
            return None
        how = f"exited with status {status}" if status >= 0 else f"was killed by {signal.Signals(-status).name}"
        return f"{self.name} {how}. The end of its log:\n\n{self.log_end()}"

    def log_end(self) -> str:
        with self.log.open("rb") as file:
            file.seek(max(self._log_start, self.log.stat().st_size - _LOG_END_BYTES))
            lines = redact_text(file.read().decode(errors="replace")).splitlines()
        return "\n".join(f"  {line[:_LONGEST_LINE]}" for line in lines[-_LOG_END_LINES:]) or "  (empty)"

    def _group_is_running(self) -> bool:
        """A wrapper script may exit at once on SIGTERM, while the program that it started is still shutting down."""
        import psutil

        group = self._guard.group
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if pid != group and os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    return True
        return False

    def _signal(self, signal_number: signal.Signals) -> None:
        # The guard is not reaped until the end, so its number cannot have gone to another group.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.group, signal_number)
