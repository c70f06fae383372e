"""Keeping Secret data and credentials out of everything that is printed or saved."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from kubeproof._formats.secret_literals import MASK as MASK, OUR_FILLER, literals_of, mask_literals

SECRET_FIELDS = ("data", "stringData")

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_CREDENTIAL = (
    r"(?:token|password|passwd|authorization|(?:api|private|access|secret)[-_]?key"
    r"|client[-_]?secret|client[-_]?key[-_]?data)"
)
_CREDENTIAL_NAME = re.compile(rf"{_CREDENTIAL}$", re.IGNORECASE)
# Often a credential, but also the name of a Secret or the key of a label.
_POSSIBLE_CREDENTIAL_NAME = re.compile(r"(?:^|_)(?:secret|pass|key|auth|credentials?)$", re.IGNORECASE)
_CREDENTIAL_WORDS = ("token", "passw", "authorization", "key", "secret")
# Each pattern is tried only on text that has one of its words, which is much faster on a large log.
_CREDENTIALS_IN_TEXT = [
    (["-----begin"], r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)", MASK),
    (["eyj"], r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*", MASK),
    (["bearer ", "basic "], r"\b([Bb]earer|Basic) (?![a-z]{1,15}\b(?![.+/=~-]\w))[\w.+/=~-]{6,}", rf"\1 {MASK}"),
    (["://"], r"(://[^\s/:@]+:)[^\s/@]+@", rf"\1{MASK}@"),
    (_CREDENTIAL_WORDS, rf"""(?i)({_CREDENTIAL}\\?["']\s*:\s*\\?["'])[^"'\\]+""", rf"\1{MASK}"),
    (
        _CREDENTIAL_WORDS,
        rf"""(?i)({_CREDENTIAL}=["']?)(?!(?:true|false)\b|(?:{OUR_FILLER})")[^\s"'&,;<\]]+""",
        rf"\1{MASK}",
    ),
    (_CREDENTIAL_WORDS, r"(?im)^([ \t-]*(?:token|password|client-key-data): +)\S+(?=\r?$)", rf"\1{MASK}"),
]

_lock = threading.Lock()
_credentials: set[str] = set()
# The literals of Secrets' data, by the test or fixture that saw them. The last of `_owners` is the current one.
_secret_data: dict[object, set[str]] = {}
_owners: list[object] = [None]
_expired: set[str] = set()


def remember_secret(text: str) -> None:
    """Have `redact_text` mask this literal, plain or in base64, for as long as the process lives."""
    with _lock:
        _credentials.update(literals_of(text))


def remember_secret_data(value: object) -> None:
    """Have `redact_text` mask the Secret data in a value, until the secrets of the current owner expire."""
    for secret in secrets_in(value):
        with _lock:
            _secret_data.setdefault(_owners[-1], set()).update(literals_of(secret))


def remember_secrets(obj: dict[str, Any]) -> dict[str, Any]:
    """If the object is a Secret, mask its data wherever it may be echoed later: in an error, an Event or a log."""
    if obj.get("kind") == "Secret":
        remember_secret_data(obj)
    return obj


def remember_credential_variables(variables: Mapping[str, str]) -> None:
    """Mask the values of those environment variables that have a credential's name."""
    for name, value in variables.items():
        is_possible = _POSSIBLE_CREDENTIAL_NAME.search(name) and not re.fullmatch(r"[a-z./-]*", value)
        if (is_credential_name(name) or is_possible) and not value.startswith(("/", "$")):
            remember_secret(value)


@contextmanager
def secrets_owned_by(owner: object) -> Iterator[None]:
    _owners.append(owner)
    try:
        yield
    finally:
        _owners.remove(owner)


def expire_secrets(owner: object) -> None:
    with _lock:
        _expired.update(_secret_data.pop(owner, ()))


def has_secret_data() -> bool:
    """Whether a running test or fixture has seen a Secret."""
    with _lock:
        return any(owner is not None for owner in _secret_data)


def redact_text(text: str, *, expired_too: bool = False) -> str:
    """Mask remembered secrets, and whatever looks like a credential. `expired_too` is for logs of a whole run."""
    with _lock:
        literals = _credentials.union(*_secret_data.values(), _expired if expired_too else ())
    text = mask_literals(text, literals)
    lower = text.lower()
    for words, pattern, replacement in _CREDENTIALS_IN_TEXT:
        if any(word in lower for word in words):
            text = re.sub(pattern, replacement, text)
    return text


def redact(value: Any) -> Any:
    """A copy without Secret data or credentials, at any depth. Keys stay, so that the shape can be read."""
    if isinstance(value, str):
        return redact_text(value)
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    copy = {key: MASK if holds_credential(value, key) else redact(item) for key, item in value.items()}
    for secret in _secrets_at(copy):
        _blank(secret)
    return copy


def secrets_in(value: Any) -> Iterator[str]:
    """The Secret data and the named credentials in a value, at any depth."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from secrets_in(item)
    elif isinstance(value, Mapping):
        for secret in _secrets_at(value):
            for data in (secret.get(field) for field in SECRET_FIELDS):
                if isinstance(data, Mapping):
                    yield from (item for item in data.values() if isinstance(item, str))
        for key, item in value.items():
            yield from [item] if holds_credential(value, key) else secrets_in(item)


def is_secret(value: object) -> bool:
    if not isinstance(value, Mapping):
        return False
    if "kind" in value:
        return bool(value["kind"] == "Secret")
    # The items of a list, and patches, come without their kind.
    return "stringData" in value or ("data" in value and "type" in value and "metadata" in value)


def is_credential_name(name: object) -> bool:
    return isinstance(name, str) and _CREDENTIAL_NAME.search(name) is not None


def holds_credential(mapping: Mapping[Any, Any], key: object) -> bool:
    """Whether an entry is text under a name like `token`, or the value of a variable so named."""
    return isinstance(mapping[key], str) and is_credential_name(mapping.get("name") if key == "value" else key)


def _secrets_at(value: Mapping[Any, Any]) -> list[Any]:
    if value.get("kind") == "SecretList" and isinstance(value.get("items"), list):
        return [item for item in value["items"] if isinstance(item, Mapping)]
    return [value] if is_secret(value) else []


def _blank(secret: dict[str, Any]) -> None:
    for field in SECRET_FIELDS:
        if data := secret.get(field):
            secret[field] = dict.fromkeys(data, MASK) if isinstance(data, dict) else MASK
    metadata = secret.get("metadata")
    annotations = metadata.get("annotations") if isinstance(metadata, dict) else None
    if isinstance(annotations, dict) and _LAST_APPLIED in annotations:
        annotations[_LAST_APPLIED] = MASK
