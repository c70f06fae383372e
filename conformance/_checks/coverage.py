"""Which fields of a sample the edits have tried."""

import textwrap
from collections.abc import Iterable
from typing import Self

from kubeproof.conformance._checks.edit import Change

_MOST_NAMED = 30


class FieldCoverage:
    def __init__(self) -> None:
        self.field_count = 0
        self._tried: set[str] = set()
        self._with_effect: set[str] = set()
        self._without_effect: set[str] = set()

    @classmethod
    def merged(cls, parts: Iterable[Self]) -> Self:
        whole = cls()
        for part in parts:
            whole.field_count = max(whole.field_count, part.field_count)
            whole._tried |= part._tried
            whole._with_effect |= part._with_effect
            whole._without_effect |= part._without_effect
        return whole

    def add(self, changes: Iterable[Change]) -> None:
        self._tried.update(edit.field_name for change in changes for edit in change)

    def add_effect(self, change: Change, *, has_effect: bool) -> None:
        (self._with_effect if has_effect else self._without_effect).update(edit.field_name for edit in change)

    def summary(self) -> list[str]:
        if not self._tried:
            return []
        total = max(self.field_count, len(self._tried))
        lines = [f"Fields tried, {len(self._tried)} of about {total}: {_named(self._tried)}."]
        if idle := self._without_effect - self._with_effect:
            lines.append(f"Fields that had no effect on what the API shows: {_named(idle)}.")
        return [textwrap.indent(line, "  ") for line in lines]


def _named(fields: set[str]) -> str:
    names = sorted(fields, key=lambda name: (name.count("."), name))
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")
