"""Queues and what they refer to. Cluster-scoped objects are named after the test's namespace, which is unique."""

from collections.abc import Sequence
from typing import Any

from kubeproof.cluster import Handle, Kube
from kubeproof.matchers import eventually, have_condition
from kubeproof.suites._objects import Obj, manifest, set_condition, without_none

KUEUE = "kueue.x-k8s.io/v1beta2"
HOSTNAME = "kubernetes.io/hostname"


def local_queue(name: str, cluster_queue: str | None, *, api_version: str = KUEUE) -> Obj:
    return manifest(api_version, "LocalQueue", name, spec=without_none(clusterQueue=cluster_queue))


def cluster_queue(name: str, *resource_groups: Obj, checks: Sequence[str] = (), **spec: Any) -> Obj:
    """A ClusterQueue that is open to every namespace, unless `namespaceSelector` says otherwise."""
    strategy = {"admissionChecks": [{"name": check} for check in checks]} if checks else None
    defaults = {"namespaceSelector": {}, "resourceGroups": list(resource_groups), "admissionChecksStrategy": strategy}
    return manifest(KUEUE, "ClusterQueue", name, spec=without_none(**defaults | spec))


def resource_group(flavor: str, quotas: Obj) -> Obj:
    resources = [{"name": resource, "nominalQuota": quota} for resource, quota in quotas.items()]
    return {"coveredResources": list(quotas), "flavors": [{"name": flavor, "resources": resources}]}


def resource_flavor(name: str, **spec: Any) -> Obj:
    return manifest(KUEUE, "ResourceFlavor", name, spec=spec)


def topology(name: str, *levels: str) -> Obj:
    return manifest(KUEUE, "Topology", name, spec={"levels": [{"nodeLabel": level} for level in levels]})


def admission_check(name: str, controller: str = "kubeproof.test/suites") -> Obj:
    return manifest(KUEUE, "AdmissionCheck", name, spec={"controllerName": controller})


def add_check(kube: Kube, suffix: str = "check") -> str:
    """Create an active AdmissionCheck and return its name. The test stands in for its controller."""
    check = kube.create(admission_check(f"{kube.namespace}-{suffix}"))
    set_condition(check, "Active", "True", "Active")
    return check.name


def add_queue(kube: Kube, name: str = "team", *, quotas: Obj | None = None, **spec: Any) -> Handle:
    """Create a LocalQueue, its ClusterQueue and a flavor, and return the ClusterQueue."""
    flavor = kube.create(resource_flavor(f"{kube.namespace}-{name}"))
    queue = kube.create(cluster_queue(flavor.name, resource_group(flavor.name, quotas or {"cpu": 100}), **spec))
    kube.create(local_queue(name, queue.name))
    return queue


def open_queue(kube: Kube, name: str = "team", *, quotas: Obj | None = None, **spec: Any) -> Handle:
    """As `add_queue`, and wait until the ClusterQueue is active."""
    queue = add_queue(kube, name, quotas=quotas, **spec)
    eventually(queue).should(have_condition("Active"))
    return queue
