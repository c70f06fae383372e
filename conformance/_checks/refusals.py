"""Requests that the API server refused for a reason that a plain retry does not cure."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from kubeproof._formats.objects import dig
from kubeproof._formats.redaction import redact_text

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Exchange

_FORBIDDEN = (401, 403)
_INVALID = (400, 405, 413, 415, 422)
_MAX_SHOWN = 8


def is_forbidden(request: Exchange) -> bool:
    return request.code in _FORBIDDEN and not request.fault


def is_unserved(request: Exchange) -> bool:
    """Whether the request is for an API that the cluster does not have."""
    return request.code == 404 and bool(request.resource) and not request.kind


def refused_for_good(writes: list[Exchange]) -> list[Exchange]:
    """The refused writes that no other write makes up for. Only the last of each type to each object is returned."""
    refused = {
        (write.verb, write.subresource, _target(write)): write
        for position, write in enumerate(writes)
        if _is_refused(write) and not _is_made_up_for(write, writes[:position], writes[position:])
    }
    return list(refused.values())


def reason_of(request: Exchange) -> str:
    if is_unserved(request):
        return f"the cluster does not serve {request.resource} in {request.api_version}"
    return redact_text(request.message)


def describe_refusals(requests: Iterable[Exchange]) -> list[str]:
    """A line for each type of request that was forbidden, or that went to an API which is not served."""
    refused = {
        (it.verb, it.api_version, it.resource, it.subresource): f"  {it}: {reason_of(it)}"
        for it in requests
        if is_forbidden(it) or is_unserved(it)
    }
    lines = list(refused.values())
    if len(lines) > _MAX_SHOWN:
        lines[_MAX_SHOWN:] = [f"  And {len(lines) - _MAX_SHOWN} more."]
    return ["The API server refused these requests of the controller:", *lines] if lines else []


def _is_refused(write: Exchange) -> bool:
    if write.code != 404:
        return is_forbidden(write) or (write.code in _INVALID and not write.fault)
    # Any other 404 only says that the object is not there, which is just as well for a delete.
    is_delete = write.verb in ("delete", "deletecollection")
    return not is_delete and (is_unserved(write) or write.subresource == "status" or write.verb == "create")


def _is_made_up_for(refused: Exchange, earlier: list[Exchange], later: list[Exchange]) -> bool:
    """A retry may use another verb or API version, or do without a subresource that is not there."""
    if refused.verb == "create" and not refused.subresource:
        # The server validates a create before it says that the object exists, and a refused name may be replaced.
        creates = (it for it in later if it.code == 201 and "metadata.name" in refused.message)
        if any(it.resource == refused.resource for it in creates):
            return True
        later = earlier + later
    return any(
        it.committed
        and _target(it) == _target(refused)
        and (it.subresource == refused.subresource or refused.code == 404)
        for it in later
    )


def _target(write: Exchange) -> tuple[str, str | None, str | None]:
    prefix = write.verb == "create" and dig(write.body, "metadata", "generateName")
    return write.resource, write.namespace, prefix or write.name
