"""What a request can raise."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kubernetes.client.exceptions import ApiException

from kubeproof._formats.objects import Obj
from kubeproof._formats.redaction import redact_text


class ApiError(ApiException):
    """The server refused a request. `status` is the HTTP code, and `body` the text of the reply."""

    status: int
    body: str

    def __init__(self, status: int, body: str | bytes | None = None) -> None:
        text = body.decode(errors="replace") if isinstance(body, bytes) else body or ""
        self._status_object = _parse_status(text)
        self.message = str(self._status_object.get("message") or text.strip())
        super().__init__(status=status, reason=self._status_object.get("reason") or "")
        self.body = text

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.status, self.body)

    def __str__(self) -> str:
        return redact_text(f"{self.reason or 'HTTP error'} ({self.status}): {self.message}")

    def __repr__(self) -> str:
        return f"ApiError({str(self)!r})"


class UnknownKind(LookupError):
    """The cluster does not serve a kind, or serves several of that name. This is never a NotFound."""


class Unreachable(ConnectionError):
    """The server gave no complete answer before the deadline."""


REQUEST_ERRORS = (ApiError, Unreachable)


@contextmanager
def ignoring(*reasons: str) -> Iterator[None]:
    """Like `contextlib.suppress`, for API errors of the given reasons."""
    try:
        yield
    except ApiError as error:
        if error.reason not in reasons:
            raise


def status_error(status: Obj) -> ApiError:
    return ApiError(status.get("code") or 500, json.dumps({"kind": "Status", "status": "Failure", **status}))


def is_missing_route(error: ApiError) -> bool:
    """Tell "no such URL", which names no object, from "no such object"."""
    return error.status == 404 and not error._status_object.get("details")


def _parse_status(text: str) -> Obj:
    with suppress(ValueError):
        parsed = json.loads(text)
        if isinstance(parsed, dict):
            return parsed
    return {}
