"""Where kubeproof keeps things, and the locks that say who is using them."""

import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from kubeproof.cluster._errors import ClusterError


def cache_folder() -> Path:
    """For what can be made again: fetched programs, and the first contents of etcd."""
    folder = Path(os.environ.get("KUBEPROOF_CACHE_DIR") or platformdirs.user_cache_dir("kubeproof")).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ClusterError(f"Cannot use the cache folder: {error}. Name another in KUBEPROOF_CACHE_DIR.") from None
    return folder


def state_folder() -> Path:
    """For running clusters. It holds credentials, so it must be ours alone."""
    named = os.environ.get("KUBEPROOF_STATE_DIR")
    folder = Path(named).absolute() if named else Path(tempfile.gettempdir(), f"kubeproof-{os.getuid()}")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise ClusterError(f"{folder} belongs to another user. Name a folder of yours in KUBEPROOF_STATE_DIR.")
    return folder


@contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Hold a lock, which the system frees if we die. Without `wait`, a taken one raises BlockingIOError."""
    with path.open("a") as file:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield


def is_locked(path: Path) -> bool:
    with suppress(BlockingIOError), locked(path, shared=True, wait=False):
        return False
    return True


@contextmanager
def run_folder() -> Iterator[Path]:
    """A private folder that is removed at the end or, if we are killed, by the next run."""
    state = state_folder()
    _remove_abandoned(state)
    folder = state / f"kubeproof-run-{secrets.token_hex(4)}"
    # The lock comes first, so that no one can take the new folder for an abandoned one.
    with locked(folder.with_suffix(".lock")):
        folder.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            _remove(folder)


def copy_control_plane_logs(folder: Path, destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    for log in [folder / "etcd.log", *folder.glob("kube-*.log")]:
        shutil.copy(log, destination)


def _remove_abandoned(state: Path) -> None:
    for folder in state.glob("kubeproof-run-????????"):
        if not is_locked(folder.with_suffix(".lock")):
            _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)
