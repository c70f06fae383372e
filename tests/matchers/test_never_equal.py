"""A negated comparison that could never be equal is misuse, and the message names the matcher that was meant."""

import enum
import re
from datetime import UTC, datetime
from pathlib import Path

import hamcrest
import pytest

from kubeproof import matchers as m
from kubeproof.matchers import MatcherMisuse, consistently, eventually, expect, record
from tests.matchers.support import Scripted, ScriptedSelection, api_error, failure_of, in_turn, running_pod

pytestmark = pytest.mark.filterwarnings("error")

POD = running_pod()
AS_SENT = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}}
Phase = enum.Enum("Phase", {"RUNNING": "Running"})
# For each mistake: the subject, what it is compared with, and the matcher that was meant.
MISTAKES = {
    "name against an object": (POD, "web", "have_name"),
    "name among choices": (POD, m.be_element_of("web", "db"), "have_name"),
    "name in satisfy_any": (POD, m.satisfy_any(m.have_name("db"), "web"), "have_name"),
    "name in contain_element": ([POD], m.contain_element("web"), "have_name"),
    "name in contain_elements": ([POD], m.contain_elements("web"), "have_name"),
    "name in consist_of": ([POD, POD], m.consist_of("web"), "have_name"),
    "name in have_each": ([POD], m.have_each("web"), "have_name"),
    "names as a list": ([POD], ["web"], "have_name"),
    "name among a history's versions": ([api_error(), POD], m.contain_element("web"), "have_name"),
    "name against containers": (POD, m.have_field("spec.containers", m.contain_element("web")), "match_object"),
    "handle by identity": (POD, m.be_identical_to(Scripted(POD)), "have_name"),
    "partial dict": (POD, {"status": {"phase": "Running"}}, "match_object"),
    "partial dict with another value": (POD, {"status": {"phase": "Failed"}}, "match_object"),
    "manifest against the stored object": ([POD], m.contain_element(AS_SENT), "match_object"),
    "partial dict in equal_object": (POD, m.equal_object({"status": POD["status"]}), "match_object"),
    "partial dict in be_equivalent_to": (POD, m.be_equivalent_to({"kind": "Pod"}), "match_object"),
    "partial dict in match_keys": (POD, m.match_keys({"kind": "Pod"}), "match_object"),
    "manifest in equal_object": (POD, m.equal_object(AS_SENT), "match_object"),
    "number against a boolean": (POD | {"spec": {"hostIPC": True}}, m.have_field("spec.hostIPC", 1), "True or False"),
    "partial metadata": (POD, m.have_field("metadata", {"name": "web"}), "match_object"),
    "partial condition": (POD, m.have_field("status.conditions", m.contain_element({"type": "Ready"})), "match_object"),
    "partial conditions": (
        POD,
        m.have_field("status.conditions", m.contain_elements({"type": "Ready"})),
        "match_object",
    ),
    "partial container": (POD, m.have_field("spec.containers", [{"name": "web"}]), "match_object"),
    "object against a list": ([POD], POD, "contain_element"),
    "number against a selection": (ScriptedSelection([]), 0, "have_len"),
    "None against a selection": (ScriptedSelection([]), m.be_none(), "be_empty"),
    "NotFound against a selection": (ScriptedSelection([]), m.be_not_found_error(), "be_empty"),
    "item against a list": (POD, m.have_field("metadata.finalizers", "example.com/cleanup"), "contain_element"),
    "map against a list": (POD, m.match_object({"spec": {"containers": {"name": "web"}}}), "Use a list"),
    "key against a map": (POD, m.have_field("metadata.labels", "app"), "have_key"),
    "choices against a value": (POD, m.have_field("status.phase", ["Running", "Failed"]), "be_element_of"),
    "tuple against a list": (POD, m.have_field("spec.containers[0].args", ("--port", "80")), "Use a list"),
    "datetime against text": (POD, m.have_field("status.phase", datetime.now(UTC)), "be_temporally"),
    "Enum against text": (POD, m.have_field("status.phase", Phase.RUNNING), ".value"),
    "bytes against text": (POD, m.have_field("status.phase", b"Running"), "Decode"),
    "pattern against text": ("web", re.compile("web"), "match_regexp"),
    "class against an instance": ("web", str, "be_instance_of"),
    "equal exception": (ValueError("no"), ValueError("no"), "match_error"),
    "keys against a list": ({"a": 1}.keys(), ["a"], "consist_of"),
    "method that was not called": (Path(), m.have_field("exists", True), "with_transform"),
}


@pytest.mark.parametrize(("subject", "expected", "meant"), MISTAKES.values(), ids=MISTAKES)
def test_negated_it_is_misuse(subject, expected, meant):
    with pytest.raises(MatcherMisuse, match=rf"could never fail.*{re.escape(meant)}"):
        expect(subject).not_to(expected)


@pytest.mark.parametrize(("subject", "expected", "meant"), MISTAKES.values(), ids=MISTAKES)
def test_not_negated_it_stays_a_failed_assertion(subject, expected, meant):
    failure_of(lambda: expect(subject).to(expected))


def never_in_history(expected):
    with record(Scripted(POD)) as history:
        history.should_never(expected)


NEGATIONS = {
    "not_": lambda expected: expect(POD).to(m.satisfy_all(m.not_(expected))),
    "eventually": lambda expected: eventually(ScriptedSelection([POD])).should_not(m.contain_element(expected)),
    "consistently": lambda expected: consistently(Scripted(POD)).should_not(expected),
    "unless": lambda expected: eventually(Scripted(POD), unless=expected).should(m.have_name("db")),
    "history": never_in_history,
    "PyHamcrest": lambda expected: hamcrest.assert_that(POD, hamcrest.not_(m.equal(expected))),
}


@pytest.mark.parametrize("negate", NEGATIONS.values(), ids=NEGATIONS)
@pytest.mark.parametrize("expected", ["web", {"kind": "Pod"}], ids=["name", "partial dict"])
def test_every_way_to_negate_refuses_it(negate, expected):
    with pytest.raises(MatcherMisuse, match="could never fail"):
        negate(expected)


RIGHT_USES = {
    "an earlier version": (POD, POD | {"status": POD["status"] | {"phase": "Pending"}}),
    "an empty dict against an object": (POD, {}),
    "an empty dict against a field": (POD, m.have_field("status", {})),
    "None against an object": (POD, None),
    "an empty list against a selection": (ScriptedSelection([POD]), []),
    "a list of mixed kinds": ([POD, "db"], m.contain_element("web")),
    "plain dicts": ({"a": 1, "b": 2}, {"a": 1}),
    "plain values of two types": ([1], "a"),
    "a list and a tuple": ([1], (1,)),
}


@pytest.mark.parametrize(("subject", "expected"), RIGHT_USES.values(), ids=RIGHT_USES)
def test_a_comparison_that_could_be_equal_still_passes(subject, expected):
    expect(subject).not_to(expected)


def test_under_pyhamcrest_one_choice_that_matches_is_enough():
    hamcrest.assert_that(POD, m.satisfy_any("gone", m.have_name("web")))


def test_a_wait_for_text_may_meet_an_object_first():
    assert eventually(in_turn(POD, "gone"), interval=0.001).should("gone") == "gone"


def test_a_dict_that_may_be_partial_or_an_earlier_version_warns_on_the_users_line():
    with pytest.warns(RuntimeWarning, match=r"leaves out fields, such as status\.podIP") as caught:
        expect(POD).not_to(m.have_field("status", {"phase": "Running"}))
    assert caught[0].filename == __file__


def test_a_json_pointer_is_no_path():
    with pytest.raises(MatcherMisuse, match="JSON pointer"):
        m.have_existing_field("/status/phase")


def test_a_type_given_as_an_events_reason_gets_a_warning():
    with pytest.warns(RuntimeWarning, match="type='Warning'"):
        m.have_event("Warning")


def test_a_failed_assertion_taken_for_the_expected_error_gets_a_warning():
    with pytest.warns(RuntimeWarning, match="a failed assertion"):
        expect(lambda: expect(1).to(2)).to(m.have_occurred())


def test_identity_with_a_number_given_as_text_is_a_near_miss():
    with pytest.raises(AssertionError, match="One is text"):
        expect(POD | {"spec": {"priority": 3}}).not_to(m.have_field("spec.priority", m.be_identical_to("3")))
