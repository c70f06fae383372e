"""The controller's Prometheus metrics."""

from functools import partial

from prometheus_client import Counter, Gauge, Histogram

_counter = partial(Counter, namespace="kubeproof")

RECONCILES = _counter("reconciles", "Reconciles, by how they ended.", ["loop", "result"])
WRITES = _counter("writes", "Writes that the API server took, Events aside.", ["kind", "verb"])
LISTS = _counter("lists", "Times that a cache was filled from a list.", ["kind"])
REVIEWS = _counter("admission_reviews", "Webhook calls, by their answer.", ["kind", "result"])
RECONCILE_SECONDS = Histogram("reconcile_seconds", "How long a reconcile took.", ["loop"], namespace="kubeproof")
QUEUE_DEPTH = Gauge("queue_depth", "Keys that wait for a worker.", ["loop"], namespace="kubeproof")
