"""The matrix, or the list of checks, and the verdict, for a terminal. The verdict is the last line."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from kubeproof.conformance._report.exit_status import ExitStatus
from kubeproof.conformance._report.folder import HTML
from kubeproof.conformance._report.gate import Verdict
from kubeproof.conformance._report.requirements import LEVELS
from kubeproof.conformance._report.results import Cell, Grade, RequirementResult
from kubeproof.conformance._report.text import first_line, one_line
from kubeproof.conformance._report.writers.checklist import Checklist, checklist_of

MAX_LINES = 20

_GRADES = {Grade.SUCCESS: "green", Grade.PARTIAL: "yellow", Grade.FAILURE: "red", Grade.NOT_APPLICABLE: "dim"}
_RESULTS = {
    RequirementResult.PASSED: "green",
    RequirementResult.FAILED: "red",
    RequirementResult.NOT_APPLICABLE: "dim",
    RequirementResult.NOT_RUN: "dim",
}
_STATUSES = {ExitStatus.HOLDS: "bold green", ExitStatus.DOES_NOT_HOLD: "bold red", ExitStatus.UNJUDGED: "bold yellow"}


class PipeConsole(Console):
    def on_broken_pipe(self) -> None:
        """When nobody reads the output any more, as with `| head`, the run ends as on Ctrl-C, and not with status 1."""
        with suppress(SystemExit):
            super().on_broken_pipe()
        raise KeyboardInterrupt


def print_verdict(verdict: Verdict, *, folder: Path | None, colour: bool | None = None) -> None:
    console = PipeConsole(force_terminal=colour)

    def say(text: str, style: str = "") -> None:
        # A terminal in an old encoding must not turn a verdict into a crash.
        line = one_line(text).encode(console.encoding, "backslashreplace").decode(console.encoding)
        console.print(Text(line, style), soft_wrap=True)

    say("")
    say(verdict.subject, "bold")
    checklist = checklist_of(verdict)
    for line in _listed(checklist.notes if checklist else verdict.notes, "note"):
        say(line)
    for line, style in _findings(checklist) if checklist else ():
        say(line, style)
    for line in _listed(checklist.refusals if checklist else verdict.failure_summary, "refused"):
        say(line, "red")
    say("")
    console.print(_checks_by_result(checklist) if checklist else _table(verdict))
    say("")
    if verdict.report.unclaimed:
        say(f"Not claimed: {', '.join(verdict.report.unclaimed)}")
    if folder:
        say(f"Report: {folder / HTML}")
    say(f"{verdict.headline}. {verdict.totals}.", _STATUSES[verdict.status])


def _listed(entries: Sequence[str], label: str) -> list[str]:
    lines = [f"  {label}: {entry}" for entry in entries[:MAX_LINES]]
    return [*lines, f"  and {len(entries) - MAX_LINES} more"] if len(entries) > MAX_LINES else lines


def _findings(checklist: Checklist) -> Iterator[tuple[str, str]]:
    """The first line of each finding and its command, with their styles."""
    for entry in (*checklist.failed, *checklist.advice):
        name = f"{entry.name}, as advice" if entry.result is RequirementResult.ADVICE else entry.name
        for finding in entry.findings:
            yield f"  finding: {name}: {first_line(finding.summary)}", _style(entry.result)
            if finding.replay:
                yield f"    Replay: {finding.replay}", "dim"


def _checks_by_result(checklist: Checklist) -> Table:
    table = Table(box=None, padding=(0, 2), show_header=False)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    chosen = checklist.verdict.policy.features
    for result, entries in checklist.by_result.items():
        if names := [entry.name for entry in entries if not chosen or entry.name in chosen]:
            table.add_row(Text(result.label, _style(result)), Text(one_line(", ".join(names))))
    return table


def _style(result: RequirementResult) -> str:
    return _RESULTS.get(result, "yellow")


def _table(verdict: Verdict) -> Table:
    table = Table("feature", *LEVELS, box=None, padding=(0, 2))
    for feature, row in verdict.matrix.items():
        if feature in (verdict.policy.features or verdict.matrix):
            table.add_row(Text(one_line(feature)), *(_cell(row.get(level)) for level in LEVELS))
    return table


def _cell(cell: Cell | None) -> Text:
    return Text(str(cell), _GRADES[cell.grade]) if cell else Text("-", "dim")
