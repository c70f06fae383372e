"""Each simulated Pod state against a real kubelet's, field by field. Run with --kube-cluster=kind.

The real Pods all start at once, and are recorded. Each test puts a simulated Pod of the same spec into one's state.
"""

import json
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from kubeproof.matchers import (
    and_,
    contain_element,
    equal,
    eventually,
    have_condition,
    have_field,
    have_key,
    have_phase,
    match_object,
    record,
)

REAL_POD_TIMEOUT = 120
# Nothing listens on this port of the Node's own loopback interface.
ABSENT_IMAGE = "127.0.0.1:1/absent:1"
FINALIZER = "example.test/hold"
FAIL_ONCE = "test -e /scratch/ran || { touch /scratch/ran; sleep 2; exit 3; }; exec sleep 3600"


def container(name="main", script="trap 'exit 1' TERM; sleep 3600 & wait", **fields):
    return {"name": name, "command": ["sh", "-c", script], **fields}


def sidecar():
    return container("sidecar", "trap 'exit 0' TERM; sleep 3600 & wait", restartPolicy="Always")


def have_container(fields, *, init=False):
    key = "initContainerStatuses" if init else "containerStatuses"
    return have_field("status", and_(have_key(key), have_field(key, contain_element(match_object(fields)))))


def have_waiting(reason, *, init=False):
    return have_container({"state": {"waiting": {"reason": reason}}}, init=init)


class State(NamedTuple):
    spec: dict
    is_reached: object
    simulate: Callable = lambda nodes, pod: None
    # If given, the Pod is deleted once it matches.
    delete_when: object = None


SCRATCH = {"name": "scratch", "mountPath": "/scratch"}
RESOURCES = {"requests": {"cpu": "1m"}, "limits": {"memory": "64Mi"}}
STATES = {
    "running": State(
        {"containers": [container(resources=RESOURCES, volumeMounts=[SCRATCH | {"readOnly": True}])]},
        have_condition("Ready"),
    ),
    "host-network": State({"containers": [container()], "hostNetwork": True}, have_condition("Ready")),
    "initialized": State(
        {"initContainers": [container("setup", "true"), sidecar()], "containers": [container()]},
        have_condition("Ready"),
    ),
    "gated": State(
        {"containers": [container()], "readinessGates": [{"conditionType": "example.test/open"}]},
        have_condition("ContainersReady"),
    ),
    "not-ready": State(
        {"containers": [container(readinessProbe={"tcpSocket": {"port": 1}}), container("helper")]},
        and_(have_phase("Running"), have_condition("Ready", "False")),
        lambda nodes, pod: nodes.not_ready(pod, container="main"),
    ),
    "crash-loop": State(
        {"containers": [container(script="exit 3")]},
        have_waiting("CrashLoopBackOff"),
        lambda nodes, pod: nodes.crash_loop(pod, exit_code=3),
    ),
    "image-pull": State(
        {"containers": [container(image=ABSENT_IMAGE)]},
        have_waiting("ImagePullBackOff"),
        lambda nodes, pod: nodes.fail_image_pull(pod),
    ),
    "init-image-pull": State(
        {"initContainers": [container("setup", image=ABSENT_IMAGE)], "containers": [container()]},
        have_waiting("ImagePullBackOff", init=True),
        lambda nodes, pod: nodes.fail_image_pull(pod, image=ABSENT_IMAGE),
    ),
    "init-crash-loop": State(
        {"initContainers": [container("setup", "exit 3")], "containers": [container()]},
        have_waiting("CrashLoopBackOff", init=True),
        lambda nodes, pod: nodes.fail_init(pod, exit_code=3),
    ),
    "init-failed": State(
        {"initContainers": [container("setup", "exit 3")], "containers": [container()], "restartPolicy": "Never"},
        have_phase("Failed"),
        lambda nodes, pod: nodes.fail_init(pod, exit_code=3),
    ),
    "restarted": State(
        {"containers": [container(script=FAIL_ONCE, volumeMounts=[SCRATCH])]},
        and_(have_container({"restartCount": 1}), have_condition("Ready")),
        lambda nodes, pod: nodes.exit(pod, 3),
    ),
    "one-of-two-exited": State(
        {"containers": [container(script="exit 3"), container("helper")], "restartPolicy": "Never"},
        and_(have_phase("Running"), have_container({"state": {"terminated": {"exitCode": 3}}})),
        lambda nodes, pod: nodes.exit(pod, 3, container="main"),
    ),
    "succeeded": State(
        {"initContainers": [sidecar()], "containers": [container(script="sleep 1")], "restartPolicy": "OnFailure"},
        have_phase("Succeeded"),
        lambda nodes, pod: nodes.exit(pod, 0),
    ),
    "failed": State(
        {"containers": [container(script="exit 1")], "restartPolicy": "Never"},
        have_phase("Failed"),
        lambda nodes, pod: nodes.fail(pod),
    ),
    "deleted": State({"containers": [container()]}, have_phase("Failed"), delete_when=have_condition("Ready")),
    "deleted-before-start": State(
        {"containers": [container(image=ABSENT_IMAGE)]},
        have_phase("Failed"),
        lambda nodes, pod: nodes.fail_image_pull(pod),
        delete_when=have_waiting("ImagePullBackOff"),
    ),
}


def manifest(name, image, **more):
    spec = json.loads(json.dumps(STATES[name].spec))
    for each in spec["containers"] + spec.get("initContainers", []):
        each.setdefault("image", image)
    spec |= {"automountServiceAccountToken": False, "volumes": [{"name": "scratch", "emptyDir": {}}], **more}
    metadata = {"name": name, "finalizers": [] if STATES[name].delete_when is None else [FINALIZER]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def comparable(pod):
    """Every field of the status, with a placeholder for each value that differs between any two Pods."""
    status, metadata = pod["status"], pod["metadata"]
    text = json.dumps(status)
    for role in ("hostIP", "podIP"):
        text = text.replace(f'"{status.get(role)}"', f'"<{role}>"')
    text = text.replace(f"{metadata['namespace']}({metadata['uid']})", "<namespace>(<uid>)")
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:]+Z", "<time>", text)
    text = re.sub(r'"[^"]*[0-9a-f]{64}"', '"<id>"', text)
    status = json.loads(text)
    for each in status.get("containerStatuses", []) + status.get("initContainerStatuses", []):
        # These come from the image or the container runtime.
        each.pop("user", None)
        each["image"] = each["image"].removeprefix("docker.io/").removeprefix("library/")
        if "message" in (waiting := each["state"].get("waiting", {})):
            waiting["message"] = waiting["message"].partition(" ErrImagePull: ")[0]
    return status


@pytest.fixture(scope="module")
def real_versions(kube_module, pytestconfig):
    """Gives the versions of a real Pod that were in its state."""
    image = pytestconfig.getoption("kube_pod_image") or "busybox:1.37"
    with ExitStack() as stack:
        histories = {name: stack.enter_context(record(kube_module.ref("Pod", name))) for name in STATES}
        pods = {name: kube_module.create(manifest(name, image)) for name in STATES}

        def versions(name):
            seen = [pod for pod in histories[name].versions if isinstance(pod, dict)]
            state = STATES[name]
            if state.delete_when is not None and any(map(state.delete_when.matches, seen)):
                pods[name].delete()
            # The kubelet reports a back-off only when it next syncs the Pod, which a change makes it do now.
            pods[name].patch({"metadata": {"annotations": {"example.test/now": str(time.time())}}})
            return list(filter(state.is_reached.matches, seen))

        yield versions
        assert all(history.versions for history in histories.values())
    for pod in pods.values():
        pod.patch({"metadata": {"finalizers": None}})


@pytest.mark.parametrize("name", STATES)
def test_the_status_is_the_real_kubelets(real_versions, kube, kube_nodes, kube_pod_image, name):
    state = STATES[name]
    pod = kube.create(manifest(name, kube_pod_image, nodeName=kube_nodes.add().name))
    state.simulate(kube_nodes, pod)
    if state.delete_when is not None:
        eventually(pod).should(state.delete_when)
        pod.delete()
    simulated = eventually(pod).should(state.is_reached)
    pod.patch({"metadata": {"finalizers": None}})

    real = eventually(lambda: list(map(comparable, real_versions(name))), timeout=REAL_POD_TIMEOUT, interval=1)
    real.should(contain_element(equal(comparable(simulated))))


def test_a_node_has_the_real_kubelets_labels_and_information(kube, kube_nodes):
    real = next(node for node in kube.all("Node").get() if "kubeproof.test/simulated" not in node["metadata"]["labels"])
    simulated = kube_nodes.add().get()

    def kubelet_labels(node):
        return {key for key in node["metadata"]["labels"] if key.startswith(("kubernetes.io/", "beta.kubernetes.io/"))}

    def filled(node):
        return {key for key, value in node["status"]["nodeInfo"].items() if value and isinstance(value, str)}

    assert kubelet_labels(simulated) == kubelet_labels(real)
    assert filled(simulated) == filled(real)
    assert simulated["status"]["nodeInfo"]["kubeletVersion"] == real["status"]["nodeInfo"]["kubeletVersion"]
