"""`--kube-simulate`. The simulations are switched on the run's own cluster, which spares a start."""

import ipaddress

import pytest

from kubeproof.cluster._simulation.settings import parse_simulations
from kubeproof.cluster._simulation.simulator import configure_simulator
from kubeproof.matchers import (
    be_not_found_error,
    consistently,
    eventually,
    have_condition,
    have_event,
    have_field,
    have_len,
    have_phase,
    match_object,
)
from tests.objects import pod, pod_spec

pytestmark = pytest.mark.kube_exclusive

ZONE = "topology.kubernetes.io/zone"
PROBE = {"readinessProbe": {"tcpSocket": {"port": 80}}}


@pytest.fixture
def simulate(kube):
    api, access = kube._scope.admin, kube._scope.access
    yield lambda names, pod_cidr=None: configure_simulator(api, parse_simulations(names), pod_cidr)
    configure_simulator(api, access.simulations, access.pod_cidr)


def claim(name="data", **fields):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, **fields}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}


def storage_class(name, provisioner="simulated.kubeproof.test", **fields):
    identity = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name}}
    return identity | {"provisioner": provisioner, **fields}


def load_balancer(name="web", **fields):
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}], **fields}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def job(**fields):
    spec = {"backoffLimit": 0, "template": {"spec": pod_spec(restartPolicy="Never", **fields)}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "once"}, "spec": spec}


def volume_of(kube, data):
    return kube.ref("PersistentVolume", eventually(data).should(have_phase("Bound"))["spec"]["volumeName"])


def ingress_of(service):
    status = eventually(service).should(have_field("status.loadBalancer.ingress", have_len(1)))["status"]
    return status["loadBalancer"]["ingress"][0]["ip"]


def zones(kube):
    return {node["metadata"]["name"]: node["metadata"]["labels"].get(ZONE) for node in kube.all("Node").get()}


@pytest.mark.parametrize("before", ["none", "all"])
def test_nothing_is_simulated_unless_asked_for(kube, simulate, before):
    simulate(before)
    simulate("none")
    data, web, task = kube.create(claim()), kube.create(load_balancer()), kube.create(pod(restartPolicy="Never"))

    eventually(task, hold=0.7).should(have_phase("Running"))

    assert data.get()["status"] == {"phase": "Pending"}
    assert web.get()["status"] == {"loadBalancer": {}}
    assert kube.all("StorageClass").get() == []
    assert zones(kube) == {"kubeproof-node": None}


def test_a_claim_gets_a_volume_that_is_deleted_with_it(kube, simulate):
    simulate("volumes")
    data = kube.create(claim(accessModes=["ReadWriteMany"], volumeMode="Block"))
    volume = volume_of(kube, data)
    wanted = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteMany"], "storageClassName": "standard"}
    eventually(volume).should(match_object({"spec": wanted | {"volumeMode": "Block"}}))

    data.delete()

    eventually(volume).should(be_not_found_error())


def test_a_volume_of_a_retaining_class_stays(kube, simulate):
    simulate("volumes")
    kube.create(storage_class(kube.namespace, reclaimPolicy="Retain"))
    data = kube.create(claim(storageClassName=kube.namespace))
    volume = volume_of(kube, data)

    data.delete()

    eventually(volume, hold=0.2).should(have_phase("Released"))
    assert "deletionTimestamp" not in volume.get()["metadata"]
    volume.delete()


def test_a_claim_and_its_volume_expand(kube, simulate):
    simulate("volumes")
    data = kube.create(claim())
    volume = volume_of(kube, data)

    data.patch({"spec": {"resources": {"requests": {"storage": "2Gi"}}}})

    eventually(data).should(have_field("status.capacity.storage", "2Gi"))
    assert volume.get()["spec"]["capacity"] == {"storage": "2Gi"}


def test_a_claim_waits_for_its_first_consumer_and_stays_in_its_zone(kube, simulate):
    simulate("volumes,nodes")
    data = kube.create(claim(storageClassName="wait-for-first-consumer"))
    eventually(kube.all("Event")).should(have_event("WaitForFirstConsumer"))
    consistently(data, duration=0.1).should(have_phase("Pending"))

    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    eventually(kube.create(pod(volumes=volumes, nodeSelector={ZONE: "zone-b"}))).should(have_condition("Ready"))

    terms = volume_of(kube, data).get()["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"]
    assert terms == [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["zone-b"]}]}]


def test_the_claims_of_another_provisioner_are_left_to_it(kube, simulate):
    simulate("volumes")
    kube.create(storage_class(kube.namespace, "disk.example.test"))
    theirs = kube.create(claim("theirs", storageClassName=kube.namespace))
    eventually(kube.all("Event")).should(have_event("ExternalProvisioning"))

    volume_of(kube, kube.create(claim("ours")))

    assert theirs.get()["status"] == {"phase": "Pending"}


def test_each_load_balancer_gets_an_address_of_its_own(kube, simulate):
    simulate("load-balancers")
    assert ingress_of(kube.create(load_balancer("a"))) != ingress_of(kube.create(load_balancer("b")))


def test_a_load_balancer_gets_the_address_that_it_asks_for(kube, simulate):
    simulate("load-balancers")
    assert ingress_of(kube.create(load_balancer(loadBalancerIP="203.0.113.9"))) == "203.0.113.9"


@pytest.mark.parametrize("fields", [{"loadBalancerClass": "example.test/own"}, {"type": "NodePort"}])
def test_other_services_get_no_address(kube, simulate, fields):
    simulate("load-balancers")
    other = kube.create(load_balancer("other", **fields))
    ingress_of(kube.create(load_balancer()))
    assert other.get()["status"] == {"loadBalancer": {}}


def test_a_job_completes_by_itself(kube, simulate):
    simulate("jobs")
    sidecar = {"name": "proxy", "image": "none", "restartPolicy": "Always"}
    task = kube.create(job(initContainers=[sidecar], containers=[{"name": "main", "image": "none", **PROBE}]))
    eventually(task).should(have_condition("Complete"))


def test_only_pods_that_are_meant_to_end_succeed(kube, simulate):
    simulate("jobs")
    restarted = kube.create(pod("restarted"))
    server = kube.create(pod("server", restartPolicy="Never", containers=[{"name": "main", "image": "none", **PROBE}]))
    eventually(server).should(have_phase("Running"))

    eventually(kube.create(pod("task", restartPolicy="OnFailure"))).should(have_phase("Succeeded"))

    assert [each.get()["status"]["phase"] for each in (restarted, server)] == ["Running", "Running"]


def test_a_fault_keeps_a_pod_from_succeeding(kube, kube_nodes, simulate):
    simulate("jobs")
    kube_nodes.not_ready(kube.all("Pod"))
    task = kube.create(pod(restartPolicy="Never"))
    eventually(task, hold=0.7).should(have_phase("Running"))

    kube_nodes.recover()

    eventually(task).should(have_phase("Succeeded"))


def test_there_are_three_nodes_in_three_zones(kube, simulate):
    simulate("nodes")
    assert sorted(zones(kube).values()) == ["zone-a", "zone-b", "zone-c"]


def test_a_pod_waits_for_a_free_address_in_the_given_range(kube, simulate):
    simulate("none", pod_cidr="203.0.113.0/30")

    def address_of(handle):
        return eventually(handle).should(have_condition("Ready"))["status"]["podIP"]

    first, second = kube.create(pod("first")), kube.create(pod("second"))
    addresses = [address_of(first), address_of(second)]
    assert sorted(map(ipaddress.ip_address, addresses)) == list(ipaddress.ip_network("203.0.113.0/30").hosts())

    third = kube.create(pod("third"))
    eventually(kube.all("Event")).should(have_event("FailedCreatePodSandBox", message="--kube-pod-cidr"))
    first.delete()
    assert address_of(third) == addresses[0]
