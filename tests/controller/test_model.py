from fractions import Fraction

import pytest
from hypothesis import given, settings, strategies as st

from kubeproof._formats.objects import find_condition
from kubeproof.controller._model.meta import merged, with_condition
from kubeproof.controller._model.pods import REQUIRED_AFFINITY, accepts, requests_of
from kubeproof.controller._model.selectors import selects
from kubeproof.controller._model.workloads import assigned_hosts, topology_assignment
from kubeproof.controller._runtime.patches import json_patch, merge_patch
from tests.controller.objects import HOSTNAME, node, obj

FIELDS = st.sampled_from("abc")
LEAVES = st.sampled_from(["", "x", [1], {}])
OBJECTS = st.dictionaries(FIELDS, LEAVES | st.dictionaries(FIELDS, LEAVES))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(OBJECTS, OBJECTS)
def test_a_merge_patch_leads_from_one_state_to_the_other(before, after):
    assert merged(before, merge_patch(before, after)) == after
    assert merge_patch(after, after) == {}


def test_a_json_patch_escapes_its_paths():
    assert list(json_patch({"a": {"same": 1, "old": 1}}, {"a": {"same": 1, "x/y~": "v"}})) == [
        {"op": "remove", "path": "/a/old"},
        {"op": "add", "path": "/a/x~1y~0", "value": "v"},
    ]


def test_a_condition_keeps_its_time_until_its_status_changes():
    ready = {"type": "Ready", "status": "True", "reason": "Up", "message": "", "lastTransitionTime": "then"}
    thing = obj("Thing", status={"conditions": [ready]})

    assert with_condition(thing, "Ready", True, "Up", "") == thing
    assert find_condition(with_condition(thing, "Ready", True, "Still", ""), "Ready")["lastTransitionTime"] == "then"
    assert find_condition(with_condition(thing, "Ready", False, "Down", ""), "Ready")["lastTransitionTime"] is None


def needing(cpu, **fields):
    return {"resources": {"requests": {"cpu": cpu}}, **fields}


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        ({"containers": [needing("500m"), needing(1)]}, Fraction(3, 2)),
        ({"containers": [{"resources": {"limits": {"cpu": 4}}}]}, 4),
        ({"containers": [{"resources": {"limits": {"cpu": 4}, "requests": {"cpu": 1}}}]}, 1),
        ({"initContainers": [needing(5)], "containers": [needing(1)]}, 5),
        ({"initContainers": [needing(2, restartPolicy="Always")], "containers": [needing(1)]}, 3),
        ({"initContainers": [needing(2, restartPolicy="Always"), needing(5)], "containers": [needing(1)]}, 7),
        ({"containers": [needing(1)], "overhead": {"cpu": 1}}, 2),
    ],
)
def test_a_pod_needs_the_most_that_runs_at_once(spec, cpu):
    assert requests_of(spec) == {"cpu": cpu}


def test_a_negative_request_cannot_make_room():
    with pytest.raises(ValueError, match="cpu is negative"):
        requests_of({"containers": [needing("-1")]})


def requirement(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        (None, False),
        ({}, True),
        ({"matchLabels": {"size": "5"}}, True),
        ({"matchLabels": {"size": "6"}}, False),
        (requirement("size", "In", "4", "5"), True),
        (requirement("size", "NotIn", "5"), False),
        (requirement("other", "NotIn", "5"), True),
        (requirement("other", "Exists"), False),
        (requirement("other", "DoesNotExist"), True),
        (requirement("size", "Gt", "4"), True),
        (requirement("size", "Lt", "4"), False),
    ],
)
def test_selectors(selector, selected):
    assert selects(selector, {"size": "5"}) is selected


def affinity(*terms):
    return {"affinity": {"nodeAffinity": {REQUIRED_AFFINITY: {"nodeSelectorTerms": list(terms)}}}}


TAINTED = {"taints": [{"key": "k", "value": "v", "effect": "NoSchedule"}]}


@pytest.mark.parametrize(
    ("node_spec", "pod_spec", "accepted"),
    [
        ({}, {"nodeSelector": {"zone": "a"}}, True),
        ({}, {"nodeSelector": {"zone": "b"}}, False),
        ({"unschedulable": True}, {}, False),
        ({}, affinity(requirement("zone", "In", "b"), requirement("zone", "In", "a")), True),
        ({}, affinity(requirement("zone", "In", "b"), {}), False),
        (TAINTED, {}, False),
        (TAINTED, {"tolerations": [{"key": "k", "value": "v"}]}, True),
        (TAINTED, {"tolerations": [{"key": "k", "value": "w"}]}, False),
        (TAINTED, {"tolerations": [{"operator": "Exists"}]}, True),
        (TAINTED, {"tolerations": [{"operator": "Exists", "effect": "NoExecute"}]}, False),
    ],
)
def test_which_pods_a_node_accepts(node_spec, pod_spec, accepted):
    assert accepts(node("n", {"zone": "a"}, spec=node_spec), pod_spec) is accepted


def test_hosts_are_read_in_our_spelling_and_in_kueues():
    compact = [
        {"valuesPerLevel": [{"universal": "solo"}], "podCounts": {"universal": 3}},
        {
            "valuesPerLevel": [{"individual": {"prefix": "n-", "roots": ["1", "2"], "suffix": ".x"}}],
            "podCounts": {"universal": 2},
        },
    ]
    hosts = {"solo": 3, "n-1.x": 2, "n-2.x": 2}

    assert assigned_hosts({"topologyAssignment": {"levels": [HOSTNAME], "slices": compact}}) == hosts
    assert assigned_hosts({"topologyAssignment": topology_assignment(hosts)}) == hosts
