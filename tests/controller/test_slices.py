from datetime import UTC, datetime

import pytest
from hypothesis import given, settings, strategies as st

from kubeproof._formats.names import is_dns_label
from kubeproof.controller._model.jobs import QUEUE_NAME, SLICE_SIZE
from kubeproof.controller._model.meta import Key, annotations_of, merged, name_of, with_condition
from kubeproof.controller._model.pods import REQUIRED_AFFINITY, affinity_terms
from kubeproof.controller._model.workloads import checks_of, topology_assignment
from kubeproof.controller._runtime import Refusal
from kubeproof.controller._slice import plan, readiness, tpu
from kubeproof.controller._slice.defaults import with_slice_defaults
from tests.controller.objects import node, obj, template, workload

WORDS = st.text("a-.", min_size=1, max_size=60)
ADDRESSES = st.tuples(st.builds(Key, WORDS, WORDS), WORDS, st.integers(0, 11))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.sets(ADDRESSES, max_size=5))
def test_names_are_valid_short_and_distinct(addresses):
    names = {plan.slice_name(*address) for address in addresses}

    assert len(names) == len(addresses)
    assert all(is_dns_label(name) and len(name) <= 49 for name in names)


def tpu_template(topology="4x4x4", chips=64, **spec):
    pods = template({tpu.TOPOLOGY_ANNOTATION: topology}, {"nodeSelector": {tpu.ACCELERATOR_LABEL: "tpu7x"}, **spec})
    pods["spec"]["containers"][0]["resources"] = {"limits": {tpu.TPU: chips}}
    return pods


def wanted_on(*partitions):
    """The Slices of two replicas, on a Node of each of these partitions. "" has no label, and None no Node."""
    hosts = {f"n{number}": partition for number, partition in enumerate(partitions)}
    nodes = {host: node(host, {tpu.PARTITION_LABEL: at} if at else {}) for host, at in hosts.items() if at is not None}
    pod_set = {"name": "main", "count": 2, "template": tpu_template(), "topologyRequest": {"subGroupCount": 2}}
    assignment = {"name": "main", "topologyAssignment": topology_assignment(dict.fromkeys(hosts, 1))}
    return plan.wanted_slices(workload(pod_set, status={"admission": {"podSetAssignments": [assignment]}}), nodes.get)


@pytest.mark.parametrize(
    ("partitions", "expected"),
    [
        (["p", "q"], [["p"], ["q"]]),
        (["", ""], []),
        (["p", "p"], [[], []]),
        (["p", ""], [[], []]),
        ([None, None], [[], []]),
    ],
)
def test_no_slice_is_built_on_nodes_that_do_not_add_up(partitions, expected):
    assert [each["spec"]["partitionIds"] for each in wanted_on(*partitions)] == expected


def test_slices_on_other_partitions_are_replaced_but_a_lost_node_replaces_none():
    built = {name_of(each): each for each in wanted_on("p", "q")}

    assert [each["spec"]["partitionIds"] for each in plan.leftovers(built, wanted_on("p", "r"))] == [["q"]]
    assert plan.leftovers(built, wanted_on("p", None)) == []


def test_a_check_says_why_slices_are_missing():
    reported = readiness.reported(workload(), {"name": "c", "state": "Pending"}, wanted_on("p", "p"), {})

    assert "2 MISSING. The assigned Nodes do not" in checks_of(reported)["c"]["message"]


def test_only_a_slice_on_its_way_has_a_deadline_and_it_is_never_early():
    latest_birth = datetime(2026, 1, 1, 0, 0, 1, tzinfo=UTC).timestamp()

    assert readiness.deadline_of(obj("Slice"), 10) == latest_birth + 10
    assert readiness.deadline_of(with_condition(obj("Slice"), "Ready", True, "ACTIVE", ""), 10) is None


def defaulted(pods, parallelism=1):
    job = obj("Job", metadata={"labels": {QUEUE_NAME: "q"}}, spec={"template": pods, "parallelism": parallelism})
    return with_slice_defaults(job)["spec"]["template"]


def test_every_alternative_of_an_affinity_gains_the_health_requirement():
    terms = [{"matchExpressions": [{"key": zone, "operator": "Exists"}]} for zone in "ab"]
    pods = defaulted(tpu_template(affinity={"nodeAffinity": {REQUIRED_AFFINITY: {"nodeSelectorTerms": terms}}}))

    keys = [[each["key"] for each in term["matchExpressions"]] for term in affinity_terms(pods["spec"])]
    assert keys == [["a", tpu.HEALTH_LABEL], ["b", tpu.HEALTH_LABEL]]
    assert defaulted(pods) == pods


def test_a_template_keeps_its_own_view_on_health():
    pods = merged(tpu_template("4x4x8", 4), {"spec": {"nodeSelector": {tpu.HEALTH_LABEL: "HEALTHY"}}})

    assert defaulted(pods, 32)["spec"] == pods["spec"]
    assert annotations_of(defaulted(pods, 32))[SLICE_SIZE] == "16"


@pytest.mark.parametrize(
    ("topology", "chips", "pods"),
    [("4x4", 64, 1), ("2x2x1", 4, 1), ("0x4x4", 64, 1), ("4x4x8", 128, 1), ("4x4x4", "many", 1), ("4x4x4", 64, 0)],
)
def test_what_cannot_fill_whole_partitions_is_refused(topology, chips, pods):
    with pytest.raises(Refusal, match=r"^main: "):
        defaulted(tpu_template(topology, chips), pods)
