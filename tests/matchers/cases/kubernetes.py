"""Cases for the matchers of Kubernetes objects."""

from kubeproof import matchers as m
from kubeproof.matchers._failures.request_text import FIELDS as REQUEST_FIELDS
from tests.matchers.cases.case import Cases
from tests.matchers.support import condition, in_phase, obj, with_conditions

case = CASES = Cases()

NOT_OBJECTS = [None, "x", 5, [obj()], {"a": 1}, {"kind": "PodList", "metadata": {}, "items": []}]
READY = condition("Ready", reason="Up", message="all is well")
case(
    m.have_condition,
    "Ready",
    good=[
        with_conditions(condition("Progressing"), READY, generation=2),
        with_conditions(READY | {"observedGeneration": 2}, generation=2),
    ],
    bad=[obj(), with_conditions(condition("Ready", "False")), with_conditions(condition("Other"))],
    undecided=[
        with_conditions(READY | {"observedGeneration": 1}, generation=2),
        with_conditions(condition("Ready", "False", observedGeneration=1), generation=2),
        obj(status={"observedGeneration": 1, "conditions": [READY]}, generation=2),
        with_conditions(READY, condition("Ready", "False")),
    ],
    wrong=[*NOT_OBJECTS, READY, obj(status={"conditions": "Ready"})],
)
case(
    m.have_condition,
    "Ready",
    stale_ok=True,
    good=[with_conditions(READY | {"observedGeneration": 1}, generation=2)],
    bad=[obj()],
)
case(
    m.have_condition,
    "Ready",
    False,
    good=[with_conditions(condition("Ready", "False"))],
    bad=[obj(), with_conditions(READY)],
)
case(
    m.have_condition,
    "Ready",
    reason="Up",
    message="is well",
    good=[with_conditions(READY)],
    bad=[
        with_conditions(each) for each in (READY | {"reason": "Upset"}, READY | {"message": "ill"}, condition("Ready"))
    ],
)
case(m.have_name, "train", good=[obj()], bad=[obj(name="other")], wrong=NOT_OBJECTS)
case(
    m.have_namespace, "team-a", good=[obj()], bad=[obj(namespace="b")], undecided=[{"metadata": {}}], wrong=NOT_OBJECTS
)
case(
    m.have_phase, "Running", good=[in_phase("Running")], bad=[in_phase("Pending")], undecided=[obj()], wrong=NOT_OBJECTS
)
case(
    m.have_label,
    "a.io/b",
    good=[obj(labels={"a.io/b": ""})],
    bad=[obj(), obj(annotations={"a.io/b": ""})],
    wrong=NOT_OBJECTS,
)
case(m.have_label, "a", "", good=[obj(labels={"a": ""})], bad=[obj(labels={"a": "x"}), obj()])
case(
    m.have_annotation,
    "a",
    m.have_prefix("x"),
    good=[obj(annotations={"a": "xy"})],
    bad=[obj(labels={"a": "x"})],
    wrong=NOT_OBJECTS,
)
case(
    m.have_finalizer,
    "a.io/b",
    good=[obj(finalizers=["c", "a.io/b"])],
    bad=[obj(), obj(finalizers=["a.io/bb"])],
    wrong=NOT_OBJECTS,
)
case(m.be_being_deleted, good=[obj(deletionTimestamp="2025-01-02T12:00:00Z")], bad=[obj()], wrong=NOT_OBJECTS)


def owned(namespace="team-a", **changes):
    return obj(
        "Pod", namespace=namespace, ownerReferences=[{"kind": "Workload", "name": "train", "uid": "1"} | changes]
    )


case(m.be_owned_by, obj(uid="1"), good=[owned()], bad=[obj(), owned(uid="2")], wrong=NOT_OBJECTS)
case(m.be_owned_by, obj(), good=[owned()], bad=[owned("team-b"), owned(kind="Job"), owned(name="other")])
case(
    m.be_controlled_by,
    obj(uid="1"),
    good=[owned(controller=True)],
    bad=[owned(), owned(uid="2", controller=True)],
    wrong=NOT_OBJECTS,
)


def event(**changes):
    return (
        obj("Event")
        | {"reason": "Failed", "type": "Warning", "message": "no quota", "involvedObject": {"uid": "1"}}
        | changes
    )


case(
    m.have_event,
    "Failed",
    type="Warning",
    message="quota",
    regarding=obj(uid="1"),
    good=[
        event(),
        [event(type="Normal"), event(message=None, note="quota", involvedObject=None, regarding={"uid": "1"})],
    ],
    bad=[[], [event(reason="Other"), event(type="Normal"), event(message="x"), event(involvedObject={"uid": "2"})]],
    wrong=[obj(), [obj()], None],
)


def pod(*containers, **spec):
    return obj("Pod", spec={"containers": list(containers), **spec})


def container(name="web", cpu="1", **fields):
    return {"name": name, "resources": {"requests": {"cpu": cpu}}, **fields}


case(
    m.match_object,
    """
    spec:
      containers:
      - {name: web, resources: {requests: {cpu: 1000m}}}
    """,
    good=[pod(container("log"), container(image="x")), pod(container(cpu=1))],
    bad=[obj(), pod(container(cpu="2")), pod(container("log")), pod(container(cpu="2"), container("log"))],
    wrong=[None, "spec: {}", [pod(container())]],
)
case(
    m.match_object,
    {"containers": [{"name": "a"}] * 2},
    good=[{"containers": [{"name": "a"}] * 2}],
    bad=[{"containers": [{"name": "a"}, {"name": "b"}]}],
)
case(
    m.match_object,
    {"ports": [{"port": 53, "protocol": "UDP"}]},
    good=[{"ports": [{"port": 53, "protocol": "TCP"}, {"port": 53, "protocol": "UDP"}]}],
    bad=[{"ports": [{"port": 53, "protocol": "TCP"}]}],
)
case(
    m.match_object,
    {"args": ["a", "b"]},
    good=[{"args": ["a", "b"]}],
    bad=[{"args": ["b", "a"]}, {"args": ["a", "b", "c"]}],
)
case(m.match_object, {"env": []}, good=[{"env": []}, {"a": 1}], bad=[{"env": [{"name": "A"}]}])
case(
    m.match_object,
    {"env": [{"name": "A", "value": "1"}]},
    good=[{"env": [{"name": "A", "value": "1"}]}],
    bad=[{"env": [{"name": "A", "value": "1000m"}]}],
    undecided=[{"env": [{"name": "A", "value": 1}]}],
)
case(
    m.match_object,
    {"data": {"sizeLimit": "1"}},
    good=[{"data": {"sizeLimit": "1"}}],
    bad=[{"data": {"sizeLimit": "1000m"}}],
)
case(
    m.match_object,
    {"limits": {"version": "1.10"}},
    good=[{"limits": {"version": "1.10"}}],
    bad=[{"limits": {"version": "1.1"}}],
)
case(m.match_object, {"a": None, "b": m.be_absent()}, good=[{}, {"a": None}], bad=[{"a": 0}, {"b": 0}])
case(m.match_object, {"a": m.not_(1)}, good=[{"a": 2}], bad=[{"a": 1}, {}])
case(
    m.match_object,
    {"env": [m.have_field("value", "1")]},
    good=[{"env": [{}, {"value": "1"}]}],
    bad=[{"env": []}],
    undecided=[{"env": [{}]}],
)
case(
    m.equal_object,
    pod(container(), container("log")),
    ignore=["status", "metadata.labels.x", "spec.containers[name=log].image"],
    good=[
        pod(container("log", image="x"), container(cpu="1000m"))
        | obj("Pod", uid="1", labels={"x": "1"}, status={"a": 1})
    ],
    bad=[
        pod(container()),
        pod(container(), container("log"), container("more")),
        pod(container(image="x"), container("log")),
        pod(container(), container("log")) | obj("Pod", labels={"y": "1"}),
    ],
    wrong=[None, [obj()]],
)


def rollout(kind, fields, spec=(), **changes):
    status = dict.fromkeys(fields.split(), 2) | {"observedGeneration": 3} | changes
    return obj(kind, spec={"replicas": 2, **dict(spec)}, status=status, generation=3)


REPLICAS = "replicas readyReplicas updatedReplicas availableReplicas"
DAEMONS = "desiredNumberScheduled currentNumberScheduled numberReady numberAvailable updatedNumberScheduled"
PARTITIONED = {"updateStrategy": {"rollingUpdate": {"partition": 1}}}
case(
    m.be_ready,
    good=[
        *(rollout(kind, REPLICAS) for kind in ("Deployment", "StatefulSet", "ReplicaSet")),
        rollout("Deployment", "", {"replicas": 0}),
        rollout("StatefulSet", REPLICAS, PARTITIONED, updatedReplicas=1),
        rollout("DaemonSet", DAEMONS),
        with_conditions(READY, kind="Pod"),
        with_conditions(condition("Complete"), kind="Job"),
    ],
    bad=[
        rollout("Deployment", REPLICAS, replicas=3),
        rollout("Deployment", REPLICAS, updatedReplicas=1),
        rollout("StatefulSet", REPLICAS, updatedReplicas=1),
        rollout("ReplicaSet", REPLICAS, availableReplicas=0),
        rollout("DaemonSet", DAEMONS, numberReady=1),
        obj("Pod", status={"phase": "Running"}),
        with_conditions(READY, kind="Pod", deletionTimestamp="2025-01-02T12:00:00Z"),
        with_conditions(condition("Failed"), kind="Job"),
    ],
    undecided=[rollout("Deployment", REPLICAS, observedGeneration=2), obj("DaemonSet", generation=1)],
    wrong=[with_conditions(READY), *NOT_OBJECTS],
)

METRICS = '# TYPE runs counter\nruns{queue="a",result="ok"} 3\nruns{queue="b",result="ok"} 0\n'
case(
    m.have_metric,
    "runs",
    labels={"queue": "a"},
    good=[METRICS],
    bad=["", 'runs{queue="b"} 1'],
    wrong=[None, "<html> not found </html>"],
)
case(
    m.have_metric,
    "runs",
    3,
    labels={"result": "ok"},
    good=[b'runs{result="ok"} 3.0'],
    bad=['runs{result="ok"} 4'],
    undecided=[METRICS, "run 3"],
)

REQUEST = dict.fromkeys(REQUEST_FIELDS) | {"verb": "patch", "kind": "Pod", "write": True, "code": 200}
case(m.have_request, "write", "Pod", good=[[REQUEST]], bad=[[], [REQUEST | {"write": False}]], wrong=[[obj()], None])
