"""What an unquoted word means to kubectl, whose rules are neither YAML 1.1's nor 1.2's."""

import math
import re
from decimal import Decimal
from typing import TypeAlias

Scalar: TypeAlias = str | bool | int | float | None

INT64 = range(-(2**63), 2**63)

_WORDS: dict[str, Scalar] = {
    spelling: meaning
    for spellings, meaning in (
        ("y Y yes Yes YES on On ON true True TRUE", True),
        ("n N no No NO off Off OFF false False FALSE", False),
        (" ~ null Null NULL", None),  # the first spelling is the empty one
        (".nan .NaN .NAN", math.nan),
        (".inf .Inf .INF +.inf +.Inf +.INF", math.inf),
        ("-.inf -.Inf -.INF", -math.inf),
    )
    for spelling in spellings.split(" ")
}

# The lengths are bounded only to spare Python the conversion of numbers that cannot fit in 64 bits.
_INTEGERS = (
    (re.compile(r"([-+]?)0[xX]0*([0-9a-fA-F]{1,16})"), 16),
    (re.compile(r"([-+]?)0[oO]?0*([0-7]{1,22})"), 8),
    (re.compile(r"([-+]?)0[bB]0*([01]{1,64})"), 2),
    (re.compile(r"0b([-+])0*([01]{1,64})"), 2),
    (re.compile(r"([-+]?)(0|[1-9][0-9]{0,19})"), 10),
)
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?")


def resolve(word: str) -> Scalar:
    """The value of an unquoted scalar. Dates and `12:30` stay text; `0644` is octal; `1e3` is a number."""
    if word in _WORDS:
        return _WORDS[word]
    if word[0] == ".":
        return _finite(word, otherwise=word) if _FRACTION.fullmatch(word) else word
    if word[0] not in "+-0123456789":
        return word
    digits = word.replace("_", "")
    if (integer := _integer(digits)) is not None:
        return integer
    return _finite(digits, otherwise=word) if _FLOAT.fullmatch(digits) else word


def as_sent(number: float) -> int | float:
    """A number after its trip through Go's JSON, where a whole one that fits in 64 bits is an integer."""
    if isinstance(number, int) and number in INT64:
        return number
    number = float(number)
    if not math.isfinite(number):
        raise ValueError("JSON has no infinity or NaN; quote it if it is text")
    whole = int(Decimal(repr(number)))
    return whole if number.is_integer() and whole in INT64 else number


def _integer(digits: str) -> int | None:
    for pattern, base in _INTEGERS:
        if match := pattern.fullmatch(digits):
            sign, magnitude = match.groups()
            value = int(sign + magnitude, base)
            return value if value in INT64 or (not sign and value < 2**64) else None
    return None


def _finite(digits: str, *, otherwise: str) -> float | str:
    number = float(digits)
    return number if math.isfinite(number) else otherwise
