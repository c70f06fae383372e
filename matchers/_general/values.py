"""Identity, types, booleans and zero values."""

import types
from collections.abc import Mapping, Sized
from datetime import timedelta
from numbers import Number
from typing import Any

from hamcrest.core.matcher import Matcher as HamcrestMatcher

from .._base.callers import warn_user
from .._base.plain import plain
from .._base.result import MatcherMisuse, MatchResult
from .._base.show import show
from .._base.subjects import is_unread, is_watchable
from .._comparison.compare import Comparison
from .._comparison.context import context
from .._comparison.matcher import Matcher, of_values, wrong_kind
from .._comparison.near_misses import mismatch, near_miss
from .._comparison.never_equal import refuse_never_equal, refuse_on_selection

__tracebackhide__ = True


def be_identical_to(expected: object) -> Matcher:
    """The very same object, as by `is`."""

    def test(value: object) -> MatchResult | bool:
        if is_watchable(expected):
            refuse_never_equal(expected, value)
        if context().in_object and isinstance(expected, str | int | float) and value != expected:
            return mismatch(expected, value)
        return value is expected

    return of_values(lambda: f"be identical to {show(expected)}", test)


def be_equivalent_to(expected: object) -> Matcher:
    """Equal by Python's own `==`, so that `True` is 1, and a tuple equals a list."""

    def test(value: object) -> MatchResult | bool:
        wanted, found = _loose(expected), _loose(value)
        if wanted == found:
            return True
        # The strict comparison is what finds near misses, and values that could never be equal.
        result = Comparison().result(wanted, found)
        return result.holds is None and result

    return of_values(lambda: f"be equivalent to {show(expected)}", test)


def _loose(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, HamcrestMatcher):
        raise MatcherMisuse("be_equivalent_to compares with ==, so a matcher inside it matches nothing. Use equal.")
    if isinstance(value, Mapping):
        return {key: _loose(item) for key, item in value.items()}
    return [_loose(item) for item in value] if isinstance(value, list | tuple) else value


def be_instance_of(kind: type | types.UnionType | tuple[type, ...]) -> Matcher:
    """As by `isinstance`, except that a bool is no int."""
    kinds = kind if isinstance(kind, tuple) else kind.__args__ if isinstance(kind, types.UnionType) else (kind,)
    if not kinds or not all(isinstance(each, type) for each in kinds):
        raise wrong_kind("be_instance_of", "a class", kind)
    return of_values(
        f"be an instance of {' or '.join(each.__name__ for each in kinds)}",
        lambda value: any(isinstance(value, each) and not (each is int and isinstance(value, bool)) for each in kinds),
    )


def be_none() -> Matcher:
    def test(value: object) -> bool:
        refuse_on_selection(value, "None")
        if context().negated and is_unread(value):
            warn_user(f"{value} was never read, and a handle is not None even if its object is missing.")
        return value is None

    return of_values("be None", test)


def be_true() -> Matcher:
    """`True` itself. Anything but a bool is misuse, including the text "True"."""
    return of_values("be true", lambda value: _bool("be_true", value))


def be_false() -> Matcher:
    """`False` itself. Anything but a bool is misuse."""
    return of_values("be false", lambda value: not _bool("be_false", value))


def _bool(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong_kind(name, "a bool", value)
    return value


def be_zero() -> Matcher:
    """The zero of its type: None, False, 0, a zero timedelta, or anything empty."""

    def test(value: object) -> MatchResult | bool:
        value = plain(value)
        if not (value is None or isinstance(value, Number | timedelta | Sized)):
            raise wrong_kind("be_zero", "a value whose type has a zero", value)
        is_text_of_zero = isinstance(value, str) and value.lower() in ("0", "false")
        return not value or (is_text_of_zero and near_miss(value, "That is text, which is zero only when empty."))

    return of_values("be zero", test)
