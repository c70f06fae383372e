"""Objects to judge, and a watch that plays a script, for faults and timings that no real server shows on demand."""

import copy
import json
import time
from collections import deque
from types import SimpleNamespace

import pytest
from kubernetes.client import ApiException

# Longer than a test may run. A wait with this time must end for another reason, so the test need not read a clock.
LONG = 90
TIME_LIMIT = pytest.mark.timeout(60)

API_VERSIONS = dict.fromkeys(["ConfigMap", "Event", "Pod", "Secret"], "v1") | {"Job": "batch/v1"}
API_VERSIONS |= dict.fromkeys(["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"], "apps/v1")


def api_error(reason="NotFound", code=404, message="it is not there", **details):
    error = ApiException(status=code, reason="phrase")
    status = {"kind": "Status", "status": "Failure", "reason": reason, "code": code, "message": message}
    error.body = json.dumps(status | {"details": details})
    return error


def raising(error):
    def subject():
        raise error

    return subject


def in_turn(*outcomes):
    """A function that returns or raises each outcome, and then the last for ever. It counts its `calls`."""

    def subject():
        outcome = outcomes[min(subject.calls, len(outcomes) - 1)]
        subject.calls += 1
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    subject.calls = 0
    return subject


def obj(kind="Workload", name="train", *, spec=None, status=None, **metadata):
    parts = {"spec": spec, "status": status}
    head = {
        "apiVersion": API_VERSIONS.get(kind, "example.test/v1"),
        "kind": kind,
        "metadata": {"name": name, "namespace": "team-a", **metadata},
    }
    return head | {key: part for key, part in parts.items() if part is not None}


def condition(type, status="True", **fields):
    return {"type": type, "status": status, **fields}


def with_conditions(*conditions, kind="Workload", **metadata):
    return obj(kind, status={"conditions": list(conditions)}, **metadata)


def in_phase(phase, name="train"):
    return obj(name=name, status={"phase": phase})


def failure_of(assertion):
    with pytest.raises(AssertionError) as caught:
        assertion()
    return str(caught.value)


class Gap(str):
    """In a script: the watch loses its place here, for this reason."""


class Scripted:
    """A handle whose watch plays `versions` (None: the object is missing). Only catching up finds the `late` ones."""

    def __init__(self, *versions, late=()):
        self._state, *rest = copy.deepcopy(versions)
        self._coming, self._late = deque(rest), deque(late)
        self.gap = None
        self.open_watches = 0

    def __str__(self):
        return "Workload team-a/train"

    def get(self):
        if self._state is None:
            raise api_error(message='workloads "train" not found')
        return self._state

    current = get

    def open_watch(self, timeout):
        self.open_watches += 1
        self.gap = None
        return self

    def close(self):
        self.open_watches -= 1

    def advance(self, timeout):
        if not self._coming:
            time.sleep(timeout)
            return None
        version = self._coming.popleft()
        if isinstance(version, Gap):
            self.gap = str(version)
            return SimpleNamespace(at=time.monotonic(), before=None, after=None)
        return SimpleNamespace(at=time.monotonic(), before=self._put(version), after=version)

    def catch_up(self, timeout):
        self._coming += self._late
        self._late.clear()
        while self._coming:
            yield self.advance(0)

    def _put(self, version):
        before, self._state = self._state, version
        return before


class ScriptedSelection(Scripted):
    """A selection that begins with `members`, into which each version is then put by name."""

    def __init__(self, members, *versions):
        super().__init__([], *versions)
        self._members = {member["metadata"]["name"]: member for member in members}

    def __str__(self):
        return "Slice objects where owned_by_train"

    def get(self):
        return list(self._members.values())

    current = get

    def _put(self, version):
        before = self._members.get(version["metadata"]["name"])
        self._members[version["metadata"]["name"]] = version
        return before


def running_pod():
    """A Pod as a server would store it."""
    container = {
        "name": "web",
        "image": "web:1",
        "args": ["--port", "80"],
        "env": [{"name": "MODE", "value": "fast"}, {"name": "WORKERS", "value": "4"}],
        "ports": [{"name": "http", "containerPort": 80}],
        "resources": {"requests": {"cpu": "1", "memory": "2Gi"}},
    }
    return obj(
        "Pod",
        "web",
        uid="7f3a",
        labels={"app": "web", "tier": "front", "shard1": "a", "team-a": "yes"},
        annotations={"example.com/resolved": "true"},
        finalizers=["example.com/cleanup"],
        ownerReferences=[{"apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": "1"}],
        spec={"priority": 3, "hostPID": True, "nodeName": "node-a", "containers": [container]},
        status={
            "phase": "Running",
            "podIP": "10.0.0.1",
            "conditions": [
                condition("Ready", reason="AllStarted", message="Every container runs"),
                condition("Resized", "False"),
            ],
        },
    )
