"""What the user asks of a run under faults."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from kubeproof.conformance._checks.reruns.faults import PlannedFault
from kubeproof.conformance._checks.timeouts import Timeouts


@dataclass(frozen=True, kw_only=True)
class FaultOptions:
    """Raises ValueError for a value that cannot be used."""

    budget: int = 6
    """The most runs in which a test gets new faults. Those that look into a failure are not counted."""
    seed: int = 0
    only: Sequence[PlannedFault] = ()
    """If given, one run with these faults takes the place of all others."""
    patience: float | None = None
    time_scale: float = 1.0

    def __post_init__(self) -> None:
        if self.budget < 1:
            raise ValueError(f"the budget is a number of runs above 0, not {self.budget}")
        if self.patience is not None and not 0 < self.patience < math.inf:
            raise ValueError(f"the patience is a number of seconds above 0, not {self.patience:g}")

    @property
    def timeouts(self) -> Timeouts:
        return Timeouts(patience=self.patience, scale=self.time_scale)
