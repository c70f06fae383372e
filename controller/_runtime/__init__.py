"""What any controller needs: caches that follow the cluster, reconcile loops, and a few HTTP endpoints."""

from kubeproof.controller._runtime import endpoints
from kubeproof.controller._runtime.informer import Informer
from kubeproof.controller._runtime.loop import Loop, Retry
from kubeproof.controller._runtime.manager import Manager
from kubeproof.controller._runtime.server import serving
from kubeproof.controller._runtime.webhooks import Refusal

__all__ = ["Informer", "Loop", "Manager", "Refusal", "Retry", "endpoints", "serving"]
