"""The faults of `kube_nodes`. These hold on every kind of cluster."""

import pytest

from kubeproof.cluster import ClusterError, Nodes
from kubeproof.matchers import (
    and_,
    be_not_found_error,
    consistently,
    contain_element,
    eventually,
    have_condition,
    have_event,
    have_field,
    have_phase,
    match_object,
    not_,
    record,
)
from tests.objects import config_map, pod

INIT = [{"name": "setup", "image": "none"}]
TWO_CONTAINERS = [{"name": "main", "image": "none"}, {"name": "proxy", "image": "proxy"}]
UNREACHABLE = "node.kubernetes.io/unreachable"


@pytest.fixture
def node(kube_nodes):
    return kube_nodes.add()


@pytest.fixture
def create_pod(kube, kube_nodes, node):
    def create(name="worker", labels=None, **fields):
        obj = pod(name, nodeName=node.name, tolerations=[kube_nodes.toleration], **fields)
        obj["metadata"]["labels"] = labels or {}
        return kube.create(obj)

    return create


@pytest.fixture
def ready_pod(create_pod):
    def create(*args, **fields):
        created = create_pod(*args, **fields)
        eventually(created).should(have_condition("Ready"))
        return created

    return create


def have_container(fields, *, index=0, init=False):
    return have_field(f"status.{'initContainer' if init else 'container'}Statuses[{index}]", match_object(fields))


def waiting(reason):
    return {"state": {"waiting": {"reason": reason}}}


def test_a_pod_turns_unready_and_ready_again(kube_nodes, ready_pod):
    worker = ready_pod()

    kube_nodes.not_ready(worker)
    eventually(worker).should(
        and_(have_condition("Ready", "False", reason="ContainersNotReady"), have_phase("Running"))
    )

    kube_nodes.recover(worker)
    eventually(worker).should(and_(have_condition("Ready"), have_container({"restartCount": 0})))


def test_one_container_turns_unready(kube_nodes, ready_pod):
    worker = ready_pod(containers=TWO_CONTAINERS)
    kube_nodes.not_ready(worker, container="proxy")
    eventually(worker).should(have_condition("Ready", "False", message=r"unready status: [proxy]"))


def test_pods_that_match_a_selector_are_never_ready(kube, kube_nodes, create_pod, ready_pod):
    kube_nodes.not_ready(kube.all("Pod", labels="app in (db, cache)"))

    with record(kube.all("Pod", labels={"app": "db"})) as history:
        database = create_pod("db", {"app": "db"})
        eventually(database).should(have_phase("Running"))
        ready_pod("web", {"app": "web"})

    history.should_never(contain_element(have_condition("Ready")))


def test_a_pod_recovers_when_it_no_longer_matches_the_selector(kube, kube_nodes, ready_pod):
    database = ready_pod("db", {"app": "db"})
    kube_nodes.not_ready(kube.all("Pod", labels={"app": "db"}))
    eventually(database).should(have_condition("Ready", "False"))

    database.patch({"metadata": {"labels": {"app": "web"}}})

    eventually(database).should(have_condition("Ready"))


def test_a_fault_on_one_pod_spares_its_replacement(kube_nodes, ready_pod):
    worker = ready_pod()
    kube_nodes.crash_loop(worker)
    worker.delete()
    eventually(worker).should(be_not_found_error())

    eventually(ready_pod()).should(have_container({"restartCount": 0}))


def test_a_pod_crash_loops_until_it_recovers(kube, kube_nodes, ready_pod):
    worker = ready_pod()

    kube_nodes.crash_loop(worker, exit_code=3)
    crashed = waiting("CrashLoopBackOff") | {"lastState": {"terminated": {"exitCode": 3}}}
    eventually(worker).should(and_(have_container(crashed), have_condition("Ready", "False"), have_phase("Running")))
    eventually(kube.all("Event")).should(have_event("BackOff", type="Warning"))

    kube_nodes.recover()
    eventually(worker).should(and_(have_condition("Ready"), have_container({"lastState": crashed["lastState"]})))


def test_a_crash_fails_a_pod_that_is_never_restarted(kube_nodes, ready_pod):
    worker = ready_pod(restartPolicy="Never")
    kube_nodes.crash_loop(worker, exit_code=3)
    eventually(worker).should(and_(have_phase("Failed"), have_container({"state": {"terminated": {"exitCode": 3}}})))


def test_a_pod_cannot_pull_its_image_until_it_recovers(kube_nodes, ready_pod):
    worker = ready_pod()

    kube_nodes.fail_image_pull(worker)
    eventually(worker).should(and_(have_phase("Pending"), have_container(waiting("ImagePullBackOff"))))

    kube_nodes.recover(worker)
    eventually(worker).should(have_condition("Ready"))


def test_a_pod_starts_once_its_bad_image_is_replaced(kube, kube_nodes, create_pod):
    kube_nodes.fail_image_pull(kube.all("Pod"), image="db:typo")
    worker = create_pod(image="db:typo")
    eventually(worker).should(have_container(waiting("ImagePullBackOff")))

    worker.update(lambda obj: obj["spec"]["containers"][0].update(image="db:2"))

    eventually(worker).should(and_(have_condition("Ready"), have_container({"image": "db:2"})))


@pytest.mark.parametrize("policy", ["Always", "OnFailure"])
def test_an_init_container_fails_until_it_recovers(kube_nodes, ready_pod, policy):
    worker = ready_pod(initContainers=INIT, restartPolicy=policy)

    kube_nodes.fail_init(worker)
    eventually(worker).should(
        and_(
            have_phase("Pending"),
            have_condition("Initialized", "False"),
            have_container(waiting("CrashLoopBackOff"), init=True),
            have_container(waiting("PodInitializing")),
        )
    )

    kube_nodes.recover(worker)
    eventually(worker).should(and_(have_condition("Initialized"), have_condition("Ready")))


def test_a_failing_init_container_fails_a_pod_that_is_never_restarted(kube_nodes, ready_pod):
    worker = ready_pod(initContainers=INIT, restartPolicy="Never")
    kube_nodes.fail_init(worker, exit_code=2)
    failed = have_container({"state": {"terminated": {"exitCode": 2}}}, init=True)
    eventually(worker).should(and_(have_phase("Failed"), failed))


@pytest.mark.parametrize(("policy", "code"), [("Always", 0), ("Always", 7), ("OnFailure", 7)])
def test_a_container_that_exits_is_restarted(kube_nodes, create_pod, policy, code):
    worker = create_pod(restartPolicy=policy)
    kube_nodes.exit(worker, code)
    restarted = {"restartCount": 1, "lastState": {"terminated": {"exitCode": code}}}
    eventually(worker).should(and_(have_container(restarted), have_condition("Ready")))


@pytest.mark.parametrize(
    ("policy", "code", "phase"), [("OnFailure", 0, "Succeeded"), ("Never", 0, "Succeeded"), ("Never", 7, "Failed")]
)
def test_a_container_that_exits_ends_its_pod(kube_nodes, create_pod, policy, code, phase):
    worker = create_pod(restartPolicy=policy)
    kube_nodes.exit(worker, code)
    eventually(worker).should(and_(have_phase(phase), have_container({"state": {"terminated": {"exitCode": code}}})))


def test_a_pod_ends_only_with_its_last_container(kube_nodes, create_pod):
    worker = create_pod(containers=TWO_CONTAINERS, restartPolicy="Never")

    kube_nodes.exit(worker, 7, container="main")
    consistently(worker, duration=0.1).should(and_(have_phase("Running"), have_condition("Ready", "False")))

    kube_nodes.exit(worker, 0, container="proxy")
    eventually(worker).should(have_phase("Failed"))


def test_a_node_goes_not_ready_and_comes_back(kube_nodes, node, ready_pod):
    kept, deleted = ready_pod("kept"), ready_pod("deleted")
    tainted = have_field("spec.taints", contain_element(match_object({"key": UNREACHABLE, "effect": "NoExecute"})))

    kube_nodes.not_ready(node)
    eventually(node).should(and_(have_condition("Ready", "Unknown"), tainted))
    eventually(kept).should(and_(have_condition("Ready", "False"), have_phase("Running")))
    deleted.delete()
    consistently(deleted, duration=0.2).should(have_phase("Running"))

    kube_nodes.recover(node)
    eventually(node).should(have_condition("Ready"))
    eventually(lambda: node.get()["spec"].get("taints", [])).should(
        not_(contain_element(have_field("key", UNREACHABLE)))
    )
    eventually(kept).should(have_condition("Ready"))
    eventually(deleted).should(be_not_found_error())


def test_a_pod_is_evicted_once_its_toleration_runs_out(kube, kube_nodes, node):
    impatient = {"key": UNREACHABLE, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}
    worker = kube.create(pod(nodeName=node.name, tolerations=[impatient]))
    eventually(worker).should(have_condition("Ready"))

    kube_nodes.not_ready(node)

    eventually(worker).should(have_condition("DisruptionTarget", reason="DeletionByTaintManager", stale_ok=True))


def test_a_selector_spares_the_pods_of_other_tests(kube, kube_nodes, another_test):
    kube_nodes.not_ready(kube.all("Pod"))
    other, scope = another_test()
    worker = other.create(pod(nodeName=Nodes(scope).add().name))
    eventually(worker).should(have_condition("Ready"))


def test_on_a_shared_cluster_only_the_tests_own_node_may_go_not_ready(node, another_test):
    _, scope = another_test()
    with pytest.raises(ClusterError, match=r"kube_nodes\.add\(\)"):
        Nodes(scope, shares_cluster=True).not_ready(node)


def test_an_ended_pod_takes_no_fault(kube_nodes, create_pod):
    worker = create_pod()
    kube_nodes.succeed(worker)
    with pytest.raises(ClusterError, match="has already succeeded"):
        kube_nodes.crash_loop(worker)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda nodes, kube, pod: nodes.not_ready(pod, container="mian"), ValueError, "no container named 'mian'"),
        (lambda nodes, kube, pod: nodes.exit(pod, 1, container="mian"), ValueError, "named 'mian', only: main"),
        (lambda nodes, kube, pod: nodes.fail_init(pod), ValueError, "has no init container"),
        (lambda nodes, kube, pod: nodes.fail_image_pull(pod, image="x"), ValueError, "with the image 'x'"),
        (lambda nodes, kube, pod: nodes.crash_loop(pod, exit_code=0), ValueError, "from 1 to 255, not 0"),
        (lambda nodes, kube, pod: nodes.exit(pod, "1"), ValueError, "from 0 to 255, not '1'"),
        (lambda nodes, kube, pod: nodes.recover(pod), ValueError, "No fault was given for Pod"),
        (lambda nodes, kube, pod: nodes.not_ready({"app": "db"}), TypeError, r'kube\.all\("Pod", labels='),
        (lambda nodes, kube, pod: nodes.not_ready(kube.all("Secret")), TypeError, "must be of Pods"),
        (lambda nodes, kube, pod: nodes.not_ready(kube.all("Pod", where=bool)), ValueError, "where= cannot be used"),
        (lambda nodes, kube, pod: nodes.crash_loop(config_map()), TypeError, "takes a Pod, not a ConfigMap"),
    ],
)
def test_a_fault_that_could_do_nothing_is_refused(kube, kube_nodes, create_pod, call, error, message):
    with pytest.raises(error, match=message):
        call(kube_nodes, kube, create_pod())
