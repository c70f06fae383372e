from fractions import Fraction

import pytest

from kubeproof._formats.objects import dig, is_true
from kubeproof.controller._model.meta import merged, reason_of, with_finalizer
from kubeproof.controller._model.pods import OnNode
from kubeproof.controller._model.workloads import SLICE_FINALIZER, assigned_hosts, checks_of, holds_quota, with_check
from kubeproof.controller._quota.admission import blocks_the_queue, try_to_reserve
from kubeproof.controller._quota.cluster_queues import ResolvedQueue
from kubeproof.controller._quota.fitting import Capacity, NoFit, fit
from kubeproof.controller._quota.lifecycle import advanced, is_waiting, reserved
from kubeproof.controller._quota.placement import Shape, lay_out, place
from kubeproof.controller._quota.usage import InQueue, OnHost
from tests.controller.objects import HOSTNAME, having, node, obj, pod_set, workload

LEVELS = ("block", "rack", HOSTNAME)


def cluster_queue(spec=None, **cpu_by_flavor):
    flavors = [
        {"name": name, "resources": [{"name": "cpu", "nominalQuota": cpu}]} for name, cpu in cpu_by_flavor.items()
    ]
    groups = [{"coveredResources": ["cpu"], "flavors": flavors}]
    return obj("ClusterQueue", "q", spec={"namespaceSelector": {}, "resourceGroups": groups, **(spec or {})})


def capacity(queue, *, nodes=(), reserved=None, running=None):
    topologies = {"t": obj("Topology", spec={"levels": [{"nodeLabel": level} for level in LEVELS]})}
    flavor = obj("ResourceFlavor", spec={"topologyName": "t"} if nodes else {})
    resolved = ResolvedQueue(queue, {"big": flavor, "small": flavor}, topologies, {})
    return Capacity(resolved, reserved or {}, running or {}, lambda shape: lay_out(nodes, shape))


def at(block, rack, name, cpu):
    return node(name, {"block": block, "rack": rack}, cpu=cpu)


def hosts_for(wanted, *nodes, **taken):
    [assignment] = fit(workload(wanted), capacity(cluster_queue(big=100), nodes=nodes, **taken))["podSetAssignments"]
    return assigned_hosts(assignment)


def test_a_workloads_own_pod_sets_count_against_one_another():
    admission = fit(workload(pod_set("a", cpu=2), pod_set("b", cpu=2)), capacity(cluster_queue(small=3, big=9)))

    assert [given["flavors"] for given in admission["podSetAssignments"]] == [{"cpu": "small"}, {"cpu": "big"}]


def test_quota_is_counted_exactly():
    left = capacity(cluster_queue(big="300m"), reserved={InQueue("q", "big", "cpu"): Fraction(1, 10)})

    assert fit(workload(pod_set(count=2, cpu="100m")), left)["podSetAssignments"][0]["resourceUsage"] == {"cpu": "200m"}
    with pytest.raises(NoFit, match="insufficient unused quota for cpu"):
        fit(workload(pod_set(cpu="200001u")), left)


def test_a_resource_without_quota_does_not_fit():
    with pytest.raises(NoFit, match="no quota for memory"):
        fit(workload(pod_set(cpu=1, memory="1Gi")), capacity(cluster_queue(big=9)))


def test_a_required_domain_is_known_by_its_whole_path():
    wanted = pod_set(count=2, cpu=1, request={"required": "rack"})
    apart = at("b1", "r1", "n1", 1), at("b2", "r1", "n2", 1)

    with pytest.raises(NoFit, match="Nodes with room"):
        hosts_for(wanted, *apart)
    assert hosts_for(wanted, *apart, at("b2", "r1", "n3", 1)) == {"n2": 1, "n3": 1}


def test_a_chunk_is_never_split():
    wanted = pod_set(count=4, cpu=1, request={"podSetSliceRequiredTopology": "rack", "podSetSliceSize": 2})
    racks = at("b", "r1", "n1", 1), at("b", "r2", "n2", 3), at("b", "r3", "n3", 1), at("b", "r3", "n4", 1)

    assert hosts_for(wanted, *racks) == {"n2": 2, "n3": 1, "n4": 1}


def test_pods_that_run_take_room_but_assigned_ones_do_not_take_it_twice():
    nodes, two = (at("b", "r", "n1", 3), at("b", "r", "n2", 3)), Fraction(2)
    running = {OnNode("n1", "cpu"): two}

    assert hosts_for(pod_set(count=2, cpu=1), *nodes, running=running) == {"n1": 1, "n2": 1}
    assert hosts_for(pod_set(cpu=1), *nodes, running=running, reserved={OnHost("n1", "cpu"): two}) == {"n1": 1}


@pytest.mark.parametrize("whole_level", [None, "block"])
def test_filling_a_cluster_looks_at_each_node_a_few_times(whole_level):
    nodes = [at(f"b{number // 20}", "r", f"n{number}", 1) for number in range(400)]
    layout, full, looks = lay_out(nodes, Shape((), LEVELS, whole_level, HOSTNAME)), set(), []

    def room(candidate):
        looks.append(candidate)
        return int(candidate["metadata"]["name"] not in full)

    for _ in nodes:
        full |= place(layout, 1, 1, room).keys()

    assert len(full) == len(nodes)
    assert len(looks) < 4 * len(nodes)


def judge(waiting, offered, *, blocked=False):
    return try_to_reserve(
        waiting, obj("LocalQueue", spec={"clusterQueue": "q"}), obj("Namespace"), offered, blocked=blocked
    )


@pytest.mark.parametrize(("strategy", "holds_up"), [("StrictFIFO", True), ("BestEffortFIFO", False)])
def test_only_a_strict_queue_waits_for_its_head(strategy, holds_up):
    offered = capacity(cluster_queue({"queueingStrategy": strategy}, big=1))

    assert blocks_the_queue(judge(workload(pod_set(cpu=2)), offered), offered) is holds_up
    assert not blocks_the_queue(judge(workload(), offered), offered)
    assert reason_of(judge(workload(), offered, blocked=True), "QuotaReserved") == "Pending"


def test_a_workload_that_makes_no_sense_is_told_so():
    judged = judge(workload(pod_set(cpu="lots")), capacity(cluster_queue(big=1)))

    assert reason_of(judged, "QuotaReserved") == "Inadmissible"
    assert "'lots' is not a quantity" in judged["status"]["conditions"][0]["message"]


CHECKS = [{"name": "always"}, {"name": "elsewhere", "onFlavors": ["small"]}]
QUEUE = cluster_queue({"admissionChecksStrategy": {"admissionChecks": CHECKS}}, big=9)


def with_state(state):
    return with_check(reserved(workload(), fit(workload(), capacity(QUEUE)), QUEUE), "always", state, "")


def settled(subject, *, job_stopped=True):
    for _ in range(5):
        subject = advanced(subject, QUEUE, job_stopped=job_stopped)
    assert advanced(subject, QUEUE, job_stopped=job_stopped) == subject
    return subject


def test_only_the_checks_of_its_flavors_apply():
    assert list(checks_of(with_state("Pending"))) == ["always"]
    assert not is_true(settled(with_state("Pending")), "Admitted")
    assert is_true(settled(with_state("Ready")), "Admitted")


def test_an_evicted_workload_keeps_its_quota_until_its_job_has_stopped():
    evicted = settled(with_state("Retry"), job_stopped=False)
    assert is_true(evicted, "Evicted")
    assert holds_quota(evicted)

    released = settled(evicted)
    assert is_waiting(released)
    assert dig(released, "status", "admission") is None
    assert not is_waiting(with_finalizer(released, SLICE_FINALIZER))


def test_a_rejected_workload_can_be_reactivated():
    rejected = settled(with_state("Rejected"))
    assert reason_of(rejected, "Evicted") == "DeactivatedDueToAdmissionCheck"
    assert not is_waiting(rejected)

    assert is_waiting(settled(merged(rejected, {"spec": {"active": True}})))


def test_a_finished_workload_is_left_alone():
    finished = having(with_state("Rejected"), "Finished")

    assert settled(finished) == finished
