"""QUOTA: reserve quota for waiting Workloads, admit them once their checks pass, and evict them."""

from kubeproof.controller._quota.reconciler import AdmissionReconciler
from kubeproof.controller._quota.resolver import QueueResolver
from kubeproof.controller._quota.scheduler import Scheduler
from kubeproof.controller._runtime import Manager


def install(manager: Manager) -> None:
    resolver = QueueResolver(manager)
    Scheduler(manager, resolver)
    AdmissionReconciler(manager, resolver)
