"""Every matcher, on every kind of input, negated and not, under `expect` and under PyHamcrest."""

import re
from datetime import datetime

import hamcrest
import pytest

from kubeproof import matchers as m
from kubeproof._formats.status import REASONS
from kubeproof.matchers import MatcherMisuse, expect
from tests.matchers.cases import general, kubernetes
from tests.matchers.support import Scripted, api_error, obj, raising

CASES = general.CASES + kubernetes.CASES
ASSERTIONS = {
    "to": lambda value, matcher: expect(value).to(matcher),
    "not_to": lambda value, matcher: expect(value).not_to(matcher),
    "assert_that": hamcrest.assert_that,
    "assert_that not": lambda value, matcher: hamcrest.assert_that(value, hamcrest.not_(matcher)),
}
EXPECTED = {
    "good": ["pass", "fail", "pass", "fail"],
    "bad": ["fail", "pass", "fail", "pass"],
    "undecided": ["fail"] * 4,
    "wrong": ["misuse"] * 4,
}


def outcome(assertion, value, matcher):
    try:
        assertion(value, matcher)
    except MatcherMisuse:
        return "misuse"
    except AssertionError:
        return "fail"
    return "pass"


def outcomes(value, matcher):
    return [outcome(assertion, value, matcher) for assertion in ASSERTIONS.values()]


@pytest.mark.parametrize(
    ("case", "kind"),
    [pytest.param(case, kind, id=f"{case.name}-{kind}") for case in CASES for kind in EXPECTED if getattr(case, kind)],
)
def test_matcher(case, kind):
    for value in getattr(case, kind):
        assert outcomes(value, case.matcher) == EXPECTED[kind], f"{value!r:.300}"


def test_an_unrelated_error_satisfies_no_matcher_and_no_negation():
    subject = raising(ConnectionRefusedError("down"))
    passing = {case.name for case in CASES if "pass" in outcomes(subject, case.matcher)}
    assert passing == {"have_occurred"}


def test_an_absent_field_satisfies_no_matcher_and_no_negation():
    passing = {case.name for case in CASES if "pass" in outcomes({}, m.have_field("typo", case.matcher))}
    assert passing == {"be_absent"}


def test_every_matcher_has_cases():
    others = {"configure", "consistently", "eventually", "expect", "record"}
    named_errors = {name for name in m.__all__ if re.fullmatch(r"be_(?!api).*_error", name)}
    factories = {getattr(m, name).__name__ for name in m.__all__ if name.islower()} - others - named_errors
    assert factories == {case.name for case in CASES}
    assert len(named_errors) == len(REASONS) == 19


@pytest.mark.parametrize(
    ("build", "hint"),
    [
        (lambda: m.be_api_error("NotFoud"), "Did you mean NotFound"),
        (lambda: m.be_invalid_error(field=re.compile("x")), "text or a matcher"),
        (lambda: m.be_instance_of("int"), "a class"),
        (lambda: m.be_numerically("=>", 1), "one of"),
        (lambda: m.be_numerically(">", 1, 0.1), "tolerance only"),
        (lambda: m.be_numerically("~", 1, -1), "negative"),
        (lambda: m.be_numerically("!=", float("nan")), "NaN"),
        (lambda: m.be_owned_by({"metadata": {}}), "UID"),
        (lambda: m.be_quantity("==", "1K"), "quantity"),
        (lambda: m.be_temporally("<", datetime.fromisoformat("2025-01-01")), "time zone"),
        (lambda: m.consist_of(Scripted(obj())), "get()"),
        (lambda: m.contain_elements([]), "at least one"),
        (lambda: m.contain_substring(""), "some text"),
        (lambda: m.have_condition("Ready", "true"), '"True"'),
        (lambda: m.have_condition("Ready", "QuotaReserved"), "reason="),
        (lambda: m.have_condition("Ready", None), "text or a matcher"),
        (lambda: m.have_event(type="Error"), "Warning"),
        (lambda: m.have_field("a..b", 1), "not a path"),
        (lambda: m.have_field("a[", 1), "not a path"),
        (lambda: m.have_field("{.status.phase}", m.be_absent()), "not a path"),
        (lambda: m.have_field("items.*.name", m.be_absent()), "not a path"),
        (lambda: m.have_field("", 1), "not a path"),
        (lambda: m.have_field("a", lambda value: value > 1), "satisfy"),
        (lambda: m.have_http_status("200"), "404"),
        (lambda: m.have_label("app=web"), "a key"),
        (lambda: m.have_label("enabled", True), "text or a matcher"),
        (lambda: m.have_len("1"), "a length"),
        (lambda: m.have_metric("up", {"job": "a"}), "labels="),
        (lambda: m.have_metric('up{job="a"}'), "labels="),
        (lambda: m.match_error(int), "an exception"),
        (lambda: m.match_json("{"), "JSON"),
        (lambda: m.match_keys({}, ignore_extras=True), "anything"),
        (lambda: m.match_object({}), "empty"),
        (lambda: m.match_object("a: ["), "YAML"),
        (lambda: m.match_object("a: 1\n---\nb: 2"), "one YAML document"),
        (lambda: m.match_regexp("("), "regular expression"),
        (lambda: m.not_(m.be_true), "Write be_true()"),
        (lambda: m.satisfy_all(), "at least one"),
        (lambda: m.satisfy_any([m.be_true(), m.be_none()]), "*matchers"),
        (lambda: m.be_true() or m.be_none(), "satisfy_any"),
        (lambda: bool(expect(1)), "Drop the `assert`"),
        (lambda: expect(m.be_true()), "goes in .to"),
        (lambda: expect(1).to(1, m.be_none()), "satisfy_all"),
    ],
)
def test_a_wrongly_built_matcher_is_refused_with_the_fix(build, hint):
    with pytest.raises(MatcherMisuse, match=re.escape(hint)):
        build()


@pytest.mark.parametrize("error", [NameError("typo"), KeyError("status"), TypeError("arguments")])
@pytest.mark.parametrize("matcher", [m.succeed(), m.have_occurred(), m.be_not_found_error(), m.not_(1)], ids=str)
def test_a_programming_error_is_raised_unchanged(error, matcher):
    with pytest.raises(type(error)) as caught:
        expect(raising(error)).to(matcher)
    assert caught.value is error


def test_a_programming_error_can_be_expected_by_name():
    assert isinstance(expect(raising(KeyError("a"))).to(m.match_error(KeyError)), KeyError)


def test_an_assertion_returns_what_it_saw():
    error = api_error()
    assert expect(lambda: [1]).to(m.have_len(1)) == [1]
    assert expect(Scripted(obj())).not_to(m.be_being_deleted()) == obj()
    assert expect(raising(error)).to(m.be_not_found_error()) is error


@pytest.mark.parametrize("assertion", ASSERTIONS.values(), ids=ASSERTIONS)
def test_a_function_is_called_once(assertion):
    calls = []
    outcome(assertion, lambda: calls.append(1), m.satisfy_any(1, m.be_not_found_error()))
    assert calls == [1]


def test_ours_nest_in_hamcrest_and_hamcrest_in_ours():
    hamcrest.assert_that({"a": [1, 2]}, hamcrest.has_entry("a", m.consist_of(2, hamcrest.less_than(2))))
    with pytest.raises(AssertionError, match=r"(?s)Expected: to have a equal to 1.*a:  wanted 1, found 2"):
        hamcrest.assert_that({"a": 2}, m.have_field("a", 1))
