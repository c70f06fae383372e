"""The matrix and the verdict, for a terminal. The verdict is the last line."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from kubeproof.conformance._report.exit_status import ExitStatus
from kubeproof.conformance._report.folder import HTML
from kubeproof.conformance._report.gate import Verdict
from kubeproof.conformance._report.requirements import LEVELS
from kubeproof.conformance._report.results import Cell, Grade
from kubeproof.conformance._report.text import one_line

MAX_LINES = 20

_GRADES = {Grade.SUCCESS: "green", Grade.PARTIAL: "yellow", Grade.FAILURE: "red", Grade.NOT_APPLICABLE: "dim"}
_STATUSES = {ExitStatus.HOLDS: "bold green", ExitStatus.DOES_NOT_HOLD: "bold red", ExitStatus.UNJUDGED: "bold yellow"}


def print_verdict(verdict: Verdict, *, folder: Path | None, colour: bool | None = None) -> None:
    console = Console(force_terminal=colour)

    def say(text: str, style: str = "") -> None:
        # A terminal in an old encoding must not turn a verdict into a crash.
        line = one_line(text).encode(console.encoding, "backslashreplace").decode(console.encoding)
        console.print(Text(line, style), soft_wrap=True)

    say("")
    say(verdict.subject, "bold")
    for line in _listed(verdict.notes, "note"):
        say(line)
    for line in _listed(verdict.failure_summary, "refused"):
        say(line, "red")
    say("")
    console.print(_table(verdict))
    say("")
    if verdict.report.unclaimed:
        say(f"Not claimed: {', '.join(verdict.report.unclaimed)}")
    if folder:
        say(f"Report: {folder / HTML}")
    say(f"{verdict.headline}. {verdict.totals}.", _STATUSES[verdict.status])


def _listed(entries: Sequence[str], label: str) -> list[str]:
    lines = [f"  {label}: {entry}" for entry in entries[:MAX_LINES]]
    return [*lines, f"  and {len(entries) - MAX_LINES} more"] if len(entries) > MAX_LINES else lines


def _table(verdict: Verdict) -> Table:
    table = Table("feature", *LEVELS, box=None, padding=(0, 2))
    for feature, row in verdict.matrix.items():
        if feature in (verdict.policy.features or verdict.matrix):
            table.add_row(Text(one_line(feature)), *(_cell(row.get(level)) for level in LEVELS))
    return table


def _cell(cell: Cell | None) -> Text:
    return Text(str(cell), _GRADES[cell.grade]) if cell else Text("-", "dim")
