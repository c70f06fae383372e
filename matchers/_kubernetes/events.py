"""Events, of the core group or of events.k8s.io."""

from kubeproof._formats.objects import Obj, title_of

from .._base.plain import is_object, plain
from .._base.result import MatchResult, because
from .._base.show import count
from .._comparison.matcher import Matcher, judge, of_values, wrong_kind
from .._comparison.members import items_of
from .._general.text import brief, message_matcher, text_matcher
from .metadata import named_object, refers_to

__tracebackhide__ = True


def have_event(
    reason: object = None, *, type: object = None, message: object = None, regarding: object = None
) -> Matcher:
    """Among some Events, one has all that is given.

    `message` is a substring, a compiled pattern or a matcher. `regarding` is an object or a handle.
    """
    if isinstance(type, str) and type not in ("Normal", "Warning"):
        raise wrong_kind("have_event", 'the type "Normal" or "Warning"', type)
    wanted = {key: text_matcher(key, value) for key, value in (("reason", reason), ("type", type)) if value is not None}
    if message is not None:
        wanted["message"] = message_matcher(message)
    about = None if regarding is None else named_object("have_event", regarding)

    def fits(event: Obj) -> bool:
        fields = {**event, "message": event.get("message") or event.get("note")}
        is_about = about is None or refers_to(_reference(event), about)
        return is_about and all(judge(matcher, fields.get(key) or "").holds for key, matcher in wanted.items())

    def test(value: object) -> MatchResult:
        events = [_event(item) for item in ([value] if is_object(plain(value)) else items_of("have_event", value))]
        if fitting := next(filter(fits, events), None):
            return because(
                True, lambda: f"found {fitting.get('reason')}: {fitting.get('message') or fitting.get('note')}"
            )
        return because(False, lambda: f"none fits, among {count(len(events), 'Event')}")

    def phrase() -> str:
        details = [f"{key} {brief(matcher)}" for key, matcher in wanted.items()]
        return (
            "have an Event"
            + (f" with {', '.join(details)}" if details else "")
            + (f" about {title_of(about)}" if about else "")
        )

    return of_values(phrase, test)


def _event(item: object) -> Obj:
    event = plain(item)
    if not isinstance(event, dict) or not (event.get("kind") == "Event" or _reference(event)):
        raise wrong_kind(
            "have_event", "Events", item, 'Select them with kube.all("Event"), and name the object in regarding=.'
        )
    return event


def _reference(event: Obj) -> Obj:
    return event.get("involvedObject") or event.get("regarding") or {}
