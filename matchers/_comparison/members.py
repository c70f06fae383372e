"""The items of a collection, and judging each of them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from .._base.plain import is_list, is_object, plain
from .._base.schema import without_overridden
from .._base.subjects import Change, Selected
from .context import context
from .matcher import Matcher, judge, wrong_kind

__tracebackhide__ = True


class AnswerCache:
    """What matchers answered for the members of one selection, as of the version that each last saw."""

    def __init__(self) -> None:
        self.versions = 0
        self.by_matcher: dict[Matcher, _AnswerCounts] = {}


class Members(Selected):
    """One version of a selection. After a `change`, it differs from the version before in that one object."""

    def __init__(self, items: Iterable[Any], cache: AnswerCache, change: Change | None) -> None:
        super().__init__(items)
        self.cache, self.version, self.change = cache, cache.versions, change


class _AnswerCounts:
    def __init__(self, matcher: Matcher, members: Members) -> None:
        self._matcher, self._version = matcher, members.version
        self._answers = {id(member): judge(matcher, member).holds for member in members}
        self.counts = Counter(self._answers.values())

    def follow(self, members: Members) -> bool:
        """Move on to the next version by judging the one object that changed, if that is all it takes."""
        change = members.change
        if change is None or members.version != self._version + 1 or not (change.before or change.after):
            return False
        if change.before:
            if id(change.before) not in self._answers:
                return False
            self.counts[self._answers.pop(id(change.before))] -= 1
        if change.after:
            answer = self._answers[id(change.after)] = judge(self._matcher, change.after).holds
            self.counts[answer] += 1
        self._version += 1
        return True


def items_of(name: str, value: Any) -> Sequence[Any]:
    value = plain(value)
    if is_list(value):
        return list(value["items"] or [])
    if isinstance(value, Collection) and not isinstance(value, str | bytes | bytearray | Mapping):
        return value if isinstance(value, list | tuple) else list(value)
    raise wrong_kind(name, "a collection", value, _fix_for(value))


def effective_items_of(name: str, value: Any) -> Sequence[Any]:
    """As `items_of`, without a container's `env` entries that later ones override."""
    items = items_of(name, value)
    return without_overridden(context().path, items) if context().in_object else items


def _fix_for(value: object) -> str:
    if is_object(value):
        return "That is one object: pick a list in it with have_field, or select several with kube.all."
    if isinstance(value, Mapping):
        return "Pass its keys() or values(), or use have_key."
    if isinstance(value, str):
        return "For text, use contain_substring."
    return "An iterator can be read only once: wrap it in list()." if isinstance(value, Iterator) else ""


def answers_of(matcher: Matcher, members: Members) -> set[bool | None]:
    """The members' answers. Only the member that changed is judged again, so that a wait is not quadratic."""
    answers = members.cache.by_matcher.pop(matcher, None)
    if answers is None or not answers.follow(members):
        answers = _AnswerCounts(matcher, members)
    members.cache.by_matcher[matcher] = answers
    return set(+answers.counts)
