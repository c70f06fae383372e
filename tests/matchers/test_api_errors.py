import json
import re

import pytest
from kubernetes.client import ApiException
from kubernetes.utils import FailToCreateError

from kubeproof import matchers as m
from kubeproof._formats.status import REASONS
from kubeproof.matchers import MatcherMisuse, expect
from tests.matchers.support import api_error, failure_of, obj, raising


def named(reason):
    words = re.findall("[A-Z][a-z]+", reason.removesuffix("Error"))
    return getattr(m, f"be_{'_'.join(words).lower()}_error")


def test_every_recorded_reply_matches_its_reasons_and_no_other(shared):
    replies = json.loads((shared / "api-errors/responses.json").read_text())
    assert len(replies) == 45
    for reply in replies:
        body = reply["body"]
        forms = [body] if isinstance(body, dict) else []
        if reply["http_status"] != 200:
            forms.append(error := ApiException(status=reply["http_status"]))
            error.body = body if isinstance(body, str) else json.dumps(body)
        for form in forms:
            assert [reason for reason in REASONS if named(reason)().matches(form)] == reply["matches"], reply["name"]


@pytest.mark.parametrize("reason", REASONS)
def test_each_named_matcher_negated_and_not(reason):
    matcher, error = named(reason)(), api_error(reason, REASONS[reason] or 500)
    other = api_error("Gone" if reason != "Gone" else "Expired", 410)
    expect(raising(error)).to(matcher)
    expect(other).not_to(matcher)
    expect(lambda: "fine").not_to(matcher)
    assert "there was no error" in failure_of(lambda: expect(lambda: "fine").to(matcher))
    assert reason in failure_of(lambda: expect(error).not_to(matcher))
    assert "satisfies no negation" in failure_of(lambda: expect(raising(other)).not_to(matcher))


@pytest.mark.parametrize("value", [None, obj(), "NotFound", 404, {"kind": "Status", "status": "Success"}])
@pytest.mark.parametrize("ending", ["to", "not_to"])
def test_a_value_that_is_no_error_is_misuse(value, ending):
    with pytest.raises(MatcherMisuse, match="NotFoundError expects an error"):
        getattr(expect(value), ending)(m.be_not_found_error())


INVALID = api_error(
    "Invalid",
    422,
    'Widget "w" is invalid: [spec.a: is immutable, spec.ab: is required]',
    name="w",
    kind="Widget",
    causes=[
        {"reason": "FieldValueInvalid", "field": "spec.a", "message": "is immutable"},
        {"reason": "FieldValueRequired", "field": "spec.ab", "message": "is required"},
    ],
)


@pytest.mark.parametrize(
    ("details", "holds"),
    [
        ({"field": "spec.a", "message": "immutable", "cause": "FieldValueInvalid"}, True),
        ({"field": "spec.a", "message": "required"}, False),
        ({"field": "spec.a", "cause": "FieldValueRequired"}, False),
        ({"field": "spec"}, False),
        ({"field": m.have_prefix("spec")}, True),
        ({"message": re.compile("^Widget")}, True),
        ({"message": "^Widget"}, False),
        ({"name": "w", "kind": "Widget"}, True),
        ({"name": "x"}, False),
        ({"kind": "widgets"}, False),
    ],
)
def test_details_must_all_match_the_same_cause(details, holds):
    assert m.be_invalid_error(**details).matches(INVALID) is holds


def test_a_batch_that_failed_in_two_ways_is_undecided():
    exists = api_error("AlreadyExists", 409)
    expect(FailToCreateError([exists, exists])).to(m.be_already_exists_error())
    for ending in ("to", "not_to"):
        with pytest.raises(AssertionError, match="Invalid"):
            getattr(expect(FailToCreateError([exists, INVALID])), ending)(m.be_already_exists_error())


def test_a_failed_assertion_about_an_error_is_not_that_error():
    def check():
        expect(raising(api_error())).to(m.have_len(1))

    assert "did not fail with NotFound" in failure_of(lambda: expect(check).to(m.be_not_found_error()))
