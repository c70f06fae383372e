"""The verdict on a report, computed from its tests' outcomes alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from kubeproof.conformance._report import baseline
from kubeproof.conformance._report.exit_status import ExitStatus
from kubeproof.conformance._report.model import GENERIC_CHECKS, Outcome, Report, TestResult
from kubeproof.conformance._report.policy import Policy
from kubeproof.conformance._report.requirements import Level
from kubeproof.conformance._report.results import Assessment, Cell, RequirementResult, assess, grade, matrix
from kubeproof.conformance._report.text import first_line, plural

_MAX_LISTED = 3
_HEADLINES = {
    ExitStatus.HOLDS: "Conformance holds",
    ExitStatus.DOES_NOT_HOLD: "Conformance does not hold",
    ExitStatus.UNJUDGED: "Conformance could not be judged",
}
_OUTCOME_PHRASES = {
    Outcome.FAILED: "failed",
    Outcome.ERROR: "could not run",
    Outcome.NOT_RUN: "did not run",
    Outcome.SKIPPED: "skipped",
    Outcome.XFAIL: "marked xfail",
    Outcome.UNJUDGED: "could not be judged",
}


@dataclass(frozen=True)
class GateFailure:
    """One reason why the gate does not hold."""

    text: str
    requirement: str | None = None
    tests: tuple[str, ...] = ()
    outcome: Outcome | None = None

    def __str__(self) -> str:
        return f"{self.requirement}: {self.text}" if self.requirement else self.text


@dataclass(frozen=True)
class Verdict:
    report: Report
    policy: Policy
    failures: list[GateFailure]
    notes: list[str]

    @property
    def status(self) -> ExitStatus:
        if not self.failures:
            return ExitStatus.HOLDS
        unjudged = all(failure.outcome is Outcome.UNJUDGED for failure in self.failures)
        return ExitStatus.UNJUDGED if unjudged else ExitStatus.DOES_NOT_HOLD

    @property
    def headline(self) -> str:
        if self.policy.shard and self.status is ExitStatus.HOLDS:
            return f"No verdict yet: shard {self.policy.shard} did its share. Give every shard to `kubeproof gate`"
        if self.policy.is_quick and self.status is ExitStatus.HOLDS:
            return "No verdict: the quick checks found nothing. Run without --quick for all of them"
        return _HEADLINES[self.status] + (f" ({self.policy.scope})" if self.policy.scope else "")

    @property
    def failure_summary(self) -> list[str]:
        """The failures, with one line for many tests that were left out, or unjudged for the same reason."""
        lines: list[str] = []
        left_out: list[GateFailure] = []
        unjudged: dict[str, list[GateFailure]] = {}
        for it in self.failures:
            if it.outcome is Outcome.NOT_RUN and it.tests:
                left_out.append(it)
            elif it.outcome is Outcome.UNJUDGED:
                unjudged.setdefault(_reason(self.report.result_of(it.tests[0])), []).append(it)
            else:
                lines.append(str(it))
        for reason, alike in unjudged.items():
            names = ", ".join(str(it.requirement) for it in alike)
            lines += (
                [f"{names} {_OUTCOME_PHRASES[Outcome.UNJUDGED]}: {reason}"]
                if len(alike) > _MAX_LISTED
                else map(str, alike)
            )
        if len(left_out) <= _MAX_LISTED:
            return [*lines, *map(str, left_out)]
        tests = plural(len({test for failure in left_out for test in failure.tests}), "test")
        what = f"{len(left_out)} checks" if _is_of_checks(self.report) else f"{tests} of {len(left_out)} requirements"
        return [*lines, f"{what} did not run, such as {left_out[0].tests[0]}"]

    @property
    def subject(self) -> str:
        claims, suite = self.report.claims, self.report.suite
        clusters = dict.fromkeys(f"{kind} {version}" for run in self.report.runs for kind, version in run.clusters)
        where = f", on {' and '.join(clusters)}" if clusters else ""
        return f"{claims.name} {claims.version} against the suite {suite.name} {suite.version}{where}"

    @cached_property
    def assessments(self) -> dict[str, Assessment]:
        return assess(self.report)

    @cached_property
    def matrix(self) -> dict[str, dict[Level, Cell]]:
        return matrix(self.report)

    @cached_property
    def overall(self) -> Cell:
        results = [assessment.result for assessment in self.assessments.values() if self._counts(assessment)]
        interrupted = any(run.interrupted for run in self.report.runs)
        return grade(results, incomplete=interrupted or bool(self.report.problems))

    @property
    def totals(self) -> str:
        results = [assessment.result for assessment in self.assessments.values()]
        rest = [
            f"{results.count(it)} {'with ' * (it is RequirementResult.ADVICE)}{it.label}"
            for it in RequirementResult
            if it in results and it is not RequirementResult.PASSED
        ]
        return ", ".join([f"{_counted(results.count(RequirementResult.PASSED), self.report)} passed", *rest])

    def _counts(self, assessment: Assessment) -> bool:
        return assessment.claimed and not self.policy.ignores(assessment)


def judge(report: Report, policy: Policy) -> Verdict:
    policy.check_against(report.suite)
    accepted = {*report.claims.unsupported, *policy.allow_unsupported}
    judged = _in_scope(report, policy)
    failures = list(_run_failures(report, policy))
    for assessment in judged:
        if not policy.ignores(assessment):
            demanded = assessment.is_advisory or policy.demands(assessment.requirement)
            failures += _requirement_failures(assessment, demanded=demanded, accepted=accepted)
    notes = [note for assessment in judged for note in _notes(assessment, report)]
    notes += [*_unjudged_advice(judged, failures, report), *_caveats(judged, report)]
    if policy.baseline:
        regressions, changes = baseline.compare(policy.baseline, report, policy)
        failures += [GateFailure(text, requirement) for requirement, text in regressions]
        notes += changes
    if not failures and not policy.shard and not _has_a_pass(judged):
        where = f" in {policy.scope}" if policy.scope else ""
        failures.append(GateFailure(f"Nothing passed{where}, so there is nothing to vouch for."))
    # Failed tests come before tests that did not run.
    failures.sort(key=lambda failure: failure.outcome.rank if failure.outcome else -1)
    return Verdict(report, policy, failures, notes)


def _in_scope(report: Report, policy: Policy) -> list[Assessment]:
    claimed = [assessment for assessment in assess(report).values() if assessment.claimed]
    covered = [assessment for assessment in claimed if policy.covers(assessment.requirement)]
    if policy.shard is None:
        return covered
    share = policy.shard.share(test for assessment in claimed for test in assessment.test_results)
    return [
        replace(assessment, test_results={test: it for test, it in assessment.test_results.items() if test in share})
        for assessment in covered
        if not assessment.test_results or share & assessment.test_results.keys()
    ]


def _has_a_pass(judged: list[Assessment]) -> bool:
    results = {assessment.result for assessment in judged}
    return RequirementResult.PASSED in results or results == {RequirementResult.NOT_APPLICABLE}


def _run_failures(report: Report, policy: Policy) -> Iterator[GateFailure]:
    if any(run.interrupted for run in report.runs):
        yield GateFailure("The run was interrupted.")
    for problem in report.problems:
        yield GateFailure(problem)
    for feature in policy.features:
        if feature not in report.claims.features:
            yield GateFailure(f"The feature {feature} is demanded, and {report.claims.name} does not claim it.")


def _requirement_failures(assessment: Assessment, *, demanded: bool, accepted: set[str]) -> Iterator[GateFailure]:
    if not assessment.test_results:
        yield GateFailure("no test checks it", assessment.id, outcome=Outcome.NOT_RUN)
    known = assessment.known_failure is not None
    refused: dict[Outcome, dict[str, TestResult]] = {}
    for test, result in assessment.test_results.items():
        if not _is_accepted(result, may_fail=known and not demanded, accepted=accepted):
            refused.setdefault(result.outcome, {})[test] = result
    for outcome, test_results in refused.items():
        text = _describe(outcome, test_results, accepted)
        if known and outcome is Outcome.FAILED and not assessment.is_advisory:
            text += f" (a known failure, but all of {assessment.requirement.level} is demanded)"
        yield GateFailure(text, assessment.id, tuple(test_results), outcome)


def _is_accepted(result: TestResult, *, may_fail: bool, accepted: set[str]) -> bool:
    if result.outcome is Outcome.UNSUPPORTED:
        return bool(result.missing) and accepted.issuperset(result.missing)
    return result.outcome in (Outcome.PASSED, Outcome.NOT_APPLICABLE) or (may_fail and result.outcome is Outcome.FAILED)


def _describe(outcome: Outcome, test_results: dict[str, TestResult], accepted: set[str]) -> str:
    first, *others = test_results
    who = f"{first} and {len(others)} more" if others else first
    if outcome is Outcome.UNSUPPORTED:
        missing = sorted({name for result in test_results.values() for name in result.missing} - accepted)
        return f"{who} lacked {', '.join(missing)}; to accept that, name it in [unsupported] or --allow-unsupported"
    detail = _reason(test_results[first])
    return f"{who} {_OUTCOME_PHRASES[outcome]}" + (f": {detail}" if detail else "")


def _reason(result: TestResult) -> str:
    return first_line(result.message.removeprefix(f"{_OUTCOME_PHRASES[Outcome.UNJUDGED]}: "))


def _notes(assessment: Assessment, report: Report) -> Iterator[str]:
    name, result = assessment.id, assessment.result
    if result is RequirementResult.KNOWN_FAILURE:
        yield f"{name} is a known failure: {assessment.known_failure}"
    if result is RequirementResult.ADVICE:
        yield f"{name}, as advice: {first_line(next(iter(assessment.failed_tests.values())).message)}"
    if result is RequirementResult.PASSED and assessment.known_failure is not None and not assessment.is_advisory:
        yield f"{name} is listed as a known failure, and now passes; take it out of [known_failures]"
    if assessment.flaky:
        yield f"{name} is flaky: a test of it passed only on a rerun"
    if result is RequirementResult.NOT_APPLICABLE:
        yield f"{name} {first_line(next(iter(assessment.test_results.values())).message)}"
    for capability in sorted({capability for it in assessment.test_results.values() for capability in it.missing}):
        reason = report.claims.unsupported.get(capability)
        yield f"{name} is unsupported, for lack of {capability}" + (f": {reason}" if reason else "")


def _unjudged_advice(judged: list[Assessment], failures: list[GateFailure], report: Report) -> Iterator[str]:
    """Why advisory checks were not judged. Each reason is given once, here or with the failures."""
    given = {_reason(report.result_of(it.tests[0])) for it in failures if it.outcome is Outcome.UNJUDGED}
    unjudged = [it for it in judged if it.result is RequirementResult.UNJUDGED and it.is_advisory]
    for reason, names in _names_by_text(unjudged, lambda it: [_reason(next(iter(it.test_results.values())))]).items():
        if reason not in given:
            yield f"{', '.join(names)} {_OUTCOME_PHRASES[Outcome.UNJUDGED]}: {reason}"


def _caveats(judged: list[Assessment], report: Report) -> Iterator[str]:
    """What passed tests did not try, or were told to ignore. Each note is given once."""

    def caveats_of(assessment: Assessment) -> list[str]:
        passes = [it for it in assessment.test_results.values() if it.outcome is Outcome.PASSED and not it.flaky]
        return [line for result in passes for line in result.message.splitlines()]

    for caveat, names in _names_by_text(judged, caveats_of).items():
        yield f"{', '.join(names) if len(names) <= _MAX_LISTED else _counted(len(names), report)}: {caveat}"


def _names_by_text(assessments: list[Assessment], texts_of: Callable[[Assessment], list[str]]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for assessment in assessments:
        for text in dict.fromkeys(texts_of(assessment)):
            names.setdefault(text, []).append(assessment.id)
    return names


def _counted(count: int, report: Report) -> str:
    return plural(count, "check" if _is_of_checks(report) else "requirement")


def _is_of_checks(report: Report) -> bool:
    return report.suite.name == GENERIC_CHECKS
