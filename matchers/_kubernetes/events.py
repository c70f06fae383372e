"""Events, of the core group or of events.k8s.io."""

from kubeproof._formats.objects import Obj, group_of, title_of

from .._base.callers import warn_user
from .._base.plain import is_object, plain
from .._base.result import MatchResult, because, every, some
from .._base.show import count
from .._comparison.matcher import Matcher, judge, of_objects, wrong_kind
from .._comparison.members import items_of
from .._general.text import brief, message_matcher, text_matcher
from .metadata import named_object, refers_to

__tracebackhide__ = True


def have_event(
    reason: object = None, *, type: object = None, message: object = None, regarding: object = None
) -> Matcher:
    """At least one of some Events has all the given fields.

    `message` is a substring, a compiled pattern or a matcher. `regarding` is an object or a handle.
    """
    if isinstance(type, str) and type not in ("Normal", "Warning"):
        raise wrong_kind("have_event", 'the type "Normal" or "Warning"', type)
    if isinstance(reason, str) and reason in ("Normal", "Warning"):
        warn_user(f"{reason} is a type of Event, but is given as the reason. Write have_event(type={reason!r}).")
    wanted = {key: text_matcher(key, value) for key, value in (("reason", reason), ("type", type)) if value is not None}
    if message is not None:
        wanted["message"] = message_matcher(message)
    about = None if regarding is None else named_object("have_event", regarding)

    def judge_event(event: Obj) -> MatchResult:
        fields = {**event, "message": event.get("message") or event.get("note")}
        results = [] if about is None else [refers_to(_reference(event), about)]
        for key, matcher in wanted.items():
            if all(result.holds is not False for result in results):
                results.append(judge(matcher, fields.get(key) or "").at(key))
        return every(results)

    def test(value: object) -> MatchResult:
        events = [_event(item) for item in ([value] if is_object(plain(value)) else items_of("have_event", value))]
        results = list(map(judge_event, events))
        if match := next((event for event, result in zip(events, results, strict=True) if result.holds), None):
            return because(True, lambda: f"found {match.get('reason')}: {match.get('message') or match.get('note')}")
        if (result := some(results)).holds is None:
            return result
        return because(False, lambda: f"none matches, among {count(len(events), 'Event')}")

    def phrase() -> str:
        details = [f"{key} {brief(matcher)}" for key, matcher in wanted.items()]
        return (
            "have an Event"
            + (f" with {', '.join(details)}" if details else "")
            + (f" about {title_of(about)}" if about else "")
        )

    return of_objects(phrase, test)


def _event(item: object) -> Obj:
    event = plain(item)
    if not isinstance(event, dict) or not _is_event(event):
        raise wrong_kind(
            "have_event", "Events", item, 'Select them with kube.all("Event"), and name the object in regarding=.'
        )
    return event


def _is_event(obj: Obj) -> bool:
    return group_of(obj) in (None, "", "events.k8s.io") and (obj.get("kind") == "Event" or bool(_reference(obj)))


def _reference(event: Obj) -> Obj:
    return event.get("involvedObject") or event.get("regarding") or {}
