"""Resource quantities such as `500m` and `2Gi`, valued as the API server values them."""

import math
import re
from fractions import Fraction

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_UNITS = {suffix: Fraction(10) ** power for suffix, power in _DECIMAL.items()} | {
    suffix: Fraction(2**power) for suffix, power in _BINARY.items()
}
_QUANTITY = re.compile(
    r"(?P<sign>[-+]?)(?P<number>[0-9]+\.?[0-9]*|\.[0-9]+)"
    rf"(?:[eE](?P<exponent>[-+]?[0-9]{{1,3}})|(?P<suffix>{'|'.join(_UNITS)}))"
)
_MAX_LENGTH = 400
_NANO = 10**9
_MAX_BINARY = Fraction(2**63 - 1)


def parse_quantity(value: object) -> Fraction:
    """The exact value of a quantity, given as text or as a number."""
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    parts = _QUANTITY.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if parts is None:
        raise ValueError(f"{value!r:.80} is not a quantity. Write one like 2, 500m, 1.5Gi, 100k or 1e3.")
    unit = Fraction(10) ** int(parts["exponent"]) if parts["exponent"] else _UNITS[parts["suffix"]]
    # The server rounds away from zero to whole billionths, and caps what has a binary suffix.
    size = Fraction(math.ceil(Fraction(parts["number"]) * unit * _NANO), _NANO)
    if parts["suffix"] in _BINARY:
        size = min(size, _MAX_BINARY)
    return -size if parts["sign"] == "-" else size


def format_quantity(value: Fraction) -> str:
    """The shortest exact spelling, with a decimal suffix where a binary one is no shorter."""
    if value == 0:
        return "0"
    billionths = math.ceil(abs(value) * _NANO)
    size = Fraction(billionths if value > 0 else -billionths, _NANO)
    spellings = [
        (str(size / unit), suffix)
        for suffix, unit in _UNITS.items()
        if (size / unit).denominator == 1 and (suffix in _DECIMAL or abs(size) <= _MAX_BINARY)
    ]
    return "".join(min(spellings, key=lambda spelling: len(spelling[0])))
