"""What the user asks of the checks."""

import math
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kubeproof._formats.names import did_you_mean
from kubeproof.conformance._checks.discovery import all_checks
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.sample import Sample


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """Raises ValueError for a value that cannot be used."""

    samples: Sequence[Sample]
    only: Sequence[str] = ()
    shared: Sequence[str] = ()
    ignore: Sequence[str] = ()
    patience: float | None = None
    replay_arguments: Sequence[str] = ()
    """The arguments of `kubeproof check` that describe the cluster and the controller."""

    def __post_init__(self) -> None:
        checks = all_checks()
        for name in self.only:
            if name not in checks:
                raise ValueError(
                    f"there is no check {name!r}.{did_you_mean(name, checks)} They are: {', '.join(checks)}"
                )
        Exemptions(shared=self.shared, ignore=self.ignore)
        if self.patience is not None and not 0 < self.patience < math.inf:
            raise ValueError(f"the patience is a number of seconds above 0, not {self.patience:g}")

    @property
    def declared(self) -> list[str]:
        """The options that bear on a verdict, as `kubeproof check` takes them."""
        return [
            *(f"--shared={entry}" for entry in self.shared),
            *(f"--ignore={entry}" for entry in self.ignore),
            *([f"--patience={self.patience:g}"] if self.patience else []),
        ]

    def replay_command(self, check: str, sample: Sample) -> str:
        selection = [f"--only={check}", f"--sample={shortest_spelling(sample.path)}"]
        return shlex.join(["kubeproof", "check", *selection, *self.declared, *self.replay_arguments])


def shortest_spelling(path: Path) -> str:
    return min(str(path), os.path.relpath(path), key=len)
