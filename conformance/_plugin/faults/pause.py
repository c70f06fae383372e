"""Holding a test still from another thread, whichever client it uses."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from kubeproof.conformance._plugin.signals import handling

# It is ignored by default, so one that comes after the test has ended does no harm.
_SIGNAL = signal.SIGURG


class MainThreadPause:
    """A signal's handler runs in the main thread, and this one does not return until the pause is over."""

    def __init__(self) -> None:
        self._may_run = threading.Event()
        self._may_run.set()
        self._is_waiting = False

    @contextmanager
    def possible(self) -> Iterator[None]:
        with handling(_SIGNAL, self._wait):
            yield

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._may_run.clear()
        signal.pthread_kill(threading.main_thread().ident or 0, _SIGNAL)
        try:
            yield
        finally:
            self._may_run.set()

    def _wait(self, *_: object) -> None:
        if not self._is_waiting:  # a second signal can interrupt the handler, while it holds the event's lock
            self._is_waiting = True
            try:
                self._may_run.wait()
            finally:
                self._is_waiting = False
