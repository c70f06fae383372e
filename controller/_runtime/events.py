"""Kubernetes Events. They are sent in the background, and dropped rather than allowed to hold up any work."""

import logging
import queue
import threading
import time
from contextlib import suppress

from kubeproof._formats.names import MAX_LABEL, with_digest
from kubeproof._formats.objects import Obj, timestamp, title_of
from kubeproof.cluster._client import REQUEST_ERRORS, Api, UnknownKind, ignoring

log = logging.getLogger(__name__)

_BACKLOG = 1000


class Events:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._backlog: queue.Queue[Obj | None] = queue.Queue(_BACKLOG)
        self._sender = threading.Thread(target=self._send, name="events", daemon=True)

    def normal(self, obj: Obj, reason: str, message: str) -> None:
        self._record(obj, "Normal", reason, message)

    def warning(self, obj: Obj, reason: str, message: str) -> None:
        self._record(obj, "Warning", reason, message)

    def start(self) -> None:
        self._sender.start()

    def stop(self, deadline: float) -> None:
        if self._sender.is_alive():
            with suppress(queue.Full):
                self._backlog.put_nowait(None)
                self._sender.join(max(0, deadline - time.monotonic()))

    def _record(self, obj: Obj, severity: str, reason: str, message: str) -> None:
        log.info("%s: %s: %s", title_of(obj), reason, message)
        subject = {field: obj["metadata"][field] for field in ("namespace", "name", "uid", "resourceVersion")}
        # The name is a digest of the content, so the same Event about the same version is created once.
        name = with_digest(subject["name"], of=[*subject.values(), reason, message], limit=MAX_LABEL)
        now = timestamp()
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": subject["namespace"], "name": name},
            "involvedObject": {"apiVersion": obj["apiVersion"], "kind": obj["kind"], **subject},
            "source": {"component": "kubeproof-controller"},
            "type": severity,
            "reason": reason,
            "message": message,
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        }
        with suppress(queue.Full):
            self._backlog.put_nowait(event)

    def _send(self) -> None:
        while event := self._backlog.get():
            try:
                with ignoring("AlreadyExists"):
                    self._api.create(event)
            except (*REQUEST_ERRORS, UnknownKind) as error:
                log.info("Dropped an Event: %s", error)
