"""Objects for the tests of pure decisions, as the server would return them."""

from kubeproof.controller._model.meta import merged, with_condition

HOSTNAME = "kubernetes.io/hostname"


def obj(kind, name="it", *, api_version="kueue.x-k8s.io/v1beta2", version=1, metadata=None, **fields):
    own = {"name": name, "uid": f"uid-{name}", "resourceVersion": str(version), "generation": 1}
    own |= {"namespace": "team", "creationTimestamp": "2026-01-01T00:00:00Z"}
    return {"apiVersion": api_version, "kind": kind, "metadata": own | (metadata or {}), **fields}


def having(subject, *conditions, reason="Given"):
    for condition in conditions:
        subject = with_condition(subject, condition, True, reason, "")
    return subject


def template(annotations=None, spec=None, **requests):
    container = {"name": "main", "image": "pause", "resources": {"requests": requests}}
    return {"metadata": {"annotations": annotations or {}}, "spec": {"containers": [container], **(spec or {})}}


def pod_set(name="main", count=1, request=None, **requests):
    return merged({"name": name, "count": count, "template": template(**requests)}, {"topologyRequest": request})


def workload(*pod_sets, **fields):
    return merged(obj("Workload", spec={"podSets": list(pod_sets) or [pod_set(cpu=1)]}), fields)


def node(name, labels=None, *, spec=None, **allocatable):
    metadata, status = {"labels": {HOSTNAME: name, **(labels or {})}}, {"allocatable": {"pods": 110, **allocatable}}
    return having(obj("Node", name, api_version="v1", metadata=metadata, spec=spec or {}, status=status), "Ready")


def owned_by(subject, owner):
    reference = {field: owner[field] for field in ("apiVersion", "kind")} | {"controller": True}
    reference |= {field: owner["metadata"][field] for field in ("name", "uid")}
    return merged(subject, {"metadata": {"ownerReferences": [reference]}})
