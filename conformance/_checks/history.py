"""Comparing an object that has a past with one that has none, without counting history that is kept on purpose."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.quantity import parse_quantity
from kubeproof.conformance._checks.baseline import Baseline, Mismatch, State, tells_outcome
from kubeproof.conformance._checks.fields import GENERATED, TIME, Path
from kubeproof.conformance._checks.keys import CLAIM, POD, GroupKind
from kubeproof.conformance._checks.outcomes import Difference
from kubeproof.conformance._checks.side_effects import Fact

_VOLUMES = ("PersistentVolumeClaim", "PersistentVolume")
_RECORDS = re.compile(r"revision|history|snapshot|backup|(^|-)rev-?\d", re.IGNORECASE)
_FIELDS_ABOUT_THE_PAST = re.compile(r"revision|history|previous|initial|original|created|oldest", re.IGNORECASE)
_KEEP = re.compile(r"resource-policy|retain|keep|prune", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")
_GENERATION = re.compile(r"generation\W+\d+", re.IGNORECASE)
_STORAGE: Path = ("spec", "resources", "requests", "storage")


def departures(after: State, wanted: Baseline, before: State) -> list[Difference]:
    """How an instance that was once as in `before` differs from what is `wanted`.

    A field in which `before` differs too depends on what has changed, and so must have followed. A field in which only
    `after` differs tells of the change itself, as a counter does, and is wrong only if something was lost or broken.
    """
    mismatches = list(wanted.mismatches(after))
    earlier = {(it.difference.topic, repr(it.value)) for it in wanted.mismatches(before)}
    dependent = {topic for topic, _ in earlier}
    records = {it.key.kind for it in mismatches if it.value is not None and _is_record(it, after, before)}

    def is_wrong(it: Mismatch) -> bool:
        if not it.path and it.value is None:
            return True
        if it.key.kind in records or "volumeClaimTemplates" in it.path or it.path[-1:] == ("observedGeneration",):
            return False
        if it.key.kind.name in _VOLUMES:
            return it.path == _STORAGE and _is_less(it.value, it.usual)
        if not it.path:
            return not _is_kept(after.objects[it.key])
        if it.path[0] == "status":
            return _is_wrong_in_status(it, is_stale=(it.difference.topic, repr(it.value)) in earlier)
        if it.difference.topic in dependent:
            is_about_the_past = _FIELDS_ABOUT_THE_PAST.search(it.path[-1]) or _differs_in_generation_only(it)
            return not (it.path[0] == "metadata" and is_about_the_past)
        return it.value is None or not ("annotations" in it.path or _is_bookkeeping(it))

    return [*(it.difference for it in mismatches if is_wrong(it)), *_side_effects(after, wanted, before, records)]


def _side_effects(after: State, wanted: Baseline, before: State, records: set[GroupKind]) -> Iterator[Difference]:
    usual, effects = wanted.side_effects, wanted.side_effects_of(after)
    if rollouts := list(usual.unfinished_rollouts(effects)):
        yield from rollouts
        return
    for fact in usual.missing(effects):
        if fact.kind == CLAIM:
            is_wrong = fact.is_existence or any(_is_smaller_claim(it, fact) for it in effects.pods_and_claims)
        else:
            is_wrong = not any(_is_counted_on(it, fact) for it in effects.pods_and_claims | effects.modifications)
        if is_wrong and not (fact.kind == POD and records):
            yield usual.describe_missing(fact)
    for fact in sorted(usual.unusual(effects.modifications & before.side_effects.modifications)):
        if effects.is_alone or fact.is_about_instance:
            yield Difference(f"{fact.topic} stays", f"As before the change, {fact}.")


def _is_wrong_in_status(mismatch: Mismatch, *, is_stale: bool) -> bool:
    """A condition that only an edit brings, and the reason of any condition, may differ."""
    path = mismatch.path
    if any(map(_FIELDS_ABOUT_THE_PAST.search, path)):
        return False
    if any(step.startswith("[type=") for step in path):
        return path[-1] == "status" and mismatch.usual is not None and (is_stale or mismatch.value is not None)
    is_in_list = any(step.startswith("[") for step in path)
    if is_in_list and mismatch.usual is None and not is_stale:
        return False
    return is_stale or (tells_outcome(mismatch) and not _is_bookkeeping(mismatch, counters=False))


def _is_record(mismatch: Mismatch, after: State, before: State) -> bool:
    """Whether the object is one of a series that records each version, or a task that was run for one."""
    key = mismatch.key
    if key not in after.children:
        return False
    metadata = after.objects[key]["metadata"]
    is_new_and_extra = not mismatch.path and key not in before.objects
    if key.kind.name == "Job" and (is_new_and_extra or mismatch.path == ("metadata", "name")):
        return True
    stem = _NUMBER.sub("", key.name)
    is_next = any(it.kind == key.kind and _NUMBER.sub("", it.name) == stem for it in before.children - {key})
    is_longer = after.shape[key.kind] > before.shape[key.kind]
    words = [key.kind.name, key.name, *dig(metadata, "labels", default={})]
    return not mismatch.path and (any(map(_RECORDS.search, words)) or (is_new_and_extra and is_next and is_longer))


def _is_kept(obj: Obj) -> bool:
    """An immutable object may still be in use by the Pods of an older template."""
    marks = {**dig(obj, "metadata", "labels", default={}), **dig(obj, "metadata", "annotations", default={})}
    return bool(obj.get("immutable") or any(map(_KEEP.search, marks)))


def _is_bookkeeping(mismatch: Mismatch, *, counters: bool = True) -> bool:
    """A time, a generated name, or a counter that has gone up."""
    value = str(mismatch.value)
    return TIME in value or GENERATED in value or (counters and _has_grown(str(mismatch.usual), value))


def _differs_in_generation_only(mismatch: Mismatch) -> bool:
    """An annotation may record the whole object as it was last handled."""
    return _GENERATION.sub("", str(mismatch.value)) == _GENERATION.sub("", str(mismatch.usual))


def _is_counted_on(fact: Fact, usual: Fact) -> bool:
    names_counter = re.search("revision|generation", "".join(fact.path), re.IGNORECASE)
    return fact[:3] == usual[:3] and bool(names_counter) and _has_grown(usual.value, fact.value)


def _has_grown(old: str, new: str) -> bool:
    old_numbers, new_numbers = ([int(number) for number in _NUMBER.findall(text)] for text in (old, new))
    return _NUMBER.sub("0", old) == _NUMBER.sub("0", new) and new_numbers > old_numbers


def _is_smaller_claim(fact: Fact, usual: Fact) -> bool:
    return fact[:3] == usual[:3] and fact.path == _STORAGE and _is_less(json.loads(fact.value), json.loads(usual.value))


def _is_less(quantity: object, other: object) -> bool:
    with suppress(ValueError, TypeError):
        return parse_quantity(quantity) < parse_quantity(other)
    return False
