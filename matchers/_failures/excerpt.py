"""The value that failed, as YAML cut around the difference, or as a list of its members."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from kubeproof._formats.objects import Obj, dig, title_of
from kubeproof._formats.paths import FieldPath, Select, Step
from kubeproof._formats.redaction import redact
from kubeproof._formats.yaml_writer import to_yaml

from .._base.lookup import is_selected
from .._base.plain import is_list, is_object, plain
from .._base.settings import limit
from .._base.show import count, cut, show

_WHOLE = 45
_BRANCH = 12
_SIBLINGS = 8
_MEMBERS = 10
_LINES = 70


def excerpt(value: object, paths: Sequence[FieldPath]) -> list[str]:
    """The lines that show a value. A small value gets none, since the details already show all of it."""
    value = plain(value)
    value = value["items"] if is_list(value) else value
    if isinstance(value, list) and value and all(is_object(plain(item)) for item in value[:_MEMBERS]):
        return _members(value, paths)
    if not isinstance(value, Mapping | list) or not (is_object(value) or _size(value) > _SIBLINGS):
        return []
    return _yaml(value, paths)


def summary(obj: Obj) -> str:
    """An object on one line: its name and its state."""
    conditions = dig(obj, "status", "conditions")
    states = [dig(obj, "status", "phase"), "being deleted" if dig(obj, "metadata", "deletionTimestamp") else None]
    if isinstance(conditions, list):
        states += [f"{dig(condition, 'type')}={dig(condition, 'status')}" for condition in conditions]
    if obj.get("kind") == "Event":
        states += [obj.get("type"), obj.get("reason"), obj.get("message") or obj.get("note")]
    state = ", ".join(str(state) for state in states if state)
    return cut(redact(f"{title_of(obj)}  {state}".strip()), 160)


def _members(items: list[Any], paths: Sequence[FieldPath]) -> list[str]:
    lines = [f"{count(len(items), 'object')}:"]
    if limit(_MEMBERS) > _MEMBERS:
        return lines + _yaml(items, paths)
    lines += [f"  {summary(plain(item))}" for item in items[:_MEMBERS]]
    if len(items) > _MEMBERS:
        lines.append(f"  ... {len(items) - _MEMBERS} more (-vv shows all)")
    failing = next((path[0] for path in paths if len(path) > 1 and isinstance(path[0], int)), None)
    if failing is not None and failing < len(items):
        lines += ["", *_yaml(items[failing], [path[1:] for path in paths if path[:1] == (failing,)])]
    return lines


def _yaml(value: Any, paths: Sequence[FieldPath]) -> list[str]:
    whole = _printable(value)
    shown = whole if _size(whole) <= limit(_WHOLE) else _pruned(whole, [path for path in paths if path])
    lines = [cut(line, 160) for line in to_yaml(redact(shown)).splitlines()]
    is_cut = shown != whole or len(lines) > limit(_LINES)
    return lines[: limit(_LINES)] + ["# cut; -vv shows all"] * is_cut


def _printable(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, Mapping):
        return {str(key): _printable(item) for key, item in value.items() if key != "managedFields"}
    if isinstance(value, list | tuple):
        return [_printable(item) for item in value]
    return value if value is None or type(value) in (str, int, float, bool) else show(value)


def _size(value: object) -> int:
    return sum(1 for _ in islice(_nodes(value), _WHOLE + 1))


def _nodes(value: object) -> Iterator[object]:
    for child in value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ():
        yield child
        yield from _nodes(child)


def _pruned(value: Any, paths: Sequence[FieldPath]) -> Any:
    """Keep the branches that `paths` lead into, and abridge the others."""
    if not isinstance(value, dict | list) or _size(value) <= _BRANCH:
        return value
    kept: dict[Any, Any] = {}
    for position, (key, child) in enumerate(value.items() if isinstance(value, dict) else enumerate(value)):
        below = [path[1:] for path in paths if path and _leads_to(path[0], key, child, len(value))]
        if below or key in ("metadata", "status"):
            kept[key] = _pruned(child, below)
        elif position < (_SIBLINGS if isinstance(value, dict) else 2):
            kept[key] = _abridged(child)
    left_out = len(value) - len(kept)
    if isinstance(value, dict):
        return kept | ({"...": f"{left_out} more"} if left_out else {})
    return [*kept.values(), *[f"... {left_out} more"] * bool(left_out)]


def _abridged(value: Any) -> Any:
    if isinstance(value, str):
        return cut(redact(value).replace("\n", " "), 60)
    return value if _size(value) <= _SIBLINGS else "..."


def _leads_to(step: Step, key: object, child: object, size: int) -> bool:
    if isinstance(step, Select):
        return is_selected(child, step)
    return key == (step % size if isinstance(step, int) and isinstance(key, int) else str(step))
