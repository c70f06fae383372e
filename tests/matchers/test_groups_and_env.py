"""A custom kind is not taken for the built-in kind of that name, and the last of repeated `env` entries counts."""

import pytest

from kubeproof import matchers as m
from kubeproof.matchers import MatcherMisuse, expect
from tests.matchers.support import condition, failure_of, obj, with_conditions

CUSTOM = {"apiVersion": "example.test/v1"}
DEFAULT, OVERRIDE = {"name": "MODE", "value": "plain"}, {"name": "MODE", "value": "fancy"}


@pytest.mark.parametrize("kind", ["DaemonSet", "Deployment", "Job", "Node", "Pod"])
def test_be_ready_refuses_a_custom_kind_with_a_built_in_name(kind):
    with pytest.raises(MatcherMisuse, match="have_condition"):
        expect(with_conditions(condition("Ready"), condition("Complete"), kind=kind) | CUSTOM).to(m.be_ready())


def test_a_workload_without_a_status_is_not_ready():
    assert "status:  is absent" in failure_of(lambda: expect(obj("DaemonSet")).to(m.be_ready()))


def test_a_custom_kind_named_event_is_no_event():
    with pytest.raises(MatcherMisuse, match="expects Events"):
        expect([obj("Event") | CUSTOM]).not_to(m.have_event("Failed"))


def test_a_custom_kind_named_status_is_an_object_and_no_error():
    custom = obj("Status")
    expect(custom).to(m.have_name("train"))
    assert "there was no error" in failure_of(lambda: expect(lambda: custom).to(m.have_occurred()))


def test_a_custom_kind_whose_name_ends_in_list_is_one_object():
    expect(obj("AllowList") | {"items": []}).to(m.have_name("train"))


def pod(*env):
    return obj("Pod", spec={"containers": [{"name": "web", "env": list(env)}]})


ENV_MATCHERS = {
    "match_object": lambda entry: m.match_object(pod(entry)),
    "have_field": lambda entry: m.have_field("spec.containers[0].env[name=MODE].value", entry["value"]),
    "contain_element": lambda entry: m.have_field("spec.containers[0].env", m.contain_element(entry)),
    "contain_elements": lambda entry: m.match_object({"spec": {"containers": [{"env": m.contain_elements(entry)}]}}),
}


@pytest.mark.parametrize("have_entry", ENV_MATCHERS.values(), ids=ENV_MATCHERS)
def test_the_last_env_entry_counts(have_entry):
    expect(pod(DEFAULT, OVERRIDE)).to(have_entry(OVERRIDE))
    expect(pod(DEFAULT, OVERRIDE)).not_to(have_entry(DEFAULT))


@pytest.mark.parametrize("whole", [m.match_object, m.equal_object])
def test_repeated_env_entries_match_themselves_only_in_the_same_order(whole):
    expect(pod(DEFAULT, OVERRIDE)).to(whole(pod(DEFAULT, OVERRIDE)))
    expect(pod(DEFAULT, OVERRIDE)).not_to(whole(pod(OVERRIDE, DEFAULT)))
