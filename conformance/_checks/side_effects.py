"""What follows from an instance besides its children: changes to other objects, and its workloads' Pods and claims."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kubeproof._formats.objects import Obj, dig
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.fields import Path, Rewrite, flatten, shown, spell
from kubeproof.conformance._checks.keys import CLAIM, POD, GroupKind, Key
from kubeproof.conformance._checks.outcomes import Difference

_NAME: Path = ("metadata", "name")
_POSITION = re.compile(r"\[\d+\]")


class Fact(NamedTuple):
    """One value in one object, with placeholders. List positions are left out, as others may add items too."""

    kind: GroupKind
    title: str
    path: Path
    value: str
    is_removed: bool = False

    @property
    def topic(self) -> str:
        return f"{self.kind.qualified} {spell(self.path)}"

    @property
    def is_existence(self) -> bool:
        return self.path == _NAME

    @property
    def is_about_instance(self) -> bool:
        """Whether it names its instance, and so cannot be the work of another."""
        return bool(re.search("<(name|namespace|uid)>", f"{self.title}{self.path}{self.value}"))

    def __str__(self) -> str:
        if self.is_existence:
            return f"{self.title} exists"
        value = shown(self.kind, self.path, json.loads(self.value))
        return f"{spell(self.path)} of {self.title} {'no longer has' if self.is_removed else 'has'} {value}"


@dataclass(frozen=True)
class SideEffects:
    modifications: frozenset[Fact] = frozenset()
    """How the objects that the controller changed, without having created them, differ from before."""
    pods_and_claims: frozenset[Fact] = frozenset()
    uids: dict[Key, str] = field(default_factory=dict)
    """Of those Pods and claims."""
    rolling_out: tuple[Key, ...] = ()
    """The workloads whose Pods are not all there, current and Ready."""
    is_alone: bool = True
    """Whether no other instance exists."""

    @property
    def lasting(self) -> frozenset[Fact]:
        """What would outlive a deletion, unless the controller saw to it."""
        claims = {fact for fact in self.pods_and_claims if fact.kind == CLAIM and fact.is_existence}
        return frozenset(claims | {it for it in self.modifications if self.is_alone or it.is_about_instance})

    def rewritten(self, rewrite: Rewrite) -> "SideEffects":
        facts = (it._replace(title=rewrite(it.title), value=rewrite(it.value)) for it in self.pods_and_claims)
        return replace(self, pods_and_claims=frozenset(facts))


class UsualSideEffects:
    """What several runs have in common. Pods and claims are compared only if each run's workloads rolled out."""

    def __init__(self, runs: Sequence[SideEffects], *, reference: str, known: "UsualSideEffects | None" = None) -> None:
        self._reference = reference
        self.rolls_out = not any(run.rolling_out for run in runs)
        facts = [run.modifications | (run.pods_and_claims if self.rolls_out else frozenset()) for run in runs]
        seen = frozenset.union(*facts)
        # Beside another instance, a change that does not name its instance may have been made already.
        common = {
            fact
            for fact in seen
            if all(fact in own for own, run in zip(facts, runs, strict=True) if run.is_alone or fact.is_about_instance)
        }
        self._varying: set[str] = {fact.topic for fact in seen - common}
        self._varying |= known._varying if known else set()
        self.facts = {fact for fact in common if not (known and fact.topic in self._varying)}
        self._most_claims = max(map(_count_claims, runs))

    def missing(self, effects: SideEffects) -> list[Fact]:
        absent = self.facts - effects.modifications - effects.pods_and_claims
        return sorted(it for it in absent if effects.is_alone or it.is_about_instance)

    def unusual(self, facts: Iterable[Fact]) -> list[Fact]:
        return [fact for fact in facts if fact not in self.facts and fact.topic not in self._varying]

    def compare(self, effects: SideEffects) -> Iterator[Difference]:
        if self.rolls_out and effects.rolling_out:
            yield from self.unfinished_rollouts(effects)
            return
        yield from map(self.describe_missing, self.missing(effects))
        if self.rolls_out and (count := _count_claims(effects)) > self._most_claims:
            text = f"Its StatefulSets have {count} {CLAIM}; {self._reference} has {self._most_claims}."
            yield Difference(f"{CLAIM} extra", text)

    def unfinished_rollouts(self, effects: SideEffects) -> Iterator[Difference]:
        for key in effects.rolling_out if self.rolls_out else ():
            text = f"The Pods of {key} are not all current and Ready; in {self._reference} they are."
            yield Difference(f"{POD} rollout", text)

    def describe_missing(self, fact: Fact) -> Difference:
        return Difference(fact.topic, f"In {self._reference} {fact}; here that is not so.")


def facts_of(obj: Obj, exemptions: Exemptions, rewrite: Rewrite) -> set[Fact]:
    key = Key.of(obj)
    title = rewrite(str(key))
    return {
        Fact(key.kind, title, tuple(_POSITION.sub("[*]", step) for step in path), json.dumps(item))
        for path, value in flatten(obj | {"status": None}, exemptions, rewrite).items()
        for item in (value if isinstance(value, list) else [value])
    }


def modifications(before: Obj, now: Obj | None, exemptions: Exemptions, rewrite: Rewrite) -> set[Fact]:
    if now is None or dig(now, "metadata", "uid") != dig(before, "metadata", "uid"):
        return set()
    old, new = facts_of(before, exemptions, rewrite), facts_of(now, exemptions, rewrite)
    changed = {fact.path for fact in new - old}
    return (new - old) | {fact._replace(is_removed=True) for fact in old - new if fact.path not in changed}


def still_there(facts: Iterable[Fact]) -> list[Difference]:
    return [Difference(f"{fact.topic} stays", f"After the deletion {fact}.") for fact in sorted(facts)]


def _count_claims(effects: SideEffects) -> int:
    return sum(key.kind == CLAIM for key in effects.uids)
