"""The verdict on a report, computed from its tests' outcomes alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from kubeproof.conformance._report import baseline
from kubeproof.conformance._report.exit_status import ExitStatus
from kubeproof.conformance._report.model import Attempt, Outcome, Report
from kubeproof.conformance._report.policy import Policy
from kubeproof.conformance._report.requirements import Level
from kubeproof.conformance._report.results import Assessment, Cell, Result, assess, grade, matrix
from kubeproof.conformance._report.text import first_line, plural

_FEW = 3
_HEADLINES = {
    ExitStatus.HOLDS: "Conformance holds",
    ExitStatus.DOES_NOT_HOLD: "Conformance does not hold",
    ExitStatus.UNJUDGED: "Conformance could not be judged",
}
_WORDS = {
    Outcome.FAILED: "failed",
    Outcome.ERROR: "could not run",
    Outcome.NOT_RUN: "did not run",
    Outcome.SKIPPED: "skipped",
    Outcome.XFAIL: "marked xfail",
    Outcome.UNJUDGED: "could not be judged",
}


@dataclass(frozen=True)
class Objection:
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
    objections: list[Objection]
    notes: list[str]

    @property
    def status(self) -> ExitStatus:
        if not self.objections:
            return ExitStatus.HOLDS
        unjudged = all(objection.outcome is Outcome.UNJUDGED for objection in self.objections)
        return ExitStatus.UNJUDGED if unjudged else ExitStatus.DOES_NOT_HOLD

    @property
    def headline(self) -> str:
        if self.policy.shard and self.status is ExitStatus.HOLDS:
            return f"No verdict yet: shard {self.policy.shard} did its share. Give every shard to `kubeproof gate`"
        return _HEADLINES[self.status] + (f" ({self.policy.narrowing})" if self.policy.narrowing else "")

    @property
    def in_brief(self) -> list[str]:
        """The objections, with one line for many tests that were left out, or unjudged for the same reason."""
        lines: list[str] = []
        left_out: list[Objection] = []
        unjudged: dict[str, list[Objection]] = {}
        for it in self.objections:
            if it.outcome is Outcome.NOT_RUN and it.tests:
                left_out.append(it)
            elif it.outcome is Outcome.UNJUDGED:
                unjudged.setdefault(_reason(self.report.attempt(it.tests[0])), []).append(it)
            else:
                lines.append(str(it))
        for reason, alike in unjudged.items():
            names = ", ".join(str(it.requirement) for it in alike)
            lines += [f"{names} {_WORDS[Outcome.UNJUDGED]}: {reason}"] if len(alike) > _FEW else map(str, alike)
        if len(left_out) <= _FEW:
            return [*lines, *map(str, left_out)]
        tests = plural(len({test for objection in left_out for test in objection.tests}), "test")
        return [*lines, f"{tests} of {len(left_out)} requirements did not run, such as {left_out[0].tests[0]}"]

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
        results = [assessment.result for assessment in self.assessments.values() if assessment.claimed]
        interrupted = any(run.interrupted for run in self.report.runs)
        return grade(results, doubtful=interrupted or bool(self.report.problems))

    @property
    def tally(self) -> str:
        results = [assessment.result for assessment in self.assessments.values()]
        rest = [f"{results.count(it)} {it.label}" for it in Result if it in results and it is not Result.PASSED]
        return ", ".join([f"{plural(results.count(Result.PASSED), 'requirement')} passed", *rest])


def judge(report: Report, policy: Policy) -> Verdict:
    policy.check_against(report.suite)
    accepted = {*report.claims.unsupported, *policy.allow_unsupported}
    judged = _in_scope(report, policy)
    objections = list(_about_the_run(report, policy))
    for assessment in judged:
        objections += _about(assessment, demanded=policy.demands(assessment.requirement), accepted=accepted)
    notes = [*(note for assessment in judged for note in _notes(assessment, report)), *_caveats(judged)]
    if policy.baseline:
        regressions, changes = baseline.compare(policy.baseline, report, policy)
        objections += [Objection(text, requirement) for requirement, text in regressions]
        notes += changes
    if not objections and not policy.shard and not _proves_something(judged):
        where = f" in {policy.narrowing}" if policy.narrowing else ""
        objections.append(Objection(f"Nothing passed{where}, so there is nothing to vouch for."))
    # A failure is news; a hundred tests that did not run after it are not.
    objections.sort(key=lambda objection: objection.outcome.rank if objection.outcome else -1)
    return Verdict(report, policy, objections, notes)


def _in_scope(report: Report, policy: Policy) -> list[Assessment]:
    claimed = [assessment for assessment in assess(report).values() if assessment.claimed]
    covered = [assessment for assessment in claimed if policy.covers(assessment.requirement)]
    if policy.shard is None:
        return covered
    share = policy.shard.share(test for assessment in claimed for test in assessment.attempts)
    return [
        replace(assessment, attempts={test: it for test, it in assessment.attempts.items() if test in share})
        for assessment in covered
        if not assessment.attempts or share & assessment.attempts.keys()
    ]


def _proves_something(judged: list[Assessment]) -> bool:
    results = {assessment.result for assessment in judged}
    return Result.PASSED in results or results == {Result.NOT_APPLICABLE}


def _about_the_run(report: Report, policy: Policy) -> Iterator[Objection]:
    if any(run.interrupted for run in report.runs):
        yield Objection("The run was interrupted.")
    for problem in report.problems:
        yield Objection(problem)
    for feature in policy.features:
        if feature not in report.claims.features:
            yield Objection(f"The feature {feature} is demanded, and {report.claims.name} does not claim it.")


def _about(assessment: Assessment, *, demanded: bool, accepted: set[str]) -> Iterator[Objection]:
    if not assessment.attempts:
        yield Objection("no test checks it", assessment.id, outcome=Outcome.NOT_RUN)
    known = assessment.known_failure is not None
    refused: dict[Outcome, dict[str, Attempt]] = {}
    for test, attempt in assessment.attempts.items():
        if not _is_accepted(attempt, may_fail=known and not demanded, accepted=accepted):
            refused.setdefault(attempt.outcome, {})[test] = attempt
    for outcome, attempts in refused.items():
        text = _describe(outcome, attempts, accepted)
        if known and outcome is Outcome.FAILED:
            text += f" (a known failure, but all of {assessment.requirement.level} is demanded)"
        yield Objection(text, assessment.id, tuple(attempts), outcome)


def _is_accepted(attempt: Attempt, *, may_fail: bool, accepted: set[str]) -> bool:
    if attempt.outcome is Outcome.UNSUPPORTED:
        return bool(attempt.missing) and accepted.issuperset(attempt.missing)
    return attempt.outcome in (Outcome.PASSED, Outcome.NOT_APPLICABLE) or (
        may_fail and attempt.outcome is Outcome.FAILED
    )


def _describe(outcome: Outcome, attempts: dict[str, Attempt], accepted: set[str]) -> str:
    first, *others = attempts
    who = f"{first} and {len(others)} more" if others else first
    if outcome is Outcome.UNSUPPORTED:
        missing = sorted({name for attempt in attempts.values() for name in attempt.missing} - accepted)
        return f"{who} lacked {', '.join(missing)}; to accept that, name it in [unsupported] or --allow-unsupported"
    detail = _reason(attempts[first])
    return f"{who} {_WORDS[outcome]}" + (f": {detail}" if detail else "")


def _reason(attempt: Attempt) -> str:
    return first_line(attempt.message.removeprefix(f"{_WORDS[Outcome.UNJUDGED]}: "))


def _notes(assessment: Assessment, report: Report) -> Iterator[str]:
    name, result = assessment.id, assessment.result
    if result is Result.KNOWN_FAILURE:
        yield f"{name} is a known failure: {assessment.known_failure}"
    if result is Result.PASSED and assessment.known_failure is not None:
        yield f"{name} is listed as a known failure, and now passes; take it out of [known_failures]"
    if assessment.flaky:
        yield f"{name} is flaky: a test of it passed only on a rerun"
    if result is Result.NOT_APPLICABLE:
        yield f"{name} {first_line(next(iter(assessment.attempts.values())).message)}"
    for capability in sorted({capability for it in assessment.attempts.values() for capability in it.missing}):
        reason = report.claims.unsupported.get(capability)
        yield f"{name} is unsupported, for lack of {capability}" + (f": {reason}" if reason else "")


def _caveats(judged: list[Assessment]) -> Iterator[str]:
    """What tests that passed say that they left untried, or were told to overlook. Each is said once."""
    names_by_caveat: dict[str, list[str]] = {}
    for assessment in judged:
        passes = [it for it in assessment.attempts.values() if it.outcome is Outcome.PASSED and not it.flaky]
        for caveat in dict.fromkeys(line for attempt in passes for line in attempt.message.splitlines()):
            names_by_caveat.setdefault(caveat, []).append(assessment.id)
    for caveat, names in names_by_caveat.items():
        yield f"{', '.join(names) if len(names) <= _FEW else plural(len(names), 'requirement')}: {caveat}"
