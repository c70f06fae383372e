"""A verdict as a list of checks, for a suite whose matrix would only repeat that list, as the generic checks' would."""

import re
from dataclasses import dataclass, replace

from kubeproof.conformance._report.gate import Verdict
from kubeproof.conformance._report.model import Outcome, TestResult
from kubeproof.conformance._report.results import Assessment, RequirementResult
from kubeproof.conformance._report.text import first_line

# A report stores a check's findings as one text, which `_checks.finding_text` writes.
_REPLAY = re.compile(r"^Replay: (.+)((?:\n.+)*)", re.MULTILINE)
_TIMELINE = re.compile(r"^What led there:((?:\n *[0-9]{1,9}\.[0-9]{2}s  .*)+)", re.MULTILINE)


@dataclass(frozen=True)
class FindingText:
    """The parts of one finding. A text of another form is all summary."""

    summary: str
    timeline: tuple[tuple[float, str], ...] = ()
    details: str = ""
    replay: str = ""


@dataclass(frozen=True)
class Entry:
    """One check, and the result of its one test."""

    assessment: Assessment
    test: str
    test_result: TestResult

    @property
    def name(self) -> str:
        return self.assessment.id

    @property
    def result(self) -> RequirementResult:
        return self.assessment.result

    @property
    def has_failed(self) -> bool:
        return self.test_result.outcome is Outcome.FAILED

    @property
    def findings(self) -> list[FindingText]:
        return _split_findings(self.test_result.message) if self.has_failed else []

    @property
    def reason(self) -> str:
        """Why a check has neither passed nor failed, if it says so."""
        if self.result is RequirementResult.PASSED or self.has_failed:
            return ""
        return first_line(self.test_result.message)


@dataclass(frozen=True)
class Checklist:
    verdict: Verdict
    entries: list[Entry]
    """Worst result first, and those that did not run last."""

    @property
    def failed(self) -> list[Entry]:
        return [it for it in self.entries if it.has_failed and it.result is not RequirementResult.ADVICE]

    @property
    def advice(self) -> list[Entry]:
        return [it for it in self.entries if it.result is RequirementResult.ADVICE]

    @property
    def by_result(self) -> dict[RequirementResult, list[Entry]]:
        groups: dict[RequirementResult, list[Entry]] = {}
        for entry in self.entries:
            groups.setdefault(entry.result, []).append(entry)
        return groups

    @property
    def refusals(self) -> list[str]:
        """Why the gate does not hold, apart from the checks that failed."""
        failed = {(it.name, (it.test,)) for it in self.entries if it.result is RequirementResult.FAILED}
        others = [it for it in self.verdict.failures if (it.requirement, it.tests) not in failed]
        lines = replace(self.verdict, failures=others).failure_summary
        for it in self.entries:
            lines = [line.replace(f"{it.name}: {it.test}", it.name).replace(it.test, it.name) for line in lines]
        return lines

    @property
    def notes(self) -> list[str]:
        """The verdict's notes, without those that only repeat advice."""
        repeats = tuple(f"{it.name}, as advice: " for it in self.advice)
        return [note for note in self.verdict.notes if not note.startswith(repeats)]

    @property
    def notes_without_reasons(self) -> list[str]:
        """For a writer that shows each check's reason beside it."""
        reasons = {f"{it.name} {it.reason}" for it in self.entries}
        return [note for note in self.notes if note not in reasons]


def checklist_of(verdict: Verdict) -> Checklist | None:
    """None unless each requirement is a feature of its own, under its own name, and has one test."""
    assessments = verdict.assessments.values()
    if not all(it.requirement.feature == it.id and len(it.test_results) == 1 for it in assessments):
        return None
    entries = [Entry(it, test, result) for it in assessments for test, result in it.test_results.items()]
    entries.sort(key=lambda it: (it.result is RequirementResult.NOT_RUN, list(RequirementResult).index(it.result)))
    return Checklist(verdict, entries)


def _split_findings(message: str) -> list[FindingText]:
    findings, start = [], 0
    for match in _REPLAY.finditer(message):
        findings.append(_finding(message[start : match.start()], replay=match[1], remark=match[2]))
        start = match.end()
    if (rest := message[start:].strip()) or not findings:
        findings.append(_finding(rest))
    return findings


def _finding(text: str, *, replay: str = "", remark: str = "") -> FindingText:
    parts = _TIMELINE.split(text, maxsplit=1)
    summary, spelled, details = parts if len(parts) > 1 else (text, "", "")
    moments = (line.partition("s  ") for line in spelled.split("\n")[1:])
    return FindingText(
        summary.strip(),
        timeline=tuple((float(seconds), what) for seconds, _, what in moments),
        details="\n\n".join(filter(None, [details.strip(), remark.strip()])),
        replay=replay,
    )
