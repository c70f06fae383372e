"""A matcher's answer: yes, no or undecided. Its explanation is built only if the assertion fails."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from kubeproof._formats.paths import FieldPath, Step

__tracebackhide__ = True


class MatcherMisuse(TypeError):
    """The test is wrong: a matcher or a wait was given the wrong kind of thing."""

    __module__ = "kubeproof.matchers"


class Detail(NamedTuple):
    """One line of a failure. With no path it is about the whole value. A note adds to the line before it."""

    text: str
    path: FieldPath = ()
    is_note: bool = False
    is_near_miss: bool = False


@dataclass(slots=True)
class MatchResult:
    """`holds` is None when the answer is undecided, which fails an assertion and its negation alike."""

    holds: bool | None
    explain: Callable[[], Iterable[Detail]]

    def at(self, *path: Step) -> "MatchResult":
        return MatchResult(self.holds, lambda: (found._replace(path=path + found.path) for found in self.explain()))

    def negated(self) -> "MatchResult":
        return self if self.holds is None else MatchResult(not self.holds, self.explain)

    def adding(self, more: Callable[[], Iterable[Detail]]) -> "MatchResult":
        return MatchResult(self.holds, lambda: chain(self.explain(), more()))


def because(holds: bool | None, reason: Callable[[], str]) -> MatchResult:
    return MatchResult(holds, lambda: [Detail(reason())])


def every(results: Iterable[MatchResult]) -> MatchResult:
    """No if any is no; otherwise undecided if any is undecided."""
    return _combine(list(results), decisive=False)


def some(results: Iterable[MatchResult]) -> MatchResult:
    """Yes if any is yes; otherwise undecided if any is undecided."""
    return _combine(list(results), decisive=True)


def combine_answers(answers: set[bool | None], *, decisive: bool) -> bool | None:
    """The `decisive` answer if it occurs; otherwise undecided if any is undecided; otherwise the opposite answer."""
    return decisive if decisive in answers else None if None in answers else not decisive


def _combine(results: list[MatchResult], *, decisive: bool) -> MatchResult:
    holds = combine_answers({result.holds for result in results}, decisive=decisive)
    relevant = (holds, None) if holds is False else (holds,)
    return MatchResult(
        holds, lambda: (found for result in results if result.holds in relevant for found in result.explain())
    )
