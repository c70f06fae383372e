"""`python -m kubeproof.controller`"""

import logging
import signal
import sys
import threading
from contextlib import ExitStack

from kubernetes.config.config_exception import ConfigException

from kubeproof.cluster._client import REQUEST_ERRORS, Api, UnknownKind
from kubeproof.controller import _features
from kubeproof.controller._runtime import Manager, endpoints, serving
from kubeproof.controller._settings import Settings, parse_settings

log = logging.getLogger("controller")


def main() -> int:
    settings = parse_settings()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)-7s %(message)s")
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    try:
        run(settings, stop)
    except ConfigException as error:
        log.error("No cluster to work on: %s Set KUBECONFIG, or run in a Pod.", error)
    except UnknownKind as error:
        log.error("%s Or leave out, with --features, what needs it.", error)
    except (*REQUEST_ERRORS, OSError) as error:
        log.error("Cannot start: %s", error)
    else:
        return 0
    return 1


def run(settings: Settings, stop: threading.Event) -> None:
    manager = Manager(Api.from_environment(field_manager="kubeproof-controller"), selector=settings.selector)
    _features.install(manager, settings)
    ready = threading.Event()
    with ExitStack() as running:
        if settings.health_port:
            running.enter_context(serving(endpoints.health(ready), settings.host, settings.health_port))
        if settings.metrics_port:
            running.enter_context(serving(endpoints.metrics(), settings.host, settings.metrics_port))
        running.callback(manager.stop)
        if not manager.start(stop):
            return
        # Only now: an answer from a cache that is still filling would be wrong, and no answer is harmless.
        if settings.cert_dir:
            address = settings.webhook_host, settings.webhook_port
            running.enter_context(serving(manager.webhooks.routes, *address, cert_dir=settings.cert_dir))
        ready.set()
        log.info("Running %s", " ".join(settings.features))
        stop.wait()


if __name__ == "__main__":
    sys.exit(main())
