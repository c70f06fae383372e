"""The health and metrics endpoints."""

import threading
from http import HTTPStatus

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from kubeproof.controller._runtime.server import Reply, Routes

_OK = Reply(HTTPStatus.OK, b"ok\n")
_STARTING = Reply(HTTPStatus.SERVICE_UNAVAILABLE, b"the caches are still filling\n")


def health(ready: threading.Event) -> Routes:
    return {"/healthz": lambda _: _OK, "/readyz": lambda _: _OK if ready.is_set() else _STARTING}


def metrics() -> Routes:
    return {"/metrics": lambda _: Reply(HTTPStatus.OK, generate_latest(), CONTENT_TYPE_LATEST)}
