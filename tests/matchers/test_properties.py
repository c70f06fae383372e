"""Seeded properties of composition and of any-order matching."""

import itertools
import random

from kubeproof import matchers as m
from kubeproof.matchers import MatcherMisuse, expect
from tests.matchers.cases import general, kubernetes
from tests.matchers.support import obj

CASES = general.CASES + kubernetes.CASES
SAMPLES = [
    (case.matcher, value)
    for case in CASES
    for value in [*case.good, *case.bad, *case.undecided, *case.wrong]
    # These three run functions that are written for their own cases' values.
    if not callable(value) and case.name not in ("satisfy", "with_transform", "match_elements")
]


def passes(assertion, matcher):
    try:
        assertion(matcher)
    except (AssertionError, MatcherMisuse):
        return False
    return True


def answer(value, matcher):
    yes, no = passes(expect(value).to, matcher), passes(expect(value).not_to, matcher)
    assert not (yes and no), f"{matcher} passed both ways on {value!r}"
    return True if yes else False if no else None


def composed(rng, depth):
    """A random matcher, and a value shaped for it."""
    if not depth:
        return rng.choice(SAMPLES)
    (one, value), (other, second) = composed(rng, depth - 1), composed(rng, 0)
    return rng.choice(
        [
            (m.not_(one), value),
            (m.satisfy_all(one, other), value),
            (m.satisfy_any(one, other), value),
            (m.have_field("a", one), {rng.choice("ab"): value}),
            (m.match_object({"a": one}), {rng.choice("ab"): value}),
            (m.have_each(one), [value]),
            (m.contain_element(one), [value]),
            (m.consist_of(one, other), [second, value]),
        ]
    )


def test_to_and_not_to_never_both_pass():
    rng = random.Random(1)
    samples = [composed(rng, rng.randint(1, 3)) for _ in range(400)]
    assert {answer(value, matcher) for matcher, value in samples} == {True, False, None}


def brute_force(table, size):
    """Try every way to give each matcher an item of its own."""
    tries = [
        [row[item] for row, item in zip(table, order, strict=True)]
        for order in itertools.permutations(range(size), len(table))
    ]
    if any(all(answers) for answers in tries):
        return True
    return None if any(False not in answers for answers in tries) else False


def test_any_order_matching_agrees_with_brute_force():
    rng = random.Random(2)
    seen = set()
    for _ in range(400):
        size = rng.randint(1, 5)
        wanted = rng.choice([size, rng.randint(1, size)])
        table = [[rng.choice([True, True, False, False, False, None]) for _ in range(size)] for _ in range(wanted)]
        items = [
            {f"k{k}": int(row[item]) for k, row in enumerate(table) if row[item] is not None} for item in range(size)
        ]
        matchers = [m.have_field(f"k{k}", rng.choice([1, m.be_numerically(">", 0)])) for k in range(wanted)]
        expected = brute_force(table, size)
        seen.add(expected)
        assert answer(items, m.contain_elements(matchers)) is expected, table
        assert answer(items, m.consist_of(matchers)) is (expected if wanted == size else False), table
    assert seen == {True, False, None}


def test_consist_of_plain_values_agrees_with_sorting():
    rng = random.Random(3)
    pool = [0, 1, True, "1", None, [1], [True], {"a": 1}, {"a": True}, {"a": 1, "b": 1}]
    for _ in range(300):
        wanted = rng.choices(pool, k=rng.randint(2, 4))
        found = rng.sample(wanted, len(wanted))
        found[0] = rng.choice([found[0], rng.choice(pool)])
        assert answer(found, m.consist_of(wanted)) is (sorted(map(repr, wanted)) == sorted(map(repr, found)))


def test_named_objects_are_paired_without_trying_every_pair():
    tried = []
    counted = m.satisfy(lambda spec: tried.append(spec) is None)
    objects = [obj(name=f"w{index}", spec={}) for index in range(300)]
    matchers = [m.match_object({"spec": counted, "metadata": {"name": f"w{index}"}}) for index in range(300)]
    expect(objects[::-1]).to(m.consist_of(matchers))
    assert len(tried) == 300
