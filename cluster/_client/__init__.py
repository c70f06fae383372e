"""A thin client on the official `kubernetes` package, with plain dicts on the wire."""

from kubeproof.cluster._client.api import Api, Listing
from kubeproof.cluster._client.discovery import Resource
from kubeproof.cluster._client.errors import REQUEST_ERRORS, ApiError, UnknownKind, Unreachable, ignoring
from kubeproof.cluster._client.query import Query, label_selector, name_selector
from kubeproof.cluster._client.reflector import Reflector

__all__ = [
    "REQUEST_ERRORS",
    "Api",
    "ApiError",
    "Listing",
    "Query",
    "Reflector",
    "Resource",
    "UnknownKind",
    "Unreachable",
    "ignoring",
    "label_selector",
    "name_selector",
]
