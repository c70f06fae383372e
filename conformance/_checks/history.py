"""Comparing an object that has a past with one that has none, without counting history that is kept on purpose."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.quantity import parse_quantity
from kubeproof.conformance._checks.baseline import Baseline, Mismatch, State, tells_outcome
from kubeproof.conformance._checks.fields import GENERATED, TIME, Path
from kubeproof.conformance._checks.keys import CLAIM, POD, Key
from kubeproof.conformance._checks.outcomes import Difference
from kubeproof.conformance._checks.side_effects import Fact

_VOLUMES = ("PersistentVolumeClaim", "PersistentVolume")
_RECORD_KINDS = re.compile(r"(?<!Scheduled)(Revision|History|Snapshot|Backup)$")
_RECORDS = re.compile(r"\b(revisions?|history|rev ?\d+|(snapshot|backup) (v?\d+|[0-9a-f]{6,}))\b")
_COPIES = re.compile(r"\b(snapshot|backup)\b")
_FIELDS_ABOUT_THE_PAST = re.compile(r"revision|history|previous|initial|original|created|oldest", re.IGNORECASE)
_COUNTERS = re.compile(r"version|revision|generation", re.IGNORECASE)
_KEEP = re.compile(r"\b(resource policy|retain(ed)?|keep|prune)\b")
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
# kopf leaves the record of a handler's attempts behind if the edit that it failed on is undone.
_KOPF_PROGRESS = re.compile(r'\{"started":.*"retries":')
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
    records = {it.key for it in mismatches if it.value is not None and _is_record(it, after, before)}
    series = {key for key in after.children if any(_is_in_series(key, it, after, before) for it in records)}

    def is_wrong(it: Mismatch) -> bool:
        if not it.path and it.value is None:
            return True
        if it.key in series or "volumeClaimTemplates" in it.path or it.path[-1:] == ("observedGeneration",):
            return False
        if it.key.kind.name in _VOLUMES:
            return it.path == _STORAGE and _is_less(it.value, it.usual)
        if not it.path:
            return not _is_kept(after.objects[it.key])
        is_stale = (it.difference.topic, repr(it.value)) in earlier
        if it.path[0] == "status":
            return _is_wrong_in_status(it, is_stale=is_stale)
        if not is_stale and _COUNTERS.search(it.path[-1]) and _has_grown(str(it.usual), str(it.value)):
            return False
        if it.difference.topic in dependent:
            is_about_the_past = _FIELDS_ABOUT_THE_PAST.search(it.path[-1]) or _differs_in_generation_only(it)
            return not (it.path[0] == "metadata" and (is_about_the_past or _KOPF_PROGRESS.match(str(it.value))))
        return it.value is None or not ("annotations" in it.path or _is_bookkeeping(it))

    return [*(it.difference for it in mismatches if is_wrong(it)), *_side_effects(after, wanted, before, records)]


def duplicates(after: State, before: State, usual: Baseline) -> list[Difference]:
    """The kinds of which an instance has more children than it had, and more than in a clean run."""
    most = before.shape | usual.shape
    return [
        Difference(f"{kind.qualified} extra", f"It has {after.shape[kind]} {kind}, where {most[kind]} should be.")
        for kind in sorted(after.shape - most)
    ]


def _side_effects(after: State, wanted: Baseline, before: State, records: set[Key]) -> Iterator[Difference]:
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
    is_new_and_extra = not mismatch.path and key not in before.objects
    if key.kind.name == "Job" and (is_new_and_extra or mismatch.path == ("metadata", "name")):
        return True
    series = {it for it in after.children | before.children if it.kind == key.kind and _stem(it) == _stem(key)}
    is_continued = series & before.children and series - before.children
    is_longer = after.shape[key.kind] > before.shape[key.kind]
    return not mismatch.path and bool(_is_called_a_record(key, after, before) or (is_continued and is_longer))


def _is_in_series(key: Key, record: Key, after: State, before: State) -> bool:
    return key.kind == record.kind and (
        key.kind.name == "Job" or _stem(key) == _stem(record) or _is_called_a_record(key, after, before)
    )


def _is_called_a_record(key: Key, after: State, before: State) -> bool:
    """The instance's own name does not count. A backup with no number is one only if the change gave it its data."""
    obj, subject = after.objects[key], next(iter(after.objects))
    name = _words(key.name)
    if subject not in after.children:
        name = re.sub(rf"\b{_words(subject.name)}\b", "", name, count=1)
    labels = [_words(it.rpartition("/")[2]) for it in dig(obj, "metadata", "labels", default={})]
    has_new_data = obj.get("data") != before.objects.get(key, {}).get("data")
    return bool(
        _RECORD_KINDS.search(key.kind.name)
        or any(map(_RECORDS.search, [name, *labels]))
        or (_COPIES.search(name) and (has_new_data or dig(obj, "metadata", "generateName")))
    )


def _stem(key: Key) -> str:
    return _NUMBER.sub("", key.name)


def _words(name: str) -> str:
    return _BETWEEN_WORDS.sub(" ", name).lower()


def _is_kept(obj: Obj) -> bool:
    """An immutable object may still be in use by the Pods of an older template."""
    marks = {**dig(obj, "metadata", "labels", default={}), **dig(obj, "metadata", "annotations", default={})}
    return bool(obj.get("immutable") or any(_KEEP.search(_words(it)) for it in marks))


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
