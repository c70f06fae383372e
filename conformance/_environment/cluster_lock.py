"""A readers-writer lock on a cluster that several processes share. Most tests share it; a disruptive one runs alone."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from kubeproof.cluster._internal import locked


class ClusterLock:
    def __init__(self, folder: Path, *, exclusive: bool) -> None:
        self._folder, self._exclusive = folder, exclusive
        self._held = ExitStack()

    def __enter__(self) -> Self:
        # A second lock keeps writers from starving.
        with locked(self._folder / "waiting.lock"):
            self._held.enter_context(locked(self._folder / "cluster.lock", shared=not self._exclusive))
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def make_exclusive(self) -> None:
        if not self._exclusive:
            self._exclusive = True
            self._held.close()
            self.__enter__()
