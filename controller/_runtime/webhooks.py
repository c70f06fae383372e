"""Mutating admission: each feature adds a function from an object to the object as it should be created."""

import base64
import json
import logging
from collections.abc import Callable
from http import HTTPStatus

from kubeproof._formats.objects import Obj, title_of
from kubeproof.controller._model.kinds import Kind
from kubeproof.controller._model.meta import merged
from kubeproof.controller._runtime import metrics
from kubeproof.controller._runtime.patches import json_patch
from kubeproof.controller._runtime.server import Reply, Routes

log = logging.getLogger(__name__)


class Refusal(Exception):
    """The object may not be created. The message goes to whoever tried."""


class Webhooks:
    def __init__(self, in_scope: Callable[[str], bool]) -> None:
        # Served even if no feature uses them, so that one webhook configuration suits any choice of features.
        self.routes: Routes = dict.fromkeys(["/mutate/pods", "/mutate/jobs"], self._review)
        self._in_scope = in_scope
        self._mutators: dict[tuple[str, str], list[Callable[[Obj], Obj]]] = {}

    def on_create(self, kind: Kind, mutate: Callable[[Obj], Obj]) -> None:
        self._mutators.setdefault((kind.api_version, kind.name), []).append(mutate)

    def _review(self, body: bytes) -> Reply:
        try:
            request = json.loads(body)["request"]
            uid, obj = request["uid"], merged(request["object"], {"metadata": {"namespace": request["namespace"]}})
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return Reply(HTTPStatus.BAD_REQUEST, b"not an AdmissionReview of a namespaced object\n")
        try:
            response = {"uid": uid, **self._answer(obj)}
        except Exception:
            log.exception("Cannot review %s", title_of(obj))
            return Reply(HTTPStatus.INTERNAL_SERVER_ERROR, b"see the controller's log\n")
        metrics.REVIEWS.labels(obj["kind"], "allowed" if response["allowed"] else "refused").inc()
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
        return Reply(HTTPStatus.OK, json.dumps(review).encode(), "application/json")

    def _answer(self, obj: Obj) -> Obj:
        mutated = obj
        if self._in_scope(obj["metadata"]["namespace"]):
            try:
                for mutate in self._mutators.get((obj["apiVersion"], obj["kind"]), []):
                    mutated = mutate(mutated)
            except Refusal as refusal:
                return {"allowed": False, "status": {"code": 403, "reason": "Forbidden", "message": str(refusal)}}
        if mutated == obj:
            return {"allowed": True}
        patch = json.dumps(list(json_patch(obj, mutated)))
        return {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(patch.encode()).decode()}
