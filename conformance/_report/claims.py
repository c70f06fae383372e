"""An implementation file's claims, checked against the suite that they are about."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.redaction import redact_text
from kubeproof.conformance._implementation import REFERENCE, Implementation, load_implementation
from kubeproof.conformance._report.model import ADVISORY, GENERIC_CHECKS, Claims
from kubeproof.conformance._report.requirements import RequirementsError, Suite


def load_claims(named: Implementation | None, suite: Suite, *, insisted_on: Collection[str] = ()) -> Claims:
    """`named` is None if the run uses the reference controller. Advisory checks may fail unless `insisted_on`."""
    implementation = named or load_implementation(REFERENCE)
    if suite.name == GENERIC_CHECKS:
        # They apply to every controller; the file's claims are about the controller's own suite.
        advisory = (name for name, it in suite.requirements.items() if it.level == "stricter")
        excused = {name: ADVISORY for name in advisory if name not in insisted_on}
        implementation = replace(implementation, features=None, known_failures=excused)
    # With no file to say otherwise, a team's own suite is claimed whole.
    claimed = suite.features if named is None or implementation.features is None else implementation.features
    _check(f"{implementation.source}: features", claimed, suite, suite.features)
    _check(f"{implementation.source}: known_failures", implementation.known_failures, suite, suite.requirements)
    return Claims(
        name=implementation.name,
        version=implementation.version,
        features=tuple(feature for feature in suite.features if feature in claimed),
        known_failures={name: redact_text(reason) for name, reason in implementation.known_failures.items()},
        unsupported={name: redact_text(reason) for name, reason in implementation.unsupported.items()},
    )


def _check(key: str, names: Iterable[str], suite: Suite, valid: Collection[str]) -> None:
    for name in names:
        if name not in valid:
            raise RequirementsError(
                f"{key} names {name}, which the suite {suite.name} does not have.{did_you_mean(name, valid)}"
            )
