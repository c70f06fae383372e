"""The controller as a process, on a real cluster."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
import urllib3

from kubeproof.cluster._host.ports import reserved_port
from kubeproof.controller._settings import FEATURES
from kubeproof.matchers import (
    be_absent,
    be_empty,
    consistently,
    eventually,
    expect,
    have_annotation,
    have_condition,
    have_field,
    have_len,
    not_,
)
from kubeproof.suites._jobs import job, pod, queued
from kubeproof.suites._objects import labelled
from kubeproof.suites._queues import KUEUE, cluster_queue, local_queue
from kubeproof.suites._timing import BRIEFLY
from kubeproof.suites._workloads import workload_of, workloads

COMMAND = [sys.executable, "-m", "kubeproof.controller"]
ANSWER = "yunikorn.apache.org/allow-preemption"


@contextmanager
def running(kubeconfig, *arguments):
    """Gives the process, once it is ready, and a function that gets a page from it."""
    with ExitStack() as stack:
        ports = {use: stack.enter_context(reserved_port()) for use in ("health", "metrics")}
        command = [*COMMAND, *arguments, *(f"--{use}-port={port}" for use, port in ports.items())]
        process = stack.enter_context(subprocess.Popen(command, env=os.environ | {"KUBECONFIG": str(kubeconfig)}))
        stack.callback(process.kill)

        def page(use, path):
            return urllib3.request("GET", f"http://127.0.0.1:{ports[use]}{path}", retries=False, timeout=30)

        eventually(lambda: page("health", "/readyz").status, timeout=60).should(200)
        yield process, page


def test_one_feature_runs_alone_serves_metrics_and_ends_cleanly(kube, kube_controller):
    kube_controller.stop()
    ignored = kube.create(cluster_queue(kube.namespace))
    queue = kube.create(local_queue("team", ignored.name))

    with running(kube_controller.kubeconfig, "--features=QUEUE") as (process, page):
        eventually(queue).should(have_condition("Active", "False", reason="ClusterQueueIsInactive"))
        writes = 'kubeproof_writes_total{kind="LocalQueue",verb="patch"}'
        eventually(lambda: writes in page("metrics", "/metrics").data.decode()).should(True)
        assert page("health", "/healthz").status == 200
        process.terminate()
        assert process.wait(timeout=30) == 0

    expect(ignored).to(have_field("status", be_absent()))


@pytest.mark.slow
@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_starts_alone(kube_controller, feature):
    kube_controller.stop()

    with running(kube_controller.kubeconfig, f"--features={feature}") as (process, _):
        process.terminate()
        assert process.wait(timeout=30) == 0


def test_without_a_cluster_it_says_what_to_set(tmp_path):
    env = os.environ | {"KUBECONFIG": str(tmp_path / "absent")}

    result = subprocess.run(COMMAND, env=env, capture_output=True, text=True, timeout=60)

    assert result.returncode == 1
    assert "Set KUBECONFIG" in result.stderr
    assert "Traceback" not in result.stderr


def test_with_a_selector_it_acts_only_on_what_has_the_label(kube, kube_controller):
    label = {"tenant": kube.namespace}
    kube_controller.restart(env={"KUBEPROOF_NAMESPACE_SELECTOR": f"tenant={kube.namespace}"})
    other = kube.new_namespace()
    kube.ref("Namespace", kube.namespace).patch({"metadata": {"labels": label}})
    foreign_queue = kube.create(cluster_queue(other.namespace))
    foreign_job = other.create(queued(job("train")))

    expect(kube.dry_run(pod("ours"))).to(have_annotation(ANSWER, "true"))
    expect(other.dry_run(pod("theirs"))).to(not_(have_annotation(ANSWER)))
    eventually(kube.create(labelled(cluster_queue(kube.namespace), label))).should(have_condition("Active"))
    workload_of(kube, kube.create(queued(job("train"))))
    consistently(workloads(other), duration=BRIEFLY).should(be_empty())
    expect(foreign_queue).to(have_field("status", be_absent()))

    kube.ref("Namespace", other.namespace).patch({"metadata": {"labels": label}})
    workload_of(other, foreign_job)


def test_it_records_events(kube, kube_controller):
    workload_of(kube, kube.create(queued(job("train"))))

    created = kube.all("Event", where=lambda event: event["reason"] == "CreatedWorkload")
    [event] = eventually(created).should(have_len(1))
    expect(event).to(have_field("involvedObject.name", "train"))


def test_a_waiting_job_takes_its_workload_along_as_it_changes(kube, kube_controller):
    train = kube.create(queued(job("train", completions=3)))
    workload = kube.ref("Workload", workload_of(kube, train).name, api_version=KUEUE)

    train.patch({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "other"}}})
    eventually(workload).should(have_field("spec.queueName", "other"))

    train.patch({"spec": {"parallelism": 3}})
    eventually(workload).should(have_field("spec.podSets[0].count", 3))


def test_a_job_whose_workload_is_refused_is_told_why(kube, kube_controller):
    kube.create(queued(job("train"), "Not_A_Name"))

    [event] = eventually(kube.all("Event", where=lambda event: event["reason"] == "FailedCreate")).should(have_len(1))
    assert "spec.queueName" in event["message"]
