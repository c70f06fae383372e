"""What the user asks of the checks."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kubeproof._formats.names import did_you_mean, is_dns_label
from kubeproof.conformance._checks.discovery import all_checks
from kubeproof.conformance._checks.edit import Change, edited
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.sample import Sample

DEFAULT_BUDGET = 24
QUICK_BUDGET = 4
# Those that have found the most in real operators, for their time.
QUICK_CHECKS = ("converges", "same-name", "cleanup", "api-errors", "spec-edit", "schema-values", "time-travel")


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """Raises ValueError for a value that cannot be used."""

    samples: Sequence[Sample]
    only: Sequence[str] = ()
    quick: bool = False
    clusters: int | None = 1
    """How many clusters run checks at once. With None, as many as suit the machine."""
    shared: Sequence[str] = ()
    ignore: Sequence[str] = ()
    patience: float | None = None
    namespace: str | None = None
    singleton: bool = False
    budget: int = DEFAULT_BUDGET
    seed: int = 0
    edits: Change = ()
    """If given, the only change that is tried."""
    upgrade_from: Path | None = None
    save_tests: Path | None = None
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
        if self.clusters is not None and self.clusters < 1:
            raise ValueError(f"-n is a number of clusters above 0, not {self.clusters}")
        if self.budget < 1:
            raise ValueError(f"the budget is a number of edits above 0, not {self.budget}")
        if self.namespace is not None and not is_dns_label(self.namespace):
            raise ValueError(f"{self.namespace!r} is no namespace: use up to 63 small letters, digits and inner dashes")
        for sample in self.samples:
            try:
                edited(sample.subject, self.edits)
            except LookupError as error:
                raise ValueError(f"{sample.path}: {error}; correct the path in --edit") from None

    @property
    def selected(self) -> Sequence[str]:
        """The checks to run, unless all are."""
        return self.only or QUICK_CHECKS * self.quick

    @property
    def declared(self) -> list[str]:
        """The options that bear on a verdict, as `kubeproof check` takes them."""
        return [
            *["--quick"] * self.quick,
            *(f"--shared={entry}" for entry in self.shared),
            *(f"--ignore={entry}" for entry in self.ignore),
            *([f"--patience={self.patience:g}"] if self.patience else []),
            *[f"--namespace={self.namespace}"] * bool(self.namespace),
            *["--singleton"] * self.singleton,
            *[f"--budget={self.budget}"] * (self.budget != DEFAULT_BUDGET),
            *[f"--seed={self.seed}"] * bool(self.seed),
            *(f"--edit={edit}" for edit in self.edits),
        ]

    def replay_command(self, check: str, sample: Sample, change: Change = ()) -> list[str]:
        """With a `change`, the command tries nothing else."""
        selection = [f"--only={check}", f"--sample={shortest_spelling(sample.path)}"]
        old = [f"--upgrade-from={shortest_spelling(self.upgrade_from)}"] if self.upgrade_from else []
        declared = replace(self, samples=[sample], quick=False, edits=change or self.edits).declared
        return ["kubeproof", "check", *selection, *declared, *old, *self.replay_arguments]


def shortest_spelling(path: Path) -> str:
    return min(str(path), os.path.relpath(path), key=len)
