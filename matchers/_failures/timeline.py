"""What changed during a wait, and when. Versions are only kept here; they are compared if the wait fails."""

import time
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from kubeproof._formats.objects import dig, title_of
from kubeproof._formats.paths import FieldPath, Select, Step, format_path
from kubeproof._formats.redaction import redact, redact_text

from .._base.plain import is_object, plain
from .._base.schema import list_keys, step_to
from .._base.settings import limit
from .._base.show import count, cut, show
from .._base.subjects import Change, Raised, describe_error, result_of
from .request_text import describe_request, is_request

_FIRST = 5
_LAST = 15
_MOST = 10_000
_LINES_A_VERSION = 4
_SHORTEST_REPORTED_PAUSE = 0.1
_UNREPORTED_FIELDS = {"managedFields", "resourceVersion", "lastTransitionTime", "lastUpdateTime", "lastProbeTime"}
_MISSING = object()


class _Entry(NamedTuple):
    at: float
    text: str = ""
    before: Any = None
    after: Any = None
    of_member: bool = False


class Timeline:
    def __init__(self) -> None:
        self.start = time.monotonic()
        self._end: float | None = None
        self._first: list[_Entry] = []
        self._last: deque[_Entry] = deque(maxlen=min(limit(_LAST), _MOST))
        self._count = 0
        self._polled: tuple[str | None, Any] | None = None

    def note(self, text: str, at: float | None = None) -> None:
        self._add(_Entry(at or time.monotonic(), text))

    def note_first(self, seen: object) -> None:
        value = result_of(seen)
        if isinstance(seen, Raised):
            self.note(_error_line(seen), self.start)
        else:
            self.note(
                f"first seen: {count(len(value), 'object')}" if isinstance(value, list) else "first seen", self.start
            )

    def note_change(self, change: Change, seen: object) -> None:
        if change.before is None and change.after is None:
            self.note("listed again" + (f": {_error_line(seen)}" if isinstance(seen, Raised) else ""), change.at)
        else:
            self._add(_Entry(change.at, "", change.before, change.after, isinstance(result_of(seen), list)))

    def note_polled(self, seen: object) -> None:
        """A function does not report changes, so its outcome is compared with the one before."""
        error = _error_line(seen) if isinstance(seen, Raised) else None
        # The copy is needed because a function may return the same dict again, changed.
        value = None if error else _snapshot(result_of(seen))
        previous, self._polled = self._polled, (error, value)
        if previous == self._polled:
            return
        at = time.monotonic() if previous else self.start
        if error or not (previous and isinstance(previous[1], dict) and isinstance(value, dict)):
            self.note(error or f"returned {show(value)}", at)
        else:
            self._add(_Entry(at, "", previous[1], value))

    def stop(self) -> None:
        self._end = time.monotonic()

    def entries(self) -> list[tuple[float, str]]:
        kept = list(self._first)
        if left_out := self._count - len(self._first) - len(self._last):
            kept.append(_Entry(kept[-1].at, f"... {count(left_out, 'more change')} (-vv shows all)"))
        return [
            (max(entry.at - self.start, 0), redact_text(text))
            for entry in [*kept, *self._last]
            for text in _describe(entry)
        ]

    def lines(self) -> list[str]:
        entries = self.entries()
        if not entries:
            return []
        width = len(f"{entries[-1][0]:.2f}")
        lines = [f"{at:{width}.2f}s  {text}" for at, text in entries]
        quiet = (self._end or time.monotonic()) - self.start - entries[-1][0]
        return lines + [f"{'':{width}}   no change for {quiet:.2f}s"] * (quiet >= _SHORTEST_REPORTED_PAUSE)

    def _add(self, entry: _Entry) -> None:
        self._count += 1
        (self._first if len(self._first) < _FIRST else self._last).append(entry)


def _snapshot(value: Any, depth: int = 50) -> Any:
    value = plain(value)
    if value is None or type(value) in (str, int, float, bool):
        return value
    if depth and isinstance(value, Mapping):
        return {key: _snapshot(item, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list | tuple):
        return [_snapshot(item, depth - 1) for item in value]
    return show(value)


def _error_line(seen: Raised) -> str:
    return cut(describe_error(seen.error).partition("\n")[0], 160)


def _describe(entry: _Entry) -> list[str]:
    if entry.text:
        return [entry.text]
    if entry.of_member and is_request(entry.after):
        return [describe_request(entry.after)]
    member = f"{title_of(entry.after or entry.before)} " if entry.of_member else ""
    if entry.before is None:
        return [f"{member}added" if member else "created"]
    if entry.after is None:
        return [f"{member}removed" if member else "deleted"]
    most = min(limit(_LINES_A_VERSION), _MOST)
    changes = list(islice(_changes(redact(entry.before), redact(entry.after), ()), most + 1))
    if len(changes) > most:
        changes[-1] = "... and more"
    return [member + cut(change, 160) for change in changes or ["written again"]]


def _changes(before: Any, after: Any, path: FieldPath) -> Iterator[str]:
    if before == after:
        return
    if state := _state_line(before, after, path):
        yield state
    elif isinstance(after, dict) and after and not (path and is_object(after)):
        old = before if isinstance(before, dict) else {}
        if not path and dig(old, "metadata", "uid") != dig(after, "metadata", "uid"):
            yield "replaced by another object"
            return
        # Changes to the status are the most useful, so they come first.
        for key in sorted({**old, **after}, key=lambda key: (key != "status", key == "metadata")):
            if key not in _UNREPORTED_FIELDS:
                yield from _changes(old.get(key, _MISSING), after.get(key, _MISSING), (*path, key))
    elif isinstance(after, list) and (keys := list_keys(path, after)):
        old, new = _by_step(before, keys), _by_step(after, keys)
        for step in {**old, **new}:
            yield from _changes(old.get(step, _MISSING), new.get(step, _MISSING), (*path, step))
    else:
        yield f"{_label(path)} removed" if after is _MISSING else f"{_label(path)} -> {show(after)}".lstrip()


def _by_step(items: object, keys: tuple[str, ...]) -> dict[Any, Any]:
    return {step_to(item, keys, index): item for index, item in enumerate(items if isinstance(items, list) else [])}


def _state_line(before: Any, after: Any, path: FieldPath) -> str | None:
    """One line for a condition, or for an item with a state, whose state or wording changed."""
    step: Step = path[-1] if path else ""
    if not (isinstance(step, Select) and isinstance(after, dict)):
        return None
    field = "status" if step.key == "type" else "state"
    fields = [after.get(key) for key in (field, "reason", "message")]
    if not isinstance(fields[0], str) or fields == [dig(before, key) for key in (field, "reason", "message")]:
        return None
    state, reason, message = fields
    name = step.value if path[:-1] == ("status", "conditions") else _label((*path, field))
    return f"{name} -> {state}" + (f" ({reason})" if reason else "") + (f": {message}" if message else "")


def _label(path: FieldPath) -> str:
    return format_path(path[1:] if len(path) > 1 and path[0] == "status" else path)
