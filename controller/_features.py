"""Switch the features on. They interact only through the cluster's objects, except that WORKLOAD calls PRIO."""

from kubeproof.controller import _owner, _preempt, _priority, _queues, _quota, _slice, _workload
from kubeproof.controller._runtime import Manager
from kubeproof.controller._settings import Settings


def install(manager: Manager, settings: Settings) -> None:
    features = settings.features
    if "QUEUE" in features:
        _queues.install(manager)
    if "PREEMPT" in features:
        _preempt.install(manager)
    if "PRIO" in features:
        _workload.install(manager, priorities=_priority.install(manager))
    elif "WORKLOAD" in features:
        _workload.install(manager)
    if "QUOTA" in features:
        _quota.install(manager)
    if "SLICE" in features:
        _slice.install(manager, activation_timeout=settings.activation_timeout)
    if "OWNER" in features:
        _owner.install(manager)
