"""A copy of etcd's data as the API server first fills it. It saves a quarter of the start-up time."""

import hashlib
import shutil
import signal
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kubeproof.cluster._host.folders import cache_folder
from kubeproof.cluster._host.process import Process
from kubeproof.cluster._programs.find import ControlPlanePrograms

_WAL_PADDING = 4096


class EtcdSnapshot:
    """It holds Kubernetes' built-in roles and namespaces, and no credential."""

    def __init__(self, programs: ControlPlanePrograms, flags: Iterable[str]) -> None:
        builds = [
            (str(path), path.stat().st_size, path.stat().st_mtime) for path in (programs.etcd, programs.api_server)
        ]
        digest = hashlib.sha256(repr((builds, sorted(flags))).encode()).hexdigest()[:16]
        self._folder = cache_folder() / f"etcd-snapshot-{digest}"

    def restore(self, data: Path) -> bool:
        """Copy the snapshot to `data`. Returns whether there was one."""
        try:
            shutil.copytree(self._folder, data)
        except OSError:
            shutil.rmtree(data, ignore_errors=True)
            return False
        return True

    def save(self, data: Path, etcd: Process) -> None:
        # The cache may be read-only or full, or another run may just have saved a snapshot. None of that is an error.
        with suppress(OSError), tempfile.TemporaryDirectory(dir=self._folder.parent, suffix=".partial") as scratch:
            copy = Path(scratch, "data")
            # While etcd is paused its files are as after a crash, which it is built to recover from.
            etcd.send(signal.SIGSTOP)
            try:
                shutil.copytree(data, copy, ignore=shutil.ignore_patterns("*.tmp"))
            finally:
                etcd.send(signal.SIGCONT)
            for log in copy.glob("member/wal/*.wal"):
                log.write_bytes(log.read_bytes().rstrip(b"\0") + bytes(_WAL_PADDING))  # 64 MB, mostly unused
            copy.rename(self._folder)

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
