"""The faults that a clean run offers, and how they are packed into runs."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING, Self

from kubeproof.conformance._checks.keys import GroupKind, WriteType
from kubeproof.conformance._checks.write_fault import (
    CONFLICT,
    ERROR,
    KILL,
    LOST_REPLY,
    describe_fault,
    describe_write,
    names_version,
)

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Exchange

EXPIRY = "expiry"
_CODES = (ERROR, "429", "403", CONFLICT)
# Each kill costs a start, and clients back off for longer after each expiry.
_MOST_IN_A_RUN = {KILL: 4, EXPIRY: 2}
_MOST_REFUSALS_IN_A_RUN = 40
_SPELLING = re.compile(
    rf"(?P<effect>{'|'.join((*_CODES, LOST_REPLY, KILL, EXPIRY))})"
    r":(?P<verb>create|update|patch|delete|deletecollection)"
    r":(?P<kind>[A-Za-z0-9]+)(?:\.(?P<group>[a-z0-9.-]+))?(?:/(?P<subresource>[a-z]+))?:(?P<nth>[1-9][0-9]*)"
)


@dataclass(frozen=True)
class PlannedFault:
    """A fault at the nth write of a type. An expiry hides the events after that write, or with none from the start."""

    effect: str
    write: WriteType | None = None
    nth: int = 1
    gap: float = field(default=0.0, compare=False)
    """How long the clean run took from there to its next write, whose cause an expiry is to hide."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if text == EXPIRY:
            return cls(EXPIRY)
        if not (it := _SPELLING.fullmatch(text)):
            raise ValueError(f"{text!r} is no fault: copy one from a replay command, such as 500:create:ConfigMap:1")
        write = WriteType(it["verb"], GroupKind(it["group"] or "", it["kind"]), it["subresource"] or "")
        return cls(it["effect"], write, int(it["nth"]))

    @property
    def spelling(self) -> str:
        """What `parse` reads."""
        return self.effect if self.write is None else f"{self.effect}:{spell(self.write)}:{self.nth}"

    @property
    def code(self) -> int | None:
        return int(self.effect) if self.effect in _CODES else None

    @property
    def category(self) -> str:
        return "error" if self.code else self.effect

    def __str__(self) -> str:
        if self.write is None:
            return "its watches expired and the test's first events unseen"
        if self.effect == EXPIRY:
            return f"its watches expired and the events after {describe_write(self.write, self.nth)} unseen"
        return describe_fault(self.effect, self.write, self.nth)


def spell(write: WriteType) -> str:
    verb, kind, subresource = write
    return f"{verb}:{kind.qualified}{subresource and '/'}{subresource}"


def plan_runs(
    changes: Sequence["Exchange"], *, began: float, watches: bool, may_kill: bool, seed: int
) -> list[tuple[PlannedFault, ...]]:
    """Every fault of a clean run, in runs that take each category in turn.

    A run has faults of one category, since the list after a kill or an expiry would hide a retry that is missing.
    It has one fault for each write, so that back-offs do not grow.
    """
    choice, counts = random.Random(seed), Counter[WriteType]()
    errors: list[list[PlannedFault]] = [[] for _ in _CODES]
    lost_replies, kills, expiries = [], [], []
    previous: tuple[WriteType | None, int, float] = None, 1, began
    for change in changes:
        counts[write := WriteType.of(change)] += 1
        codes = [code for code in _CODES if code != CONFLICT or names_version(change)]
        for faults, code in zip(errors, choice.sample(codes, len(codes)), strict=False):
            faults.append(PlannedFault(code, write, counts[write]))
        lost_replies.append(PlannedFault(LOST_REPLY, write, counts[write]))
        kills.append(PlannedFault(KILL, write, counts[write]))
        expiries.append(PlannedFault(EXPIRY, *previous[:2], gap=max(0.0, change.at - previous[2])))
        previous = write, counts[write], change.at
    queues = [errors[0], lost_replies, kills * may_kill, expiries * watches, *errors[1:]]
    return [run for turn in zip_longest(*(list(_packed(it, choice)) for it in queues)) for run in turn if run]


def _packed(faults: list[PlannedFault], choice: random.Random) -> Iterator[tuple[PlannedFault, ...]]:
    """In the clean run's order within each run. Chance decides which share a run."""
    left = choice.sample(range(len(faults)), len(faults))
    while left:
        size = _MOST_IN_A_RUN.get(faults[0].effect, _MOST_REFUSALS_IN_A_RUN)
        yield tuple(faults[index] for index in sorted(left[:size]))
        del left[:size]
