"""What clean runs have in common, and how another run differs from that."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from kubeproof._formats.objects import Obj, dig, holding_finalizers
from kubeproof._formats.redaction import is_credential_name, redact_text
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.fields import GENERATED, Fields, Path, flatten, replacing, spell
from kubeproof.conformance._checks.keys import SECRET, GroupKind, Key
from kubeproof.conformance._checks.outcomes import Difference, Unjudged

_VARIES = object()
_OUTCOME_FIELDS = ("status", "state", "phase", "reason")
_LONGEST_VALUE = 100
_SHORTEST_TOKEN = 8
_CLOCK_TIME = re.compile(r"\d:\d\d")


@dataclass(frozen=True)
class State:
    """An instance's objects at one moment. A status that the controller never wrote is left out."""

    objects: dict[Key, Obj]
    children: frozenset[Key]
    placeholders: dict[str, str]

    @property
    def shape(self) -> Counter[GroupKind]:
        return Counter(key.kind for key in self.children)


@dataclass(eq=False)
class _View:
    """An object in which placeholders stand for all that is unique to its instance."""

    key: Key
    is_child: bool
    fields: Fields
    varying_keys: set[Path] = field(default_factory=set)
    """Maps and lists whose keys vary."""

    @property
    def label(self) -> str:
        return f"{self.key.kind} {self.fields.get(('metadata', 'name'), '')}"


class Baseline:
    def __init__(self, states: list[State], exemptions: Exemptions) -> None:
        first, *others = states
        self._exemptions = exemptions
        self.shape = first.shape
        self._stable_names = set.intersection(*map(_child_names, states))
        self._views = self._views_of(first)
        self._copies = _copies(self._views)
        for state in others:
            if state.shape != self.shape:
                raise Unjudged(
                    f"two clean runs ended differently, with {_counted(self.shape)} and with {_counted(state.shape)}. "
                    "If a child is shared on purpose, declare it with --shared"
                )
            self._widen(self._views_of(state))

    def compare(self, state: State) -> list[Difference]:
        views = self._views_of(state)
        pairs = _pair(self._views, views)
        missing = [view for view in self._views if view not in pairs]
        extra = [view for view in views if view not in pairs.values()]
        return [
            *(
                Difference(f"{it.key.kind.qualified} missing", f"{it.label} is missing; a clean run has it.")
                for it in missing
            ),
            *(
                Difference(f"{it.key.kind.qualified} extra", f"{it.key} exists; a clean run has no such object.")
                for it in extra
            ),
            *(difference for wanted, found in pairs.items() for difference in _differences(wanted, found)),
            *self._diverged_copies(pairs),
        ]

    def differs_in_detail_only(self, state: State) -> bool:
        """Whether it has the same objects and fields, and no field that reports success or failure differs."""
        pairs = _pair(self._views, self._views_of(state))
        return state.shape == self.shape and not any(
            (found.fields.get(path) is None or isinstance(usual, bool) or path[-1] in _OUTCOME_FIELDS)
            and usual not in (found.fields.get(path), _VARIES)
            for wanted, found in pairs.items()
            for path, usual in wanted.fields.items()
        )

    def _views_of(self, state: State) -> list[_View]:
        own = replacing(state.placeholders)
        words = {state.objects[key]["metadata"]["uid"]: f"<uid of {key.kind}>" for key in state.objects}
        for key in state.children:
            if (key.kind, own(key.name)) not in self._stable_names and len(key.name) > 4:
                words[key.name] = GENERATED
        rewrite = replacing(words | state.placeholders)
        return [
            _View(key, key in state.children, flatten(obj, self._exemptions, rewrite))
            for key, obj in state.objects.items()
        ]

    def _widen(self, views: list[_View]) -> None:
        pairs = _pair(self._views, views)
        self._copies = [places for places in self._copies if len(_values(places, pairs)) == 1]
        for wanted, found in pairs.items():
            common = wanted.fields.keys() & found.fields.keys()
            branches = _branches(wanted.fields) & _branches(found.fields)
            for path in (wanted.fields.keys() | found.fields.keys()) - common:
                parent = max((path[:end] for end in range(len(path)) if path[:end] in branches), key=len)
                wanted.varying_keys.add(parent or path[:1])
            wanted.fields = {
                path: value if value == found.fields[path] else _VARIES
                for path, value in wanted.fields.items()
                if path in common
            }

    def _diverged_copies(self, pairs: dict[_View, _View]) -> Iterator[Difference]:
        """A random value, such as a password, is free to differ, but its copies must still agree."""
        for places in self._copies:
            if (
                all(view.fields.get(path) is _VARIES for view, path in places)
                and len(_values(places, pairs) - {None}) > 1
            ):
                named = " and ".join(f"{spell(path)} of {view.key.kind}" for view, path in places)
                yield Difference(named, f"{named} differ from each other; in a clean run they are the same.")


def is_nearly_gone(obj: Obj) -> bool:
    """Whether the object is deleted, and waits only for Kubernetes."""
    return bool(dig(obj, "metadata", "deletionTimestamp")) and not holding_finalizers(obj)


def changes_between(before: State, after: State, exemptions: Exemptions, *, times: bool) -> Iterator[Difference]:
    """How the very same objects have changed."""
    rewrite = str if times else replacing({})
    for key, obj in before.objects.items():
        now = after.objects.get(key)
        if now is None:
            yield Difference(f"{key.kind.qualified} gone", f"{key} is gone.", final=True)
        elif now["metadata"]["uid"] != obj["metadata"]["uid"]:
            yield Difference(f"{key.kind.qualified} recreated", f"{key} was deleted and created again.", final=True)
        else:
            old, new = flatten(obj, exemptions, rewrite), flatten(now, exemptions, rewrite)
            for path in sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path)):
                was, now_is = _shown(key, path, old.get(path)), _shown(key, path, new.get(path))
                change = f"has changed to {now_is}" if was == now_is else f"was {was}, and is now {now_is}"
                yield Difference(
                    f"{key.kind.qualified} {spell(path[:2])}", f"{key}: {spell(path)} {change}.", final=True
                )
    for key in after.objects.keys() - before.objects.keys():
        yield Difference(f"{key.kind.qualified} extra", f"{key} is new.", final=True)


def _child_names(state: State) -> set[tuple[GroupKind, str]]:
    own = replacing(state.placeholders)
    return {(key.kind, own(key.name)) for key in state.children}


def _pair(wanted: list[_View], found: list[_View]) -> dict[_View, _View]:
    """Pair objects of a kind: those of the same name first, then the most alike."""

    def likeness(pair: tuple[_View, _View]) -> tuple[bool, int]:
        one, other = pair
        return one.label == other.label, sum(other.fields.get(path) == value for path, value in one.fields.items())

    candidates = [(a, b) for a, b in product(wanted, found) if (a.key.kind, a.is_child) == (b.key.kind, b.is_child)]
    pairs: dict[_View, _View] = {}
    for one, other in sorted(candidates, key=likeness, reverse=True):
        if one not in pairs and other not in pairs.values():
            pairs[one] = other
    return pairs


def _differences(wanted: _View, found: _View) -> Iterator[Difference]:
    for path in sorted(wanted.fields.keys() | found.fields.keys()):
        usual, value = wanted.fields.get(path), found.fields.get(path)
        is_free = usual is _VARIES if value is not None else False
        is_optional = usual is None and any(path[: len(parent)] == parent for parent in wanted.varying_keys)
        if usual != value and not is_free and not is_optional:
            clean = "set" if usual is _VARIES else _shown(found.key, path, usual)
            shown = _shown(found.key, path, value)
            text = (
                f"{found.key}: {spell(path)} is {shown}; in a clean run it is {'another' if clean == shown else clean}."
            )
            yield Difference(f"{found.key.kind.qualified} {spell(path)}", text)


def _branches(fields: Fields) -> set[Path]:
    return {path[:end] for path in fields for end in range(len(path))}


def _copies(views: list[_View]) -> list[list[tuple[_View, Path]]]:
    """Groups of fields that hold the same text. Two times may be the same by chance."""
    by_value: defaultdict[str, list[tuple[_View, Path]]] = defaultdict(list)
    for view in views:
        for path, value in view.fields.items():
            if isinstance(value, str) and len(value) >= _SHORTEST_TOKEN and not _CLOCK_TIME.search(value):
                by_value[value].append((view, path))
    return [places for places in by_value.values() if len(places) > 1]


def _values(places: list[tuple[_View, Path]], pairs: dict[_View, _View]) -> set[str | None]:
    values = (pairs[view].fields.get(path) if view in pairs else None for view, path in places)
    return {None if value is None else str(value) for value in values}


def _shown(key: Key, path: Path, value: Any) -> str:
    if value is None:
        return "absent"
    is_hidden = key.kind == SECRET and path[:2] not in (("metadata", "labels"), ("metadata", "name"))
    if is_hidden or any(is_credential_name(step.rstrip("]")) for step in path):
        return "a value that is not shown"
    text = redact_text(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _counted(shape: Counter[GroupKind]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in sorted(shape.items())) or "no child"
