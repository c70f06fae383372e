"""Status conditions."""

import re
from collections.abc import Iterator

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.paths import Select

from .._base.lookup import Absent
from .._base.result import Detail, MatchResult, because, every
from .._base.show import cut, listing
from .._comparison.matcher import Matcher, judge, of_objects, wrong_kind
from .._comparison.near_misses import unless_misspelled
from .._general.text import brief, message_matcher, text_matcher
from .objects import object_of

__tracebackhide__ = True


def have_condition(
    type: str, status: object = "True", *, reason: object = None, message: object = None, stale_ok: bool = False
) -> Matcher:
    """The condition of this type has this status, and this reason and message if they are given.

    `message` is a substring, a compiled pattern or a matcher. A condition is undecided while its
    `observedGeneration` is behind the object's generation. If it has none, `status.observedGeneration` counts. With
    neither, it is taken as current.
    """
    if not isinstance(type, str) or not re.fullmatch(r"[^\s=]+", type):
        raise wrong_kind("have_condition", "a condition's type", type, "The status is the second argument.")
    status = str(status) if isinstance(status, bool) else status
    if isinstance(status, str) and status not in ("True", "False", "Unknown"):
        raise wrong_kind(
            "have_condition", 'the status "True", "False" or "Unknown"', status, "A reason goes in reason=."
        )
    wanted = {"status": text_matcher("status", status)}
    if reason is not None:
        wanted["reason"] = text_matcher("reason", reason)
    if message is not None:
        wanted["message"] = message_matcher(message)

    def phrase() -> str:
        details = " and ".join(f"{key} {brief(matcher)}" for key, matcher in wanted.items() if key != "status")
        state = status if isinstance(status, str) else brief(wanted["status"])
        return f"have condition {type}={state}" + (f" with {details}" if details else "")

    return of_objects(phrase, lambda value: _judge(object_of("have_condition", value), type, wanted, stale_ok))


def _judge(obj: Obj, type: str, wanted: dict[str, Matcher], stale_ok: bool) -> MatchResult:
    conditions = dig(obj, "status", "conditions", default=[])
    if not isinstance(conditions, list):
        raise wrong_kind("have_condition", "status.conditions to be a list", conditions)

    def judge_one(condition: Obj) -> MatchResult:
        return _judge_condition(obj, condition, wanted, stale_ok)

    found = [condition for condition in conditions if dig(condition, "type") == type]
    path = ("status", "conditions", Select("type", type))
    if len(found) > 1:
        return because(None, lambda: f"is ambiguous: it occurs {len(found)} times").at(*path)
    if found:
        return judge_one(found[0]).at(*path)
    missing = because(False, lambda: _missing(type, conditions))
    by_type = {str(dig(condition, "type")): condition for condition in conditions}
    result = unless_misspelled(missing, Absent(by_type, type), judge_one, names_a_value=True)
    return result.at(*path) if result.holds is None else missing.at("status", "conditions")


def _judge_condition(obj: Obj, condition: Obj, wanted: dict[str, Matcher], stale_ok: bool) -> MatchResult:
    observed = dig(condition, "observedGeneration", default=dig(obj, "status", "observedGeneration"))
    result = None if stale_ok else staleness(obj, observed)
    if result is None:
        result = every(judge(matcher, condition.get(key) or "").at(key) for key, matcher in wanted.items())
    return result.adding(lambda: _reason_and_message(condition))


def staleness(obj: Obj, observed: object) -> MatchResult | None:
    """Undecided if what was `observed` is an older generation than the object's."""
    generation = dig(obj, "metadata", "generation")
    if isinstance(observed, int) and isinstance(generation, int) and observed < generation:
        return because(
            None, lambda: f"is stale: observedGeneration is {observed}, but metadata.generation is {generation}"
        )
    return None


def _missing(type: str, conditions: list[Obj]) -> str:
    if not conditions:
        return f"has no {type}, nor any other condition"
    present = listing(f"{dig(condition, 'type')}={dig(condition, 'status')}" for condition in conditions)
    return f"has no {type}, only {present}." + did_you_mean(type, (str(dig(each, "type")) for each in conditions))


def _reason_and_message(condition: Obj) -> Iterator[Detail]:
    reason, message = condition.get("reason"), condition.get("message")
    if reason or message:
        yield Detail(cut(": ".join(filter(None, [reason and f"reason {reason}", message])), 400), is_note=True)
