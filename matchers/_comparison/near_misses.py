"""Near misses. Inside a Kubernetes object, an answer that correcting a slip would change is undecided.

Otherwise `not_to(have_phase("failed"))` would pass on a Failed Pod. Outside such objects nothing here applies.
"""

import base64
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import accumulate
from typing import Any, NamedTuple

from kubeproof._formats.paths import FieldPath, Select, format_path, parse_path

from .._base.callers import warn_user
from .._base.lookup import Absent, Ambiguous, as_text, follow
from .._base.plain import is_object, plain
from .._base.result import Detail, MatcherMisuse, MatchResult, because
from .._base.schema import has_user_keys, holds_quantity, same_quantity
from .._base.show import contrast, show
from .context import context
from .spelling import Misspelling, misspelling

__tracebackhide__ = True

_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")
# How Kubernetes spells phases, reasons and other enumerated values.
_CONSTANT = re.compile(r"([A-Z][a-z]+)+")
_SECTIONS = ("metadata", "spec", "status")
# A name one letter away from these is not a field of its own.
_WELL_KNOWN_FIELDS = {*_SECTIONS, "annotations", "conditions", "containers", "deletionTimestamp", "finalizers"}
_WELL_KNOWN_FIELDS |= {"labels", "observedGeneration", "ownerReferences", "phase", "replicas"}


class NearKey(NamedTuple):
    """A field that an absent one may have been meant as: its `path` from the same parent, and its value."""

    path: FieldPath
    value: Any
    likelihood: Misspelling


def mismatch(wanted: object, found: object, path: FieldPath = ()) -> MatchResult:
    """The result for two values that are not equal."""
    here = context()
    if here.in_object and (slip := _slip_in_value(wanted, found, here.path + path)):
        return _undecided(lambda: f"{contrast(wanted, found)}. {slip} Write {show(found)}.")
    return because(False, lambda: contrast(wanted, found))


def near_miss(found: object, slip: str) -> MatchResult | bool:
    """The result for a value that would match but for a slip, for a matcher that does its own comparing."""
    return context().in_object and _undecided(lambda: f"found {show(found)}. {slip}")


def unless_misspelled(
    result: MatchResult,
    absent: Absent,
    judge_value: Callable[[Any], MatchResult],
    *,
    path: FieldPath = (),
    names_a_value: bool = False,
) -> MatchResult:
    """The `result` for an absent key, or an undecided one if a near key's value would give the other answer.

    `path` leads to the map that lacks the key. A possible misspelling counts only in a field of the schema that also
    has the very value that the test names. Otherwise it gets a warning, if it helps the assertion to pass.
    """
    here = context()
    if result.holds is None or not here.in_object:
        return result
    for near in near_keys(absent):
        try:
            if judge_value(near.value).holds is result.holds:
                continue
        except MatcherMisuse:
            continue
        text = f"is absent, but {format_path(near.path)} is there."
        is_confirmed = near.path[-1] in _WELL_KNOWN_FIELDS or (names_a_value and not result.holds)
        if near.likelihood is Misspelling.CERTAIN or (is_confirmed and not has_user_keys(here.path + path)):
            return _undecided(f"{text} Write that.".__str__)
        if result.holds is not here.negated:
            warn_user(f"{format_path((absent.step,))} {text} If that was meant, this assertion checks nothing.")
    return result


def near_keys(absent: Absent) -> Iterator[NearKey]:
    """Each field that may have been meant, with the value that the rest of the path then leads to."""
    for path, below, likelihood in _near_paths(absent):
        with suppress(MatcherMisuse, Ambiguous):
            if not isinstance(value := follow(absent.parent, path + below)[0], Absent):
                yield NearKey(path, value, likelihood)


def _undecided(reason: Callable[[], str]) -> MatchResult:
    return MatchResult(None, lambda: [Detail(reason(), is_near_miss=True)])


def _near_paths(absent: Absent) -> Iterator[tuple[FieldPath, FieldPath, Misspelling]]:
    parent, step, below = absent.parent, absent.step, absent.below
    if isinstance(step, Select) and isinstance(parent, Sequence):
        yield from (((near,), below, likelihood) for near, likelihood in _near_items(parent, step))
    if not isinstance(parent, Mapping):
        return
    # The dots of a key such as `example.com/tier` may have been taken for steps.
    for taken, written in enumerate(accumulate(map(as_text, (step, *below)), "{}.{}".format)):
        for key in parent:
            if isinstance(key, str) and key not in absent.also_wanted and (likelihood := misspelling(written, key)):
                yield (key,), below[taken:], likelihood
    # Or a whole path may have been written as one key.
    if isinstance(step, str) and "." in step:
        with suppress(ValueError):
            yield parse_path(step), below, Misspelling.CERTAIN
    # Or its first step may have been left out.
    if is_object(parent) and step not in _SECTIONS:
        yield from (((section, step), below, Misspelling.POSSIBLE) for section in _SECTIONS)


def _near_items(items: Sequence[Any], step: Select) -> Iterator[tuple[Select, Misspelling]]:
    for item in map(plain, items):
        for key in item if isinstance(item, Mapping) else ():
            if misspelling(step.key, str(key)) is Misspelling.CERTAIN:
                value = as_text(item[key])
                if likelihood := misspelling(step.value, value):
                    yield Select(key, value), likelihood


def _slip_in_value(wanted: object, found: object, path: FieldPath) -> str | None:
    if isinstance(wanted, str) and isinstance(found, str):
        if wanted.casefold() == found.casefold():
            return "They differ only in letter case."
        if _CONSTANT.fullmatch(found) and misspelling(wanted, found) is Misspelling.CERTAIN:
            return "That looks like a misspelling."
        if {"data", "binaryData"}.intersection(path) and base64.b64encode(
            wanted.encode(errors="replace")
        ).decode() == found:
            return "The field holds it in base64."
    elif _is_text_of(wanted, found) or _is_text_of(found, wanted):
        return "One is text and the other is not."
    if holds_quantity(path) and is_respelled_quantity(wanted, found):
        return "They are spellings of one quantity, which be_quantity and match_object compare by value."
    return None


def is_respelled_quantity(wanted: object, found: object) -> bool:
    """Whether the quantities are equal, or would be with the unit in another letter case."""
    text = str(wanted)
    return any(same_quantity(each, found) for each in (text, text.lower(), text.upper(), text.title()))


def _is_text_of(text: object, value: object) -> bool:
    if not isinstance(text, str):
        return False
    if isinstance(value, bool):
        return text.lower() == as_text(value)
    return isinstance(value, int | float) and bool(_NUMBER.fullmatch(text)) and Decimal(text) == Decimal(str(value))
