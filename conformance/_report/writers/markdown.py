"""summary.md, for a CI job's page."""

import re
from collections.abc import Iterator, Sequence

from kubeproof.conformance._report.gate import Verdict
from kubeproof.conformance._report.requirements import LEVELS
from kubeproof.conformance._report.results import Cell, Grade, RequirementResult
from kubeproof.conformance._report.text import clip, one_line, printable
from kubeproof.conformance._report.writers.checklist import Checklist, Entry, checklist_of

# GitHub shows nothing of a summary over 1 MiB.
MAX_ENTRIES = 50
MAX_MESSAGE = 3_000
MAX_FINDINGS = 6_000  # one check may have several, each with its timeline

_SIGNS = {Grade.SUCCESS: "✅", Grade.PARTIAL: "⚠️", Grade.FAILURE: "❌", Grade.NOT_APPLICABLE: "⚪"}
_RESULT_SIGNS = {
    RequirementResult.PASSED: "✅",
    RequirementResult.FAILED: "❌",
    **dict.fromkeys([RequirementResult.NOT_APPLICABLE, RequirementResult.NOT_RUN, RequirementResult.UNCLAIMED], "⚪"),
}
_MARKUP = re.compile(
    r"""
    [\\`*\[\]<>|~&\#$@]                     # anywhere
    | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9])  # emphasis
    | ^[-+=] | (?<=[0-9])[.)](?=\ |$)       # lists and rules
    | :(?=//|\w+:) | (?<=www)\.             # links and emoji
    """,
    re.VERBOSE,
)


def render(verdict: Verdict) -> str:
    checklist = checklist_of(verdict)
    heading = [f"## {_text(verdict.headline)}", _text(f"{verdict.subject}: {verdict.totals}.")]
    return "\n\n".join([*heading, *(_checks(checklist) if checklist else _features(verdict))]) + "\n"


def _features(verdict: Verdict) -> Iterator[str]:
    yield "\n".join(_matrix(verdict))
    if verdict.report.unclaimed:
        yield _text(f"Not claimed: {', '.join(verdict.report.unclaimed)}.")
    yield from _list("Why not", verdict.failure_summary)
    yield from _list("Notes", verdict.notes)
    yield from _failures(verdict)


def _checks(checklist: Checklist) -> Iterator[str]:
    yield from _findings(checklist.failed)
    yield from _list("Why not", checklist.refusals)
    yield from _findings(checklist.advice)
    yield "### Checks"
    rows = [
        f"| {_sign(result)} {result.label} | {_text(', '.join(entry.name for entry in entries))} |"
        for result, entries in checklist.by_result.items()
    ]
    yield "\n".join(["| Result | Checks |", "| --- | --- |", *rows])
    yield from _list("Notes", checklist.notes)


def _findings(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries[:MAX_ENTRIES]:
        yield f"### {_sign(entry.result)} {_text(entry.name)}: {entry.result.label}"
        yield f"> {_text(' '.join(entry.assessment.requirement.text.split()))}"
        yield _code(clip(entry.test_result.message, MAX_FINDINGS))


def _sign(result: RequirementResult) -> str:
    return _RESULT_SIGNS.get(result, "⚠️")


def _matrix(verdict: Verdict) -> Iterator[str]:
    yield f"| Feature | {' | '.join(level.capitalize() for level in LEVELS)} |"
    yield "| --- " * (len(LEVELS) + 1) + "|"
    for feature, row in verdict.matrix.items():
        yield f"| {_text(feature)} | {' | '.join(_cell(row.get(level)) for level in LEVELS)} |"


def _cell(cell: Cell | None) -> str:
    return f"{_SIGNS[cell.grade]} {cell}" if cell else ""


def _list(title: str, entries: Sequence[str]) -> Iterator[str]:
    if entries:
        yield f"### {title}"
        yield "\n".join(f"- {_text(entry)}" for entry in entries[:MAX_ENTRIES])
    if len(entries) > MAX_ENTRIES:
        yield f"The HTML report has {len(entries) - MAX_ENTRIES} more."


def _failures(verdict: Verdict) -> Iterator[str]:
    failures = [(it, *failure) for it in verdict.assessments.values() for failure in it.failed_tests.items()]
    for assessment, test, result in failures[:MAX_ENTRIES]:
        yield f"### {_text(assessment.id)}: {_text(test)}"
        yield f"> {_text(' '.join(assessment.requirement.text.split()))}"
        yield _code(clip(result.message, MAX_MESSAGE))


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(clip(text, MAX_MESSAGE)).strip())


def _code(text: str) -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}text\n{printable(text)}\n{fence}"
