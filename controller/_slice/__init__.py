"""SLICE: cluster-scoped TPU Slices for namespaced Workloads.

A cluster-scoped object cannot have a namespaced owner, so the garbage collector is no help. Annotations say whose a
Slice is, its name keeps it apart from all others, and a finalizer keeps the Workload until its Slices are gone.
"""

from kubeproof.controller._model.jobs import JOB_KINDS
from kubeproof.controller._model.kinds import ADMISSION_CHECK
from kubeproof.controller._model.meta import Key, with_active
from kubeproof.controller._runtime import Manager
from kubeproof.controller._slice.defaults import with_slice_defaults
from kubeproof.controller._slice.readiness import is_slice_check
from kubeproof.controller._slice.reconciler import SliceReconciler


def install(manager: Manager, *, activation_timeout: float) -> None:
    checks = manager.informer(ADMISSION_CHECK)

    def activate(key: Key) -> None:
        if (check := checks.get(key)) and is_slice_check(check):
            checks.update(check, with_active(check, True, "Active", "The slice controller is running"))

    manager.loop("admission-checks", activate).watch(checks)
    SliceReconciler(manager, activation_timeout)
    for kind in JOB_KINDS:
        manager.webhooks.on_create(kind, with_slice_defaults)
