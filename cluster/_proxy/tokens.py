"""The proxy's bearer token, and how a second identity passes through the same proxy."""

import secrets

_PREFIX = "kubeproof-proxy."
_SEPARATOR = "~"


def new_proxy_token() -> str:
    return _PREFIX + secrets.token_urlsafe()


def is_proxy_token(token: str) -> bool:
    return token.startswith(_PREFIX)


def token_acting_as(proxy_token: str, own_token: str) -> str:
    """A token that the proxy accepts, and for which it shows the API server `own_token` in place of its own."""
    return f"{proxy_token}{_SEPARATOR}{own_token}"


def split_authorization(header: str) -> tuple[str, str]:
    """The token in an Authorization header that is for the proxy, and the client's own. Either may be empty."""
    scheme, _, token = header.strip().partition(" ")
    for_proxy, _, own_token = (token if scheme.lower() == "bearer" else "").partition(_SEPARATOR)
    return for_proxy, own_token
