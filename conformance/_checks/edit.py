"""An edit: one field of a manifest that is set or removed."""

import copy
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from typing import Any, Self, TypeAlias

from kubeproof._formats.objects import Obj
from kubeproof._formats.paths import format_path, parse_path

# The keys and list positions that lead to a field in one particular object.
Location: TypeAlias = tuple[str | int, ...]
# The edits that are made in one write.
Change: TypeAlias = tuple["Edit", ...]

_EXAMPLES = """such as spec.replicas=2, 'spec.image="web:2"' or spec.labels.team-"""
_MAX_NESTING = 200


@dataclass(frozen=True)
class Edit:
    """A mapping that is not empty is merged into one that is there. A position past a list's end adds an item."""

    location: Location
    text: str | None
    """The value as JSON, or None to remove the field."""
    about: Location = field(default=(), compare=False)
    """The field that the edit is meant to try, if that is below `location`."""
    is_guess: bool = field(default=False, compare=False)
    """Whether the value has made-up text, which may name something that does not exist."""

    @classmethod
    def to(cls, location: Location, value: Any, *, about: Location = (), is_guess: bool = False) -> Self:
        return cls(location, json.dumps(value, separators=(",", ":")), about, is_guess)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `PATH=JSON` or `PATH-`. Raises ValueError."""
        path, is_set, value = text.partition("=")
        try:
            steps = parse_path(path if is_set else path.removesuffix("-"))
        except ValueError:
            steps = ()
        location = tuple(step for step in steps if isinstance(step, str | int))
        if not location or not (is_set or text.endswith("-")):
            raise ValueError(f"{text!r} is no edit: write PATH=JSON, or PATH- to remove a field, {_EXAMPLES}")
        if len(location) + value.count("[") + value.count("{") > _MAX_NESTING:
            raise ValueError(f"the edit of {path[:40]} has more than {_MAX_NESTING} steps, lists and mappings")
        try:
            return cls.to(location, json.loads(value)) if is_set else cls(location, None)
        except ValueError:
            raise ValueError(f"the value for {path} is not JSON: put text in double quotes, {_EXAMPLES}") from None

    @property
    def field_name(self) -> str:
        return format_path(self.about or self.location)

    @property
    def value(self) -> Any:
        return None if self.text is None else json.loads(self.text)

    def value_in(self, obj: Any) -> Any:
        """What an object has in that place, if anything."""
        with suppress(LookupError, TypeError):
            return reduce(getitem, self.location, obj)
        return None

    def conflicts_with(self, other: "Edit") -> bool:
        """Whether one is at or below the other, or both change the length of one list."""
        ours, theirs = (it.about or it.location for it in (self, other))
        return all(a == b or (isinstance(a, int) and isinstance(b, int)) for a, b in zip(ours, theirs, strict=False))

    def __str__(self) -> str:
        return format_path(self.location) + ("-" if self.text is None else f"={self.text}")


def edited(manifest: Obj, edits: Iterable[Edit]) -> Obj:
    """A copy with the edits made. Raises LookupError if the manifest has no place for one."""
    result = copy.deepcopy(manifest)
    for edit in edits:
        try:
            _apply(result, edit)
        except (LookupError, TypeError, AttributeError):
            raise LookupError(f"the sample has no {format_path(edit.location)} to edit") from None
    return result


def in_words(change: Change) -> str:
    return " and ".join(
        format_path(it.location) + (" removed" if it.text is None else f" set to {it.text}") for it in change
    )


def merge_patch(old: Any, new: Any) -> Any:
    """The JSON merge patch from one manifest to another. As with `kubectl apply`, what neither has is left alone."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    changed = {key: merge_patch(old.get(key), value) for key, value in new.items() if old.get(key) != value}
    return dict.fromkeys(old.keys() - new.keys()) | changed


def _apply(manifest: Obj, edit: Edit) -> None:
    parent: Any = manifest
    *steps, last = edit.location
    for step in steps:
        parent = parent.setdefault(step, {}) if isinstance(step, str) and edit.text is not None else parent[step]
    if edit.text is None:
        del parent[last]
    elif isinstance(last, str):
        parent[last] = _merged(parent.get(last), edit.value)
    elif not isinstance(parent, list):
        raise TypeError
    elif last >= len(parent):
        parent.append(edit.value)
    else:
        parent[last] = _merged(parent[last], edit.value)


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict) and new:
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new
