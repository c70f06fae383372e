"""WORKLOAD: each queued job has one Workload, and runs only while that is admitted."""

from kubeproof.controller._model.jobs import JOB_KINDS
from kubeproof.controller._runtime import Manager
from kubeproof.controller._workload.ending import FinishReconciler
from kubeproof.controller._workload.reconciler import JobReconciler, Priorities


def install(manager: Manager, *, priorities: Priorities | None = None) -> None:
    for kind in JOB_KINDS:
        JobReconciler(manager, kind, priorities)
    FinishReconciler(manager)
