"""Interrupting xdist's workers, and letting them clean up. By itself xdist kills them after 10 s.

The main process runs no tests, so it cannot tell whether a run uses kubeproof. Each worker that does leaves a file
with its process id, until it has cleaned up.
"""

import os
import shutil
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import pytest

from kubeproof.conformance._plugin.signals import handling

_FOLDER = pytest.StashKey[Path]()
_FOLDER_KEY = "kubeproof_workers"
_CLEAN_UP_TIMEOUT = 60.0
_POLL_INTERVAL = 0.05


@contextmanager
def registered_as_worker(config: pytest.Config) -> Iterator[None]:
    workerinput = vars(config)["workerinput"]
    file = Path(workerinput[_FOLDER_KEY], workerinput["workerid"])
    with suppress(OSError):  # a worker on another machine
        file.parent.mkdir(mode=0o700, exist_ok=True)
        file.write_text(str(os.getpid()))
    try:
        yield
    finally:
        file.unlink(missing_ok=True)


def build_folder(config: pytest.Config) -> Path | None:
    """Where the workers of this run agree on which of them builds. None outside a worker."""
    return Path(config.workerinput[_FOLDER_KEY], "build") if hasattr(config, "workerinput") else None


@pytest.hookimpl(optionalhook=True, trylast=True)
def pytest_configure_node(node: Any) -> None:
    config = node.config
    if _FOLDER not in config.stash:
        folder = config.stash[_FOLDER] = Path(tempfile.gettempdir(), f"kubeproof-workers-{os.urandom(8).hex()}")
        stack = ExitStack()
        config.add_cleanup(stack.close)
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            stack.enter_context(handling(signal.SIGTERM, lambda *_: _on_sigterm(folder)))
    node.workerinput[_FOLDER_KEY] = str(config.stash[_FOLDER])


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    (node.config.stash[_FOLDER] / node.workerinput["workerid"]).unlink(missing_ok=True)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    if session.exitstatus != pytest.ExitCode.INTERRUPTED or _FOLDER not in session.config.stash:
        return
    deadline = time.monotonic() + _CLEAN_UP_TIMEOUT
    interrupted: set[int] = set()
    with suppress(KeyboardInterrupt):  # the user does not want to wait
        while (workers := _registered(session.config.stash[_FOLDER])) and time.monotonic() < deadline:
            for worker in workers - interrupted:
                with suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGTERM)
            interrupted |= workers
            time.sleep(_POLL_INTERVAL)


def _registered(folder: Path) -> set[int]:
    workers = set()
    for file in folder.glob("*"):
        with suppress(OSError, ValueError):  # it is just being written or removed, or is the build folder
            workers.add(int(file.read_text()))
    return workers


def _on_sigterm(folder: Path) -> None:
    if folder.exists():
        raise KeyboardInterrupt("terminated")
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)
