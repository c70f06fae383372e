"""Kubernetes names: making valid ones, and suggesting near ones."""

import difflib
import hashlib
import json
import re
from collections.abc import Iterable, Sequence

MAX_LABEL = 63
MAX_SUBDOMAIN = 253

_DIGEST_LENGTH = 10
_NEAR = 0.6
_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")


def is_dns_label(name: str) -> bool:
    return len(name) <= MAX_LABEL and _LABEL.fullmatch(name) is not None


def slug(text: str, limit: int) -> str:
    """Reduce any text to at most `limit` characters of a DNS label. The result may be empty."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:limit].rstrip("-")


def with_digest(readable: str, *, of: Sequence[str], limit: int) -> str:
    """A DNS label that starts like `readable` and differs whenever the parts `of` do."""
    digest = hashlib.sha256(json.dumps(list(of)).encode()).hexdigest()[:_DIGEST_LENGTH]
    return f"{slug(readable, limit - _DIGEST_LENGTH - 1)}-{digest}".lstrip("-")


def nearest(wanted: str, choices: Iterable[str], *, cutoff: float = _NEAR) -> list[str]:
    """Up to three choices that `wanted` may be a misspelling of, closest first."""
    by_folded = {choice.lower(): choice for choice in choices}
    return [by_folded[match] for match in difflib.get_close_matches(wanted.lower(), by_folded, cutoff=cutoff)]


def did_you_mean(wanted: str, choices: Iterable[str], *, cutoff: float = _NEAR) -> str:
    """A sentence to append to an error, with a leading space; empty if nothing is near."""
    near = nearest(wanted, choices, cutoff=cutoff)
    return f" Did you mean {' or '.join(near)}?" if near else ""
