"""Errors from the API server, told apart as apimachinery does: by the Status, and only then by the HTTP code."""

import re
from typing import Protocol

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.status import REASONS, Status, statuses_of

from .._base.result import MatchResult, every, some
from .._comparison.context import context
from .._comparison.matcher import Matcher, judge, wrong_kind
from .._general.errors import Error, of_errors
from .._general.text import brief, message_matcher, text_matcher

__tracebackhide__ = True


def be_api_error(
    reason: str | None = None,
    *,
    message: object = None,
    field: object = None,
    cause: object = None,
    name: object = None,
    kind: object = None,
) -> Matcher:
    """An error from the API server, with this reason or with any.

    `message` is a substring, a compiled pattern or a matcher. `field` and `cause` are exact, and together with
    `message` must all match the same cause. `name` and `kind` are those of the Status details.
    """
    if reason is not None and (not isinstance(reason, str) or reason not in REASONS):
        fix = did_you_mean(str(reason), REASONS).strip() or f"The reasons are {', '.join(REASONS)}."
        raise wrong_kind("be_api_error", "one of Kubernetes' reasons", reason, fix)
    exact = {"field": field, "cause": cause, "name": name, "kind": kind}
    wanted = {key: text_matcher(key, value) for key, value in exact.items() if value is not None}
    if message is not None:
        wanted["message"] = message_matcher(message)

    def test(error: Error) -> bool | None:
        statuses = [error] if isinstance(error, Status) else statuses_of(error)
        answers = {
            (reason is None or status.has_reason(reason))
            and context().inside_object().run(_judge_details, status, wanted).holds
            for status in statuses
        }
        # A batch whose errors give different answers is undecided.
        return None if len(answers) > 1 else next(iter(answers), False)

    def phrase() -> str:
        details = ", ".join(f"{key} {brief(matcher)}" for key, matcher in wanted.items())
        return f"fail with {reason or 'an API error'}" + (f" ({details})" if details else "")

    return of_errors(f"{(reason or 'Api').removesuffix('Error')}Error", phrase, test)


def _judge_details(status: Status, wanted: dict[str, Matcher]) -> MatchResult:
    def fit(**found: str) -> MatchResult:
        return every(judge(wanted[key], text) for key, text in found.items() if key in wanted)

    if "field" in wanted or "cause" in wanted:
        causes = some(fit(field=cause.field, cause=cause.reason, message=cause.message) for cause in status.causes)
        return every([fit(name=status.name, kind=status.kind), causes])
    return fit(name=status.name, kind=status.kind, message=status.message)


class ReasonMatcher(Protocol):
    def __call__(
        self,
        *,
        message: object = None,
        field: object = None,
        cause: object = None,
        name: object = None,
        kind: object = None,
    ) -> Matcher: ...


def _for_reason(reason: str) -> ReasonMatcher:
    def be_error(
        *, message: object = None, field: object = None, cause: object = None, name: object = None, kind: object = None
    ) -> Matcher:
        return be_api_error(reason, message=message, field=field, cause=cause, name=name, kind=kind)

    words = re.findall("[A-Z][a-z]+", reason.removesuffix("Error"))
    be_error.__name__ = be_error.__qualname__ = f"be_{'_'.join(words).lower()}_error"
    be_error.__doc__ = f'`be_api_error("{reason}", ...)`.'
    return be_error


be_already_exists_error = _for_reason("AlreadyExists")
be_bad_request_error = _for_reason("BadRequest")
be_conflict_error = _for_reason("Conflict")
be_expired_error = _for_reason("Expired")
be_forbidden_error = _for_reason("Forbidden")
be_gone_error = _for_reason("Gone")
be_internal_error = _for_reason("InternalError")
be_invalid_error = _for_reason("Invalid")
be_method_not_allowed_error = _for_reason("MethodNotAllowed")
be_not_acceptable_error = _for_reason("NotAcceptable")
be_not_found_error = _for_reason("NotFound")
be_request_entity_too_large_error = _for_reason("RequestEntityTooLarge")
be_server_timeout_error = _for_reason("ServerTimeout")
be_service_unavailable_error = _for_reason("ServiceUnavailable")
be_storage_read_error = _for_reason("StorageReadError")
be_timeout_error = _for_reason("Timeout")
be_too_many_requests_error = _for_reason("TooManyRequests")
be_unauthorized_error = _for_reason("Unauthorized")
be_unsupported_media_type_error = _for_reason("UnsupportedMediaType")
