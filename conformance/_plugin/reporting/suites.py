"""The requirements of the suite in a folder."""

from pathlib import Path

from kubeproof.conformance._report import GENERIC_CHECKS, Feature, Requirement, Suite, load_suite

CHECKS_FOLDER = Path(__file__).parents[2] / "checks"
_CHECKS_VERSION = "0.2.0"


def suite_in(folder: Path) -> Suite:
    """The generic checks declare their requirements in code. Every other suite does so in its file."""
    if folder.resolve() != CHECKS_FOLDER.resolve():
        return load_suite(folder)
    from kubeproof.conformance._checks import all_checks

    # Each check is a feature of its own, so that the matrix has a row for it and a gate can demand it alone.
    checks = all_checks().values()
    return Suite(
        GENERIC_CHECKS,
        _CHECKS_VERSION,
        features={check.name: Feature(check.title) for check in checks},
        requirements={check.name: Requirement(check.name, check.level, check.description) for check in checks},
    )
