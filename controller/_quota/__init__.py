"""QUOTA: reserve quota for waiting Workloads, admit them once their checks pass, and evict them."""

from kubeproof.controller._quota.catalog import Catalog
from kubeproof.controller._quota.progress import Progress
from kubeproof.controller._quota.scheduler import Scheduler
from kubeproof.controller._runtime import Manager


def install(manager: Manager) -> None:
    catalog = Catalog(manager)
    Scheduler(manager, catalog)
    Progress(manager, catalog)
