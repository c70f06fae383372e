import random
from fractions import Fraction

import pytest

from kubeproof._formats.quantity import format_quantity, parse_quantity


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1000m", 1),
        ("2048Mi", 2**31),
        ("1.5Gi", 3 * 2**29),
        ("1E", 10**18),
        ("1E3", 1000),
        ("+.5", Fraction(1, 2)),
        ("5.", 5),
        (0.1, Fraction(1, 10)),
        ("-0.1n", Fraction(-1, 10**9)),
        ("9Ei", 2**63 - 1),
    ],
)
def test_values_are_exact(text, value):
    assert parse_quantity(text) == value


@pytest.mark.parametrize(
    "text",
    ["", "1K", "1ki", "NaN", "1 Gi", "1_000", "1e", "1e3m", "0x10", "\u0661", "1e999999999", "9" * 5000, True, None],
)
def test_what_is_no_quantity_is_refused(text):
    with pytest.raises(ValueError, match="is not a quantity"):
        parse_quantity(text)


@pytest.mark.parametrize(
    ("text", "shortest"), [("1000m", "1"), ("2048Mi", "2Gi"), ("1.5", "1500m"), ("0Gi", "0"), (1000, "1k")]
)
def test_the_shortest_spelling(text, shortest):
    assert format_quantity(parse_quantity(text)) == shortest


def test_formatting_loses_nothing():
    rng = random.Random(1)
    for _ in range(200):
        value = parse_quantity(f"{rng.randint(-9999, 9999)}{rng.choice(['n', 'm', '', 'k', 'Ki', 'Gi', 'E', 'Ei'])}")
        assert parse_quantity(format_quantity(value)) == value
