"""What the user leaves out of the comparisons: `--shared` children and `--ignore` fields."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.paths import FieldPath, Select, parse_path
from kubeproof.conformance._checks.edit import Location
from kubeproof.conformance._checks.keys import GroupKind, Key

# A kind without a group stands for that kind in every group.
_KIND = r"[A-Z][A-Za-z0-9]*(?:\.[a-z0-9.-]+)?"
_KEY_IN_BRACKETS = re.compile(r"""\[(?:["']([^"']*)["']|(?!\*\]|-?\d+\])([^\]=]+))\]""")


class Exemptions:
    def __init__(self, *, shared: Sequence[str] = (), ignore: Sequence[str] = ()) -> None:
        """Raises ValueError for an entry that cannot be used."""
        self._shared, self._ignored = list(map(_SharedChild, shared)), list(map(_IgnoredField, ignore))

    def is_shared(self, key: Key) -> bool:
        return any([entry.matches(key) for entry in self._shared])  # noqa: C419, so that each entry sees the key

    def ignored_locations(self, obj: Obj) -> set[Location]:
        """Where the object has the fields that are named in the syntax of `have_field`."""
        return {location for entry in self._ignored for location in entry.locations_in(obj)}

    def is_ignored(self, kind: GroupKind, path: str) -> bool:
        """Whether a field is named as a finding would spell it, or by a wildcard."""
        return any([entry.matches(kind, path) for entry in self._ignored])  # noqa: C419

    def unmatched(self) -> list[str]:
        """A sentence for each entry that has matched nothing so far."""
        return [
            *(f"--shared={it.text} matched no child." for it in self._shared if not it.has_matched),
            *(f"--ignore={it.text} matched no field." for it in self._ignored if not it.has_matched),
        ]


class _SharedChild:
    def __init__(self, text: str) -> None:
        if not (parts := re.fullmatch(rf"({_KIND})(?:/([^/\s]+))?", text)):
            raise ValueError(f"{text!r} names no shared child: write Kind or Kind/name, such as ConfigMap/registry")
        self.text, self.has_matched = text, False
        self._kind, self._name = parts[1], parts[2] or "*"

    def matches(self, key: Key) -> bool:
        matches = self._kind in (key.kind.name, key.kind.qualified) and fnmatchcase(key.name, self._name)
        self.has_matched |= matches
        return matches


class _IgnoredField:
    """It covers the fields below it too."""

    def __init__(self, text: str) -> None:
        if not (parts := re.fullmatch(rf"(?:({_KIND}):)?(\.?[a-z*][^\s:\[]*(?:\[.*)?|\[.+)", text)):
            raise ValueError(f"{text!r} names no field: write path or Kind:path, such as Widget:status.attempts")
        self.text, self.has_matched = text, False
        self._kind, path = parts[1], parts[2]
        if not path.strip("*.[]"):
            raise ValueError(f"{text!r} would ignore every field, and leave nothing to check; name the ones that vary")
        dotted = _KEY_IN_BRACKETS.sub(lambda key: f".{key[1] or key[2]}", path).removeprefix(".")
        self._pattern = re.compile(re.escape(dotted).replace(r"\*", ".*") + r"($|[.\[])")
        self._steps: FieldPath = ()
        with suppress(ValueError):  # it has a wildcard
            self._steps = parse_path(path)

    def matches(self, kind: GroupKind, path: str) -> bool:
        matches = self._applies_to(kind) and bool(self._pattern.match(path))
        self.has_matched |= matches
        return matches

    def locations_in(self, obj: Obj) -> list[Location]:
        found = list(_locations(obj, self._steps)) if self._steps and self._applies_to(GroupKind.of(obj)) else []
        self.has_matched |= bool(found)
        return found

    def _applies_to(self, kind: GroupKind) -> bool:
        return self._kind in (None, kind.name, kind.qualified)


def _locations(value: Any, steps: FieldPath) -> Iterator[Location]:
    if not steps:
        yield ()
        return
    keys: list[Any] = []
    match steps[0], value:
        case Select(key, wanted), list():
            spellings = (dig(item, key) for item in value)
            keys = [
                n for n, it in enumerate(spellings) if (str(it).lower() if isinstance(it, bool) else str(it)) == wanted
            ]
        case int(index), list() if -len(value) <= index < len(value):
            keys = [index % len(value)]
        case str(key) | int(key), dict() if str(key) in value:
            keys = [str(key)]
    for each in keys:
        yield from ((each, *rest) for rest in _locations(value[each], steps[1:]))
