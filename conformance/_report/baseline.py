"""What got worse, and what got better, since an earlier report."""

from collections.abc import Iterator

from kubeproof.conformance._report.model import Outcome, Report
from kubeproof.conformance._report.policy import Policy
from kubeproof.conformance._report.results import Assessment, RequirementResult, assess


def compare(old: Report, new: Report, policy: Policy) -> tuple[list[tuple[str, str]], list[str]]:
    """The regressions, each with its requirement, and the improvements."""
    before, now = assess(old), assess(new)
    same_suite = old.suite.version == new.suite.version
    regressions = [
        (name, text)
        for name, earlier in before.items()
        if earlier.claimed and policy.covers(earlier.requirement) and not policy.ignores(now.get(name, earlier))
        for text in _regressions(earlier, now.get(name), same_suite=same_suite)
    ]
    was = {name: earlier.result.label for name, earlier in before.items()}
    improvements = [
        f"{name} improved: it passes, and in the baseline was {was.get(name, 'absent')}"
        for name, latest in now.items()
        if latest.result is RequirementResult.PASSED
        and was.get(name) != RequirementResult.PASSED
        and policy.covers(latest.requirement)
    ]
    return regressions, improvements


def _regressions(earlier: Assessment, latest: Assessment | None, *, same_suite: bool) -> Iterator[str]:
    if earlier.result is RequirementResult.PASSED and (latest is None or latest.result is not RequirementResult.PASSED):
        yield f"regressed: it passed in the baseline, and is now {latest.result.label if latest else 'gone'}"
        return
    # A requirement's result can stay the same while a test is lost: under a known failure, or by deleting it.
    for test, result in earlier.test_results.items():
        if result.outcome is not Outcome.PASSED:
            continue
        if latest and test in latest.test_results:
            if (outcome := latest.test_results[test].outcome) is not Outcome.PASSED:
                yield f"regressed: {test} passed in the baseline, and is now {outcome.replace('_', ' ')}"
        elif same_suite:
            yield f"regressed: {test} passed in the baseline, and is gone; if that is meant, raise the suite's version"
