"""What the gate is asked to demand."""

from dataclasses import dataclass

from kubeproof._formats.names import did_you_mean
from kubeproof.conformance._report.model import Report, ReportError
from kubeproof.conformance._report.requirements import Level, Requirement, Suite
from kubeproof.conformance._report.results import Assessment
from kubeproof.conformance._report.shard import Shard


@dataclass(frozen=True, kw_only=True)
class Policy:
    levels: tuple[Level, ...] = ()
    features: tuple[str, ...] = ()
    allow_unsupported: tuple[str, ...] = ()
    strict: bool = False
    baseline: Report | None = None
    shard: Shard | None = None
    """Judge only this shard's own tests."""
    is_quick: bool = False
    """Whether the tests have left out much of their work, so that a pass is no verdict."""

    @property
    def gives_verdict(self) -> bool:
        return not (self.shard or self.is_quick)

    def covers(self, requirement: Requirement) -> bool:
        return (not self.levels or requirement.level in self.levels) and (
            not self.features or requirement.feature in self.features
        )

    def demands(self, requirement: Requirement) -> bool:
        """Whether not even a known failure is accepted."""
        return requirement.level in (self.levels or ("core",))

    def ignores(self, assessment: Assessment) -> bool:
        """Whether the requirement is advisory, and nobody has asked for it."""
        return assessment.is_advisory and not (self.strict or self.levels or self.features)

    def check_against(self, suite: Suite) -> None:
        for feature in self.features:
            if feature not in suite.features:
                hint = did_you_mean(feature, suite.features) or f" It has {', '.join(suite.features)}."
                raise ReportError(f"the suite {suite.name} has no feature {feature}.{hint}")
        if self.baseline and self.baseline.suite.name != suite.name:
            raise ReportError(f"the baseline is a report of the suite {self.baseline.suite.name}, not of {suite.name}")
        if self.baseline and self.shard:
            raise ReportError("one shard cannot be compared with a baseline; give --baseline to `kubeproof gate`")

    @property
    def scope(self) -> str:
        """What was chosen for judging, in words; empty if everything was."""
        shard = [f"shard {self.shard}"] if self.shard else []
        return "; ".join(filter(None, [", ".join(self.features), ", ".join(self.levels), *shard]))
