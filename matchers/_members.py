"""The items of a collection, and judging each of them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from ._matcher import Matcher, judge, wrong_kind
from ._plain import is_list, is_object, plain
from ._verdict import Verdict

__tracebackhide__ = True

# By matcher and id of the item. The item is kept so that its id cannot pass to another.
Memo: TypeAlias = dict[Matcher, dict[int, tuple[object, Verdict]]]


class Members(list[Any]):
    """One version of a selection. It shares all but one object with the last, and so shares their verdicts."""

    def __init__(self, items: Iterable[Any], memo: Memo) -> None:
        super().__init__(items)
        self.memo = memo


def items_of(name: str, value: Any) -> Sequence[Any]:
    value = plain(value)
    if is_list(value):
        return list(value["items"] or [])
    if isinstance(value, Collection) and not isinstance(value, str | bytes | bytearray | Mapping):
        return value if isinstance(value, list | tuple) else list(value)
    raise wrong_kind(name, "a collection", value, _fix_for(value))


def _fix_for(value: object) -> str:
    if is_object(value):
        return "That is one object: pick a list in it with have_field, or select several with kube.all."
    if isinstance(value, Mapping):
        return "Pass its keys() or values(), or use have_key."
    if isinstance(value, str):
        return "For text, use contain_substring."
    return "An iterator can be read only once: wrap it in list()." if isinstance(value, Iterator) else ""


def judge_each(matcher: Matcher, items: Sequence[Any]) -> list[Verdict]:
    if not isinstance(items, Members):
        return [judge(matcher, item) for item in items]
    known = items.memo.setdefault(matcher, {})
    return [(known.get(id(item)) or known.setdefault(id(item), (item, judge(matcher, item))))[1] for item in items]
