"""Paths into objects, such as `status.conditions[type=Ready].reason`."""

import json
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from kubeproof._formats.names import did_you_mean

from ._plain import plain
from ._show import count, listing, show
from ._verdict import MatcherMisuse, Path, Select, Step

__tracebackhide__ = True

_STEP = re.compile(
    r"""(?:^|\.)(?P<name>[^.\[\]{}$*\s]+)
      | \[(?: (?P<index>-?[0-9]+)
            | (?P<quoted>"(?:[^"\\]|\\.)*"|'[^']*')
            | (?P<key>[\w./-]+)=(?P<value>"(?:[^"\\]|\\.)*"|'[^']*'|[^\]="'][^\]]*)
            | (?P<bare>[\w./-]+)
          )\]""",
    re.VERBOSE,
)
_NO_FIELDS = (str, bytes, int, float, Set, type(None))


@dataclass(slots=True)
class Absent:
    """Stands for the value at a `step` that `parent` lacks."""

    parent: Any
    step: Step
    below: Path = ()

    def lookalike(self) -> str | None:
        """A key that was surely meant: one in another letter case, or one whose dots were taken for steps."""
        if not (isinstance(self.step, str) and isinstance(self.parent, Mapping)):
            return None
        meant = {_folded(name) for name in accumulate(map(str, (self.step, *self.below)), "{}.{}".format)}
        return next((str(key) for key in self.parent if _folded(str(key)) in meant), None)

    def __str__(self) -> str:
        if key := self.lookalike():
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
            return self.step.value, [_spelled(item[self.step.key]) for item in items if self.step.key in item]
        if isinstance(self.parent, Mapping):
            return str(self.step), [str(key) for key in self.parent]
        return str(self.step), [name for name in dir(self.parent) if not name.startswith("_")]


class Ambiguous(Exception):
    """A `[key=value]` step picks several items."""


def parse_path(text: str) -> Path:
    steps: list[Step] = []
    position = 0
    while isinstance(text, str) and (step := _STEP.match(text, position)):
        steps.append(_step_of(step))
        position = step.end()
    if not steps or position < len(text):
        raise MatcherMisuse(
            f"{text!r} is not a path. Write one like spec.containers[0].image, "
            "status.conditions[type=Ready].reason or metadata.labels[app.kubernetes.io/name]."
        )
    return tuple(steps)


def _step_of(step: re.Match[str]) -> Step:
    if step["index"]:
        return int(step["index"])
    if step["key"]:
        return Select(step["key"], _unquoted(step["value"]))
    return _unquoted(step["quoted"]) if step["quoted"] else step["name"] or step["bare"]


def _unquoted(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text[1:-1]) if text[0] in "\"'" else text


def format_path(path: Path) -> str:
    return "".join(map(_format_step, path)).removeprefix(".")


def _format_step(step: Step) -> str:
    if isinstance(step, Select):
        return f"[{step.key}={step.value}]"
    if not isinstance(step, str):
        return f"[{step!r}]"
    if re.fullmatch(r"[\w-]+", step):
        return f".{step}"
    return f"[{step if re.fullmatch(r'[A-Za-z0-9_./-]+', step) else json.dumps(step)}]"


def follow(value: Any, path: Path) -> tuple[Any, Path]:
    """The value at `path`, or an Absent, and how much of the path it took to know."""
    if isinstance(value, _NO_FIELDS):
        raise MatcherMisuse(f"Cannot look up {format_path(path)} in {show(value)}, which has no fields.")
    for depth, step in enumerate(path):
        value = _take(plain(value), step, path, depth)
        if isinstance(value, Absent):
            return Absent(value.parent, step, path[depth + 1 :]), path[: depth + 1]
    return value, path


def _take(parent: Any, step: Step, path: Path, depth: int) -> Any:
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


def _select(items: Sequence[Any], step: Select, path: Path) -> Any:
    picked = [item for item in items if is_selected(item, step)]
    if len(picked) > 1:
        raise Ambiguous(f"is ambiguous: {len(picked)} items are {format_path(path)}.")
    return picked[0] if picked else Absent(items, step)


def is_selected(item: object, step: Select) -> bool:
    item = plain(item)
    return isinstance(item, Mapping) and step.key in item and _spelled(item[step.key]) == step.value


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


def _spelled(value: object) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)
