"""Random parts for the names of instances and namespaces."""

import secrets

# With no vowels and no hexadecimal digits, a token is never a word or a hash, so it occurs only where it was put.
_LETTERS = "ghjklmnpqrstvwxz"


def token() -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(6))


def new_namespace_name() -> str:
    return f"kp-{token()}"
