"""How many faults fired, in one test or in many."""

from collections.abc import Sequence
from typing import NamedTuple


class FaultCounts(NamedTuple):
    offered: int = 0
    """By the clean run."""
    tried: int = 0
    fired: int = 0
    survived: int = 0
    """Of those that fired, the ones in a run that passed."""
    runs: int = 0


def describe_counts(counts: Sequence[FaultCounts]) -> str:
    total = _total(counts)
    text = f"{_plural(total.fired, 'fault')} fired, of {total.tried} tried, in {_plural(total.runs, 'more run')}."
    return text + f" {total.offered - total.tried} more were not tried." * (total.offered > total.tried)


def why_nothing_is_proved(counts: Sequence[FaultCounts]) -> str | None:
    total = _total(counts)
    if not counts:
        return "no fault fired, so this proves nothing: no test that uses the cluster passed and could get faults"
    if not total.offered:
        return "no fault fired, so this proves nothing: the controller changed nothing in a clean run"
    if not total.fired:
        return "no fault fired, so this proves nothing: the controller did not make the writes that they waited for"
    return None if total.survived else "no fault could be judged, so this proves nothing"


def _total(counts: Sequence[FaultCounts]) -> FaultCounts:
    return FaultCounts(*map(sum, zip(*counts, strict=True)))


def _plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
