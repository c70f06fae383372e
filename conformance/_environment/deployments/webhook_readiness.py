"""Whether the API server could call a replica's webhooks and APIServices now."""

import base64
import time

from kubeproof._formats.objects import dig, find_condition, is_true, title_of
from kubeproof.cluster._internal import Api, CertificateAuthority, ignoring
from kubeproof.conformance._environment.deployments.probes import handshake_problem
from kubeproof.conformance._environment.deployments.replica import Replica
from kubeproof.conformance._environment.deployments.router import Route, Router
from kubeproof.conformance._environment.deployments.service_references import is_api_service, is_never_called

# The API server reads webhook configurations from a cache, and nothing tells when that has caught up.
_CACHE_DELAY = 0.25
_RECHECK = "kubeproof.test/recheck"


class WebhookReadiness:
    def __init__(self, api: Api, router: Router, fallback_authority: CertificateAuthority) -> None:
        self._api, self._router, self._fallback = api, router, fallback_authority
        # When each version of the callers was first seen.
        self._first_seen: dict[object, float] = {}

    def problem(self, replica: Replica) -> str | None:
        routes = [route for route in self._router.update() if route.workload is replica.workload]
        routes = [route for route in routes if not is_never_called(route.caller)]
        versions = frozenset((title_of(each.caller), each.caller["metadata"].get("generation")) for each in routes)
        first_seen = self._first_seen.setdefault(versions, time.monotonic())
        handshakes = {(each.container_port, each.reference.dns_name, each.reference.authority): each for each in routes}
        for route in handshakes.values():
            if problem := self._handshake_problem(replica, route):
                return f"{title_of(route.caller)} cannot call it: {problem}"
        for route in routes:
            if is_api_service(route.caller) and not is_true(route.caller, "Available"):
                self._have_rechecked(route)
                reason = dig(find_condition(route.caller, "Available"), "message")
                return f"{title_of(route.caller)} is not available ({reason})"
        return "its webhooks keep changing" if routes and time.monotonic() < first_seen + _CACHE_DELAY else None

    def _handshake_problem(self, replica: Replica, route: Route) -> str | None:
        port, reference = route.container_port, route.reference
        problem = handshake_problem(replica.connect, port, reference.dns_name, reference.authority)
        # A chart's Job would replace whatever caBundle there is, such as one that an earlier run left.
        if problem and not handshake_problem(replica.connect, port, reference.dns_name, self._fallback.pem.encode()):
            reference.config["caBundle"] = base64.b64encode(self._fallback.pem.encode()).decode()
            with ignoring("Conflict", "NotFound"):
                self._api.replace(route.caller)
        elif problem and reference.lacks_authority:
            return f"it has no caBundle, and nothing has injected one; also, {problem}"
        return problem

    def _have_rechecked(self, route: Route) -> None:
        """The API server checks an unavailable APIService ever more rarely, but at once when it changes."""
        patch = {"metadata": {"annotations": {_RECHECK: str(int(time.time()))}}}
        with ignoring("NotFound"):
            self._api.patch(self._api.resource_of(route.caller), None, route.caller["metadata"]["name"], patch)
