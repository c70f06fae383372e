"""Numbers, times and resource quantities."""

import operator
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

from kubeproof._formats.quantity import parse_quantity

from .._base.result import MatcherMisuse, MatchResult, because
from .._base.show import show
from .._comparison.matcher import Matcher, of_values, wrong_kind
from .._comparison.near_misses import is_respelled_quantity, near_miss

__tracebackhide__ = True

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}


def be_numerically(comparator: str, expected: object, tolerance: object = None) -> Matcher:
    """Compare by `==`, `!=`, `<`, `<=`, `>`, `>=`, or `~`: within `tolerance`, 1e-8 unless given."""
    return _comparison("be_numerically", _number, comparator, expected, tolerance, _number, 1e-8)


def be_temporally(comparator: str, expected: datetime | str, tolerance: timedelta | float | None = None) -> Matcher:
    """As `be_numerically`, for datetimes and RFC 3339 text. `~` allows a second, the precision of the API's times."""
    return _comparison("be_temporally", _moment, comparator, expected, tolerance, _span, 1)


def be_quantity(comparator: str, expected: object, tolerance: object = None) -> Matcher:
    """As `be_numerically`, for resource quantities by their exact values: `1000m` is `1`."""
    return _comparison("be_quantity", _quantity, comparator, expected, tolerance, _quantity, 0)


def _comparison(
    name: str,
    read: Callable[[str, Any], Any],
    comparator: str,
    expected: object,
    tolerance: object,
    read_tolerance: Callable[[str, Any], Any],
    default_tolerance: float,
) -> Matcher:
    if comparator not in ("==", "~", *_ORDERINGS):
        raise wrong_kind(name, f"one of ==, ~, {', '.join(_ORDERINGS)} first", comparator)
    if tolerance is not None and comparator in _ORDERINGS:
        raise MatcherMisuse(f"{name} takes a tolerance only with ~ or ==.")
    if tolerance is None and comparator == "~":
        tolerance = default_tolerance
    bound, margin = read(name, expected), read_tolerance(name, tolerance or 0)
    if _is_nan(bound) or not margin >= margin * 0:
        raise MatcherMisuse(f"{name} cannot compare with NaN, or within a negative or infinite tolerance.")

    def test(value: object) -> MatchResult | bool:
        found = read(name, value)
        if _is_nan(found):
            return because(None, lambda: "found NaN, which compares with nothing")
        if comparator in _ORDERINGS:
            return bool(_ORDERINGS[comparator](found, bound))
        if found == bound or abs(found - bound) <= margin:
            return True
        is_slip = read is _quantity and is_respelled_quantity(expected, value)
        return is_slip and near_miss(value, "That matches only with the unit in another letter case.")

    shown = expected.isoformat() if isinstance(expected, datetime) else show(expected)
    return of_values(f"be within {tolerance} of {shown}" if tolerance else f"be {comparator} {shown}", test)


def _is_nan(value: object) -> bool:
    return value != value


def _number(name: str, value: object) -> Any:
    if isinstance(value, Decimal):
        return Fraction(value) if value.is_finite() else float(value)
    if isinstance(value, bool) or not isinstance(value, Real):
        raise wrong_kind(name, "a number", value, "For a quantity, use be_quantity." * isinstance(value, str))
    return value


def _quantity(name: str, value: object) -> Fraction:
    try:
        return value if isinstance(value, Fraction) else parse_quantity(value)
    except ValueError:
        raise wrong_kind(name, "a quantity such as 500m or 2Gi", value) from None


def _moment(name: str, value: object) -> datetime:
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        moment = None
    if not isinstance(moment, datetime) or moment.utcoffset() is None:
        raise wrong_kind(name, "a time with a time zone", value, "Write datetime.now(UTC) or 2025-01-02T03:04:05Z.")
    return moment


def _span(name: str, value: object) -> timedelta:
    return value if isinstance(value, timedelta) else timedelta(seconds=float(_number(name, value)))
