"""A test command of the user's, such as `go test` or `chainsaw test`, run against a cluster."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from kubeproof._formats.redaction import redact_text
from kubeproof.cluster._internal import ClusterAccess, Exit, Process, find_kubectl, run_in_foreground
from kubeproof.conformance._environment.variables import inherited_variables


class UserCommand:
    def __init__(self, arguments: Sequence[str], access: ClusterAccess, *, cwd: Path | None = None) -> None:
        self._arguments, self._access, self._cwd = arguments, access, cwd
        self._process: Process | None = None

    def run_in_foreground(self) -> Exit:
        with self._setting() as (_, variables):
            return run_in_foreground(self._arguments, variables)

    def run_captured(self) -> tuple[int, str]:
        """Its exit status and its masked output."""
        with self._setting() as (folder, variables):
            log = folder / "output"
            with Process(self._arguments[0], self._arguments, log=log, cwd=self._cwd, env=variables) as self._process:
                status = self._process.wait()
            return status if status >= 0 else 128 - status, redact_text(log.read_text("utf-8", errors="replace"))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Suspend a captured run, with all that it has started."""
        suspended: list[psutil.Process] = []

        def suspend(process: psutil.Process) -> None:
            with suppress(psutil.Error):
                process.suspend()
                suspended.append(process)
                for child in process.children():
                    suspend(child)

        try:
            with suppress(psutil.Error):
                if self._process and self._process.is_running:
                    suspend(psutil.Process(self._process.pid))
            yield
        finally:
            for process in reversed(suspended):
                with suppress(psutil.Error):
                    process.resume()

    @contextmanager
    def _setting(self) -> Iterator[tuple[Path, dict[str, str]]]:
        """A private folder, and the variables. The kubeconfig is a copy, since tests change its current namespace."""
        with TemporaryDirectory(dir=self._access.folder, ignore_cleanup_errors=True) as name:
            folder, variables = Path(name), inherited_variables()
            kubeconfig = str(shutil.copy(self._access.kubeconfig, folder / "kubeconfig"))
            if not shutil.which("kubectl"):
                (programs := folder / "bin").mkdir()
                (programs / "kubectl").symlink_to(find_kubectl())
                variables["PATH"] = os.pathsep.join([*os.get_exec_path(), str(programs)])
            # envtest reads the last of these, and then starts no control plane of its own.
            variables |= {"KUBECONFIG": kubeconfig, "KUBECACHEDIR": f"{folder}/cache", "USE_EXISTING_CLUSTER": "true"}
            try:
                yield folder, variables
            finally:
                _kill_processes_with("KUBECACHEDIR", variables["KUBECACHEDIR"])


def _kill_processes_with(variable: str, value: str) -> None:
    """A descendant that has left the command's process group still has its environment."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(variable) == value:
                process.kill()
