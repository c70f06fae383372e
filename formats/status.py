"""The API server's Status: reading one out of a reply or any client's exception, and what its reason means."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

# Each reason, with the HTTP code that stands for it when a reply gives no known reason.
REASONS: dict[str, int | None] = {
    "AlreadyExists": None,
    "BadRequest": 400,
    "Conflict": 409,
    "Expired": None,
    "Forbidden": 403,
    "Gone": 410,
    "InternalError": 500,
    "Invalid": 422,
    "MethodNotAllowed": 405,
    "NotAcceptable": 406,
    "NotFound": 404,
    "RequestEntityTooLarge": 413,
    "ServerTimeout": None,
    "ServiceUnavailable": 503,
    "StorageReadError": None,
    "Timeout": 504,
    "TooManyRequests": 429,
    "Unauthorized": 401,
    "UnsupportedMediaType": 415,
}
_CODE_ALWAYS_COUNTS = (413, 429)
# These may be raised from an API error, but are not one: an unserved kind shows as a 404, for example.
_NEVER_API_ERRORS = {"UnknownKind", "ResourceNotFoundError", "AssertionError"}
_WATCH_ERROR = re.compile(r"(?P<reason>[A-Za-z]+): (?P<message>.*)", re.DOTALL)


@dataclass(frozen=True)
class Cause:
    reason: str = ""
    field: str = ""
    message: str = ""


@dataclass(frozen=True)
class Status:
    """A failure that the server reported. Fields that it left out are empty."""

    code: int
    reason: str = ""
    message: str = ""
    name: str = ""
    kind: str = ""
    causes: tuple[Cause, ...] = ()

    def has_reason(self, reason: str) -> bool:
        """Decide as apimachinery's IsNotFound, IsConflict and the like do."""
        if self.reason == reason:
            return True
        code_counts = self.reason not in REASONS or self.code in _CODE_ALWAYS_COUNTS
        return code_counts and self.code == REASONS.get(reason)

    def __str__(self) -> str:
        label = f"{self.reason} ({self.code})" if self.reason else f"HTTP {self.code}"
        return f"{label}: {self.message}" if self.message else label


def read_status(code: int, body: object) -> Status:
    """The Status of a failed reply. The body may be JSON, parsed or not, plain text, bytes or nothing."""
    text = body.decode(errors="replace") if isinstance(body, bytes) else body
    try:
        parsed = json.loads(text) if isinstance(text, str) else text
    except (ValueError, RecursionError):
        parsed = None
    return failure_in(parsed, code=code) or Status(code, message=str(text or "").strip())


def failure_in(value: object, *, code: int = 0) -> Status | None:
    """The failure in a Status dict or in a watch's ERROR event. None for any other value."""
    if isinstance(value, Mapping) and value.get("type") == "ERROR":
        value = value.get("object")
    if not isinstance(value, Mapping) or value.get("status") == "Success":
        return None
    if value.get("kind") != "Status" and (value.get("kind") or value.get("status") != "Failure"):
        return None
    if value.get("apiVersion") not in (None, "", "v1", "meta.k8s.io/v1"):  # a custom kind may be named Status too
        return None
    details = value["details"] if isinstance(value.get("details"), Mapping) else {}
    causes = details["causes"] if isinstance(details.get("causes"), list) else []
    return Status(
        value["code"] if isinstance(value.get("code"), int) and value["code"] else code,
        _text(value, "reason"),
        _text(value, "message"),
        _text(details, "name"),
        _text(details, "kind"),
        tuple(_cause(cause) for cause in causes if isinstance(cause, Mapping)),
    )


def statuses_of(error: BaseException) -> list[Status]:
    """What the server said, following `raise ... from`. Several for a batch; none if this is no API error."""
    seen: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in seen:
        if _NEVER_API_ERRORS.intersection(kind.__name__ for kind in type(link).__mro__):
            return []
        if batch := _batch(link):
            each = [statuses_of(member) for member in batch]
            return [status for statuses in each for status in statuses] if all(each) else []
        if status := _own_status(link):
            return [status]
        seen.append(link)
        link = link.__cause__
    # kr8s looks an object up by listing, so its error has no HTTP reply.
    return [Status(404, "NotFound", str(link)) for link in seen if _is_kr8s_not_found(link)][:1]


def _batch(error: BaseException) -> list[BaseException]:
    return list(error.exceptions if isinstance(error, BaseExceptionGroup) else getattr(error, "api_exceptions", ()))


def _own_status(error: BaseException) -> Status | None:
    status, response = getattr(error, "status", None), getattr(error, "response", None)
    if isinstance(status, int) and status >= 400 and hasattr(error, "body"):
        return _official_status(status, error)
    # kr8s has a dict here, and lightkube a model.
    parsed = failure_in(status.to_dict() if status is not None and hasattr(status, "to_dict") else status)
    code = getattr(response, "status_code", 0)
    if parsed and parsed.code:
        return parsed
    if isinstance(code, int) and code >= 400:
        return read_status(code, _body_of(response) or status)
    return None


def _official_status(code: int, error: Any) -> Status:
    # The official client's watch keeps nothing of the Status but "Reason: message".
    parsed = _WATCH_ERROR.fullmatch(str(getattr(error, "reason", ""))) if error.body is None else None
    return Status(code, parsed["reason"], parsed["message"]) if parsed else read_status(code, error.body)


def _body_of(response: Any) -> object:
    try:
        return response.content
    except RuntimeError:  # httpx, of a stream that nobody read
        return None


def _is_kr8s_not_found(error: BaseException) -> bool:
    return type(error).__name__ == "NotFoundError" and type(error).__module__.startswith("kr8s")


def _cause(cause: Mapping[str, Any]) -> Cause:
    return Cause(_text(cause, "reason"), _text(cause, "field"), _text(cause, "message"))


def _text(source: Mapping[str, Any], key: str) -> str:
    return str(source.get(key) or "")
