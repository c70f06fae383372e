"""What clean runs have in common, and how another run differs from that."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from operator import attrgetter
from typing import Any, NamedTuple

from kubeproof._formats.objects import Obj, dig, holding_finalizers
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.fields import GENERATED, TIME, Fields, Path, flatten, replacing, shown, spell
from kubeproof.conformance._checks.keys import GroupKind, Key
from kubeproof.conformance._checks.outcomes import Difference, Disagreement
from kubeproof.conformance._checks.side_effects import SideEffects, UsualSideEffects

_VARIES = object()
# A field tells the outcome if its name has one of these words or ends in one of these nouns, or if it has such a value.
_OUTCOME_WORDS = {"ready", "healthy", "succeeded", "failed", "failure", "error", "errors", "replicas"}
_OUTCOME_NOUNS = {"status", "state", "phase", "result", "outcome", "health"}
_OUTCOME_VALUES = ("", "True", "False", "true", "false", "Ready", "NotReady", "Pending", "Failed", "Error")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_SHORTEST_TOKEN = 8
_CLOCK_TIME = re.compile(r"\d:\d\d")


@dataclass(frozen=True)
class State:
    """An instance's objects at one moment, the subject first. A status that the controller never wrote is left out."""

    objects: dict[Key, Obj]
    children: frozenset[Key]
    placeholders: dict[str, str]
    side_effects: SideEffects = field(default_factory=SideEffects)

    @property
    def shape(self) -> Counter[GroupKind]:
        return Counter(key.kind for key in self.children)


@dataclass(eq=False)
class _View:
    """An object in which placeholders stand for all that is unique to its instance."""

    key: Key
    is_child: bool
    fields: Fields
    optional: set[Path] = field(default_factory=set)
    """Fields at and below these may be there or not."""
    alternatives: dict[Path, list[Any]] = field(default_factory=dict)
    """Values that a field took after one more reconcile."""

    @property
    def label(self) -> str:
        return f"{self.key.kind} {self.fields.get(('metadata', 'name'), '')}"


class Mismatch(NamedTuple):
    """A difference in one field. With an empty path, a whole object is extra, or it is missing and has no `value`."""

    key: Key
    path: Path
    usual: Any
    value: Any
    difference: Difference


class _Unshared(NamedTuple):
    """Of a field that only one of two objects has."""

    scope: Path
    """What may be absent as a whole."""
    keys_vary: bool
    """Whether the other object has another key in its place."""


class Baseline:
    def __init__(
        self,
        states: list[State],
        exemptions: Exemptions,
        *,
        reconciled_again: Sequence[State] = (),
        known: "Baseline | None" = None,
        reference: str = "a clean run",
    ) -> None:
        """Raises Disagreement unless the states have the same outcome. Those `reconciled_again` may have moved on.

        What varies in the `known` baseline may vary here too. `reference` is what a finding calls one of the states.
        """
        first, *others = states
        self._exemptions, self._reference = exemptions, reference
        self.shape = first.shape
        self._stable_names: set[tuple[GroupKind, str]] = set.intersection(*map(_child_names, states))
        self._kinds_with_generated_names = {kind for kind, _ in _child_names(first) - self._stable_names}
        if known and not others:
            unknown = self._stable_names - known._stable_names
            self._stable_names -= {it for it in unknown if it[0] in known._kinds_with_generated_names}
        self._views = self._views_of(first)
        self._copies = _copies(self._views)
        self.side_effects: UsualSideEffects = UsualSideEffects(
            list(map(self.side_effects_of, states)), reference=reference, known=known.side_effects if known else None
        )
        if known:
            self._inherit(known._views)
        for state in others:
            if difference := shape_difference(first, state):
                raise Disagreement(difference)
            self._widen(self._views_of(state))
        for state in reconciled_again:
            if state.shape == self.shape:
                self._widen(self._views_of(state), is_reconciled_again=True)

    def varying_fields(self) -> list[str]:
        return sorted(
            {
                f"{view.key.kind}:{spell(path)}"
                for view in self._views
                for path in (*view.optional, *(path for path, value in view.fields.items() if value is _VARIES))
            }
        )

    def compare(self, state: State) -> list[Difference]:
        return [
            *(it.difference for it in self.mismatches(state)),
            *self._diverged_copies(_pair(self._views, self._views_of(state)) if self._copies else {}),
            *self.side_effects.compare(self.side_effects_of(state)),
        ]

    def mismatches(self, state: State) -> Iterator[Mismatch]:
        views, reference = self._views_of(state), self._reference
        pairs = _pair(self._views, views)
        for view in self._views:
            if view not in pairs:
                text = f"{view.label} is missing; {reference} has it."
                yield Mismatch(view.key, (), view.label, None, Difference(f"{view.key.kind.qualified} missing", text))
        for view in views:
            if view not in pairs.values():
                text = f"{view.key} exists; {reference} has no such object."
                yield Mismatch(view.key, (), None, view.label, Difference(f"{view.key.kind.qualified} extra", text))
        for wanted, found in pairs.items():
            yield from _field_mismatches(wanted, found, reference)

    def differs_in_detail_only(self, state: State) -> bool:
        """Whether it has the same objects and fields, and no field that reports success or failure differs."""
        pairs = _pair(self._views, self._views_of(state))
        return state.shape == self.shape and not any(
            usual not in ((value := found.fields.get(path)), _VARIES)
            and (value is None or path[-1] == "reason" or _tells_outcome(path, usual, value, {}))
            for wanted, found in pairs.items()
            for path, usual in wanted.fields.items()
        )

    def side_effects_of(self, state: State) -> SideEffects:
        """Pods and claims are named after their workload, whose name may be another in each run."""
        names = map(replacing(state.placeholders), self._generated_names(state))
        return state.side_effects.rewritten(replacing(dict.fromkeys(names, GENERATED)))

    def _generated_names(self, state: State) -> list[str]:
        own = replacing(state.placeholders)
        return [it.name for it in state.children if (it.kind, own(it.name)) not in self._stable_names and it.name[4:]]

    def _views_of(self, state: State) -> list[_View]:
        words = {state.objects[key]["metadata"]["uid"]: f"<uid of {key.kind}>" for key in state.objects}
        rewrite = replacing(words | dict.fromkeys(self._generated_names(state), GENERATED) | state.placeholders)
        return [
            _View(key, key in state.children, flatten(obj, self._exemptions, rewrite))
            for key, obj in state.objects.items()
        ]

    def _inherit(self, known: list[_View]) -> None:
        """A child that the known runs lack, such as a further replica, varies as the others of its kind do."""
        for view, other in product(self._views, known):
            if (view.key.kind, view.is_child) == (other.key.kind, other.is_child) and (
                view.label == other.label or all(view.label != it.label for it in known)
            ):
                view.optional |= other.optional
                view.alternatives |= {path: list(values) for path, values in other.alternatives.items()}
                for path in list(view.fields):
                    if other.fields.get(path) is _VARIES:
                        view.fields[path] = _VARIES
                    elif path not in other.fields and any(path[: len(it)] == it for it in other.optional):
                        del view.fields[path]

    def _widen(self, views: list[_View], *, is_reconciled_again: bool = False) -> None:
        """Allow what differs in another run. A field that tells the outcome is never left free."""
        pairs = _pair(self._views, views)
        self._copies = [places for places in self._copies if len(_values(places, pairs)) == 1]
        for wanted, found in pairs.items():
            unshared = _unshared_fields(wanted.fields, found.fields)
            for path in sorted(wanted.fields.keys() | found.fields.keys()):
                usual, value = wanted.fields.get(path), found.fields.get(path)
                if _allows(wanted, path, value):
                    continue
                if not _tells_outcome(path, usual, value, unshared):
                    if path in unshared:
                        wanted.fields.pop(path, None)
                        wanted.optional.add(unshared[path].scope)
                    else:
                        wanted.fields[path] = _VARIES
                elif is_reconciled_again:
                    wanted.alternatives.setdefault(path, []).append(value)
                else:
                    one, other = ("set" if it is _VARIES else shown(found.key.kind, path, it) for it in (usual, value))
                    raise Disagreement(
                        f"{spell(path)} of {found.key.kind} is {one} in one and {other} in the other. "
                        "If that field may differ, declare it with --ignore."
                    )

    def _diverged_copies(self, pairs: dict[_View, _View]) -> Iterator[Difference]:
        """A random value, such as a password, is free to differ, but its copies must still agree."""
        for places in self._copies:
            if (
                all(view.fields.get(path) is _VARIES for view, path in places)
                and len(_values(places, pairs) - {None}) > 1
            ):
                named = " and ".join(f"{spell(path)} of {view.key.kind}" for view, path in places)
                yield Difference(named, f"{named} differ from each other; in a clean run they are the same.")


def shape_difference(one: State, other: State) -> str | None:
    if one.shape == other.shape:
        return None
    return (
        f"one with {counted(one.shape)} and one with {counted(other.shape)}. "
        "If a child is shared on purpose, declare it with --shared."
    )


def outcome_difference(one: State, other: State, exemptions: Exemptions) -> str | None:
    """A field in which two runs differ in outcome. Kinds of which they have different numbers are left aside."""
    uneven = (one.shape - other.shape) | (other.shape - one.shape)

    def comparable(state: State) -> State:
        children = frozenset(key for key in state.children if key.kind not in uneven)
        objects = {key: obj for key, obj in state.objects.items() if key in children or key not in state.children}
        return State(objects, children, state.placeholders)

    try:
        Baseline([comparable(one), comparable(other)], exemptions)
    except Disagreement as disagreement:
        return disagreement.difference
    return None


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
                was, now_is = shown(key.kind, path, old.get(path)), shown(key.kind, path, new.get(path))
                change = f"has changed to {now_is}" if was == now_is else f"was {was}, and is now {now_is}"
                yield Difference(
                    f"{key.kind.qualified} {spell(path[:2])}", f"{key}: {spell(path)} {change}.", final=True
                )
    for key in after.objects.keys() - before.objects.keys():
        yield Difference(f"{key.kind.qualified} extra", f"{key} is new.", final=True)
    for key, uid in before.side_effects.uids.items() if not before.side_effects.rolling_out else ():
        if after.side_effects.uids.get(key) != uid:
            yield Difference(f"{key.kind.qualified} deleted", f"{key} was deleted.", final=True)


def _child_names(state: State) -> set[tuple[GroupKind, str]]:
    own = replacing(state.placeholders)
    return {(key.kind, own(key.name)) for key in state.children}


def _pair(wanted: list[_View], found: list[_View]) -> dict[_View, _View]:
    """Pair objects of a kind: those of the same name first, then the most alike."""

    def likeness(pair: tuple[_View, _View]) -> int:
        one, other = pair
        return sum(other.fields.get(path) == value for path, value in one.fields.items())

    pairs: dict[_View, _View] = {}
    paired: set[_View] = set()
    for sameness in (attrgetter("key.kind", "is_child", "label"), attrgetter("key.kind", "is_child")):
        unpaired: defaultdict[object, list[_View]] = defaultdict(list)
        for view in found:
            unpaired[sameness(view)] += [view] * (view not in paired)
        candidates = [(one, other) for one in wanted if one not in pairs for other in unpaired[sameness(one)]]
        for one, other in sorted(candidates, key=likeness, reverse=True):
            if one not in pairs and other not in paired:
                pairs[one] = other
                paired.add(other)
    return pairs


def _allows(view: _View, path: Path, value: Any) -> bool:
    usual = view.fields.get(path)
    if value == usual or value in view.alternatives.get(path, ()):
        return True
    if usual is _VARIES:
        return value is not None
    return usual is None and any(path[: len(scope)] == scope for scope in view.optional)


def _field_mismatches(wanted: _View, found: _View, reference: str) -> Iterator[Mismatch]:
    for path in sorted(wanted.fields.keys() | found.fields.keys()):
        usual, value = wanted.fields.get(path), found.fields.get(path)
        if not _allows(wanted, path, value):
            clean = "set" if usual is _VARIES else shown(found.key.kind, path, usual)
            here = shown(found.key.kind, path, value)
            text = (
                f"{found.key}: {spell(path)} is {here}; in {reference} it is {'another' if clean == here else clean}."
            )
            yield Mismatch(found.key, path, usual, value, Difference(f"{found.key.kind.qualified} {spell(path)}", text))


def _unshared_fields(one: Fields, other: Fields) -> dict[Path, _Unshared]:
    """The fields that only one of two objects has."""
    branches = _branches(one) & _branches(other)
    parents = {
        path: max((path[:end] for end in range(len(path)) if path[:end] in branches), key=len, default=())
        for path in one.keys() ^ other.keys()
    }
    sides = {(parent, path in one) for path, parent in parents.items()}
    unshared = {}
    for path, parent in parents.items():
        step = path[len(parent)]
        # A status and its conditions have fixed keys, so there an exchange of keys is a real difference.
        has_fixed_keys = parent in ((), ("status",)) or step.startswith("[type=")
        keys_vary = (parent, path not in one) in sides and not has_fixed_keys
        is_position = re.fullmatch(r"\[\d+\]", step)
        unshared[path] = _Unshared(parent if keys_vary or is_position else (*parent, step), keys_vary)
    return unshared


def tells_outcome(mismatch: Mismatch) -> bool:
    return _tells_outcome(mismatch.path, mismatch.usual, mismatch.value, {})


def _tells_outcome(path: Path, one: Any, other: Any, unshared: dict[Path, _Unshared]) -> bool:
    """Whether two values of a field mean that one run succeeded where the other did not."""
    if path in unshared and unshared[path].keys_vary:
        return False
    if path in unshared and len(unshared[path].scope) == 1:
        return True  # such as the whole status
    values = [it for it in (one, other) if it not in (None, _VARIES, TIME)]
    words = [word.lower() for word in _WORD.findall(path[-1])]
    has_outcome_name = bool(_OUTCOME_WORDS.intersection(words) or _OUTCOME_NOUNS.intersection(words[-1:]))
    return any(has_outcome_name or isinstance(it, bool) or it in _OUTCOME_VALUES for it in values)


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


def counted(shape: Counter[GroupKind]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in sorted(shape.items())) or "no child"
