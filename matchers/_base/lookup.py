"""Looking up the value at a field path."""

import json
from collections.abc import Container, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.paths import FieldPath, Select, Step, format_path, parse_path

from .plain import plain
from .result import MatcherMisuse
from .schema import without_overridden
from .show import count, listing, show

__tracebackhide__ = True

_NO_FIELDS = (str, bytes, int, float, Set, type(None))


@dataclass(slots=True)
class Absent:
    """Stands for the value at a `step` that `parent` lacks."""

    parent: Any
    step: Step
    # The rest of the path.
    below: FieldPath = ()
    # Other keys that the test asks of the same map. It did not mean one of those.
    also_wanted: Container[object] = ()

    def respelled_key(self) -> str | None:
        """The key that was meant, if it differs only in letter case or `_`, or its dots were taken for steps."""
        if not (isinstance(self.step, str) and isinstance(self.parent, Mapping)):
            return None
        meant = {_folded(name) for name in accumulate(map(str, (self.step, *self.below)), "{}.{}".format)}
        return next((str(key) for key in self.parent if _folded(str(key)) in meant), None)

    def __str__(self) -> str:
        if key := self.respelled_key():
            return f"is absent, but {format_path((key,))} is there. Write that."
        if self.parent is None:
            return "is absent: its parent is null."
        if isinstance(self.step, int) and not isinstance(self.parent, Mapping):
            return f"is absent: the list has {count(len(self.parent), 'item')}."
        wanted, names = self._neighbours()
        beside = f" Present: {listing(names)}." if names else ""
        return "is absent." + (did_you_mean(wanted, names) or beside)

    def _neighbours(self) -> tuple[str, list[str]]:
        if isinstance(self.step, Select):
            items = [item for item in map(plain, self.parent) if isinstance(item, Mapping)]
            return self.step.value, [as_text(item[self.step.key]) for item in items if self.step.key in item]
        if isinstance(self.parent, Mapping):
            return str(self.step), [str(key) for key in self.parent]
        return str(self.step), [name for name in dir(self.parent) if not name.startswith("_")]


class Ambiguous(Exception):
    """A `[key=value]` step picks several items."""


def checked_path(text: str) -> FieldPath:
    """Parse a path that was given to a matcher."""
    if isinstance(text, str) and text.startswith("/"):
        raise MatcherMisuse(f"{text!r} is a JSON pointer. Write a path with dots, such as status.phase.")
    try:
        return parse_path(text)
    except ValueError as error:
        raise MatcherMisuse(str(error)) from None


def follow(value: Any, path: FieldPath) -> tuple[Any, FieldPath]:
    """The value at `path`, or an Absent, and how much of the path it took to know."""
    if isinstance(value, _NO_FIELDS):
        raise MatcherMisuse(f"Cannot look up {format_path(path)} in {show(value)}, which has no fields.")
    for depth, step in enumerate(path):
        value = _take(plain(value), step, path, depth)
        if isinstance(value, Absent):
            return Absent(value.parent, step, path[depth + 1 :]), path[: depth + 1]
    return value, path


def _take(parent: Any, step: Step, path: FieldPath, depth: int) -> Any:
    if type(parent) is dict or isinstance(parent, Mapping):
        # In a map, [0] is a key, which JSON spells as text.
        key = str(step) if isinstance(step, int) and step not in parent else step
        if not isinstance(step, Select):
            return parent[key] if key in parent else Absent(parent, step)
    elif parent is None:
        return Absent(None, step)
    elif isinstance(parent, Sequence) and not isinstance(parent, _NO_FIELDS) and not isinstance(step, str):
        if isinstance(step, Select):
            return _select(parent, step, path[: depth + 1])
        return parent[step] if -len(parent) <= step < len(parent) else Absent(parent, step)
    elif isinstance(step, str) and _has_attributes(parent):
        return getattr(parent, step, Absent(parent, step))
    fix = (
        "Pick an item with [0] or [name=...], or use have_each."
        if isinstance(parent, list)
        else "A key with dots goes in brackets."
    )
    raise MatcherMisuse(
        f"Cannot follow {format_path(path)}: {format_path(path[:depth]) or 'the value'} is a {type(parent).__name__}."
        f" {fix}"
    )


def _has_attributes(value: object) -> bool:
    is_container = isinstance(value, Sequence) and not hasattr(value, "_fields")
    return not (is_container or isinstance(value, _NO_FIELDS) or hasattr(type(value), "open_watch"))


def _select(items: Sequence[Any], step: Select, path: FieldPath) -> Any:
    picked = [item for item in without_overridden(path[:-1], items) if is_selected(item, step)]
    if len(picked) > 1:
        raise Ambiguous(f"is ambiguous: {len(picked)} items are {format_path(path)}.")
    return picked[0] if picked else Absent(items, step)


def is_selected(item: object, step: Select) -> bool:
    item = plain(item)
    return isinstance(item, Mapping) and step.key in item and as_text(item[step.key]) == step.value


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


def as_text(value: object) -> str:
    """A value as it is written in a path."""
    return json.dumps(value) if isinstance(value, bool) else str(value)
