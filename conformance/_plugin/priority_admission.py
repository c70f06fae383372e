"""The capability `priority-admission-off`: a cluster that accepts Pods whose PriorityClass does not exist."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from kubeproof.cluster._internal import ClusterSpec

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Api

PRIORITY_OFF = "priority-admission-off"

_POD_WITH_UNKNOWN_CLASS = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"generateName": "kubeproof-probe-", "namespace": "default"},
    "spec": {"priorityClassName": "kubeproof-no-such-class", "containers": [{"name": "probe", "image": "none"}]},
}


def without_priority_admission(spec: ClusterSpec) -> ClusterSpec:
    """An existing cluster cannot be changed, so its specification stays the same."""
    if spec.provider == "existing":
        return spec
    return replace(spec, api_server_flags=("--disable-admission-plugins=Priority", *spec.api_server_flags))


def has_priority_admission(api: "Api") -> bool:
    from kubeproof.cluster import ApiError

    with suppress(ApiError):
        api.create(_POD_WITH_UNKNOWN_CLASS, dry_run=True)
        return False
    return True
