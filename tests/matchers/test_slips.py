"""Slips in a test that would let it pass whatever happens."""

import pytest

from kubeproof import matchers as m
from kubeproof.matchers import MatcherMisuse, expect


class Unread:
    def get(self):
        return []

    def open_watch(self, timeout):
        raise NotImplementedError


@pytest.mark.parametrize(
    ("subject", "expected"),
    [(lambda: Unread(), []), ({"owner": {}}, {"owner": Unread()}), ([Unread()], m.contain_element({}))],
)
def test_a_handle_that_was_not_read_does_not_count_as_different(subject, expected):
    with pytest.raises(MatcherMisuse, match="Call its get"):
        expect(subject).not_to(expected)


def test_returning_a_matcher_is_no_success():
    with pytest.raises(MatcherMisuse, match="returned a matcher"):
        expect(lambda: m.have_len(1)).to(m.succeed())


@pytest.mark.parametrize("anything", [Exception, BaseException])
def test_a_typo_is_not_the_exception_that_was_expected(anything):
    expect(lambda: int("x")).to(m.match_error(anything))
    with pytest.raises(AttributeError):
        expect(lambda: "x".uper()).to(m.match_error(anything))


@pytest.mark.parametrize(("begin", "wrong", "right"), [(expect, "should", "to"), (m.eventually, "to", "should")])
def test_the_other_assertions_ending_is_answered_with_the_right_one(begin, wrong, right):
    assertion = begin(lambda: 1)
    with pytest.raises(AttributeError, match=rf"has no \.{wrong}\. Finish it with \.{right}\("):
        getattr(assertion, wrong)
    getattr(assertion, right)(1)
