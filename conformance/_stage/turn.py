"""A test's place on a cluster that several processes share: beside other tests, or alone."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from kubeproof.cluster._providers.folders import locked


class Turn:
    def __init__(self, folder: Path, *, alone: bool) -> None:
        self._folder, self._alone = folder, alone
        self._held = ExitStack()

    def __enter__(self) -> Self:
        # Whoever waits holds the door, so that a stream of other tests cannot keep it waiting for ever.
        with locked(self._folder / "door.lock"):
            self._held.enter_context(locked(self._folder / "turn.lock", shared=not self._alone))
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def go_alone(self) -> None:
        if not self._alone:
            self._alone = True
            self._held.close()
            self.__enter__()
