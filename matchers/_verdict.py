"""Three-way answers, whose reasons are worded only when somebody asks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeAlias

__tracebackhide__ = True


class Select(NamedTuple):
    """The step `[key=value]` of a path."""

    key: str
    value: str


Step: TypeAlias = str | int | Select
Path: TypeAlias = tuple[Step, ...]


class MatcherMisuse(TypeError):
    """The test is wrong: a matcher or a wait was given the wrong kind of thing."""

    __module__ = "kubeproof.matchers"


class Finding(NamedTuple):
    """One line of a failure. With no path it is about the whole value; an aside follows the line before it."""

    text: str
    path: Path = ()
    aside: bool = False


@dataclass(slots=True)
class Verdict:
    """`holds` is None when the answer is undecided, which fails an assertion and its negation alike."""

    holds: bool | None
    explain: Callable[[], Iterable[Finding]]

    def at(self, *path: Step) -> "Verdict":
        return Verdict(self.holds, lambda: (found._replace(path=path + found.path) for found in self.explain()))

    def negated(self) -> "Verdict":
        return self if self.holds is None else Verdict(not self.holds, self.explain)

    def adding(self, more: Callable[[], Iterable[Finding]]) -> "Verdict":
        return Verdict(self.holds, lambda: chain(self.explain(), more()))


def because(holds: bool | None, reason: Callable[[], str]) -> Verdict:
    return Verdict(holds, lambda: [Finding(reason())])


def every(verdicts: Iterable[Verdict]) -> Verdict:
    """No if any is no; otherwise undecided if any is undecided."""
    return _combine(list(verdicts), decisive=False)


def some(verdicts: Iterable[Verdict]) -> Verdict:
    """Yes if any is yes; otherwise undecided if any is undecided."""
    return _combine(list(verdicts), decisive=True)


def settle(answers: set[bool | None], *, decisive: bool) -> bool | None:
    """One `decisive` answer settles it; otherwise one undecided answer leaves it open."""
    return decisive if decisive in answers else None if None in answers else not decisive


def _combine(verdicts: list[Verdict], *, decisive: bool) -> Verdict:
    holds = settle({verdict.holds for verdict in verdicts}, decisive=decisive)
    telling = (holds, None) if holds is False else (holds,)
    return Verdict(
        holds, lambda: (found for verdict in verdicts if verdict.holds in telling for found in verdict.explain())
    )
