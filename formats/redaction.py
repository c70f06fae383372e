"""Keeping Secret data and credentials out of everything that is printed or saved."""

import base64
import contextlib
import json
import re
import threading
from collections.abc import Iterator, Mapping
from typing import Any

MASK = "<redacted>"
SECRET_FIELDS = ("data", "stringData")

# Masking a shorter literal wherever it occurs would shred ordinary words and numbers.
_MIN_LITERAL = 6
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_CREDENTIAL = (
    r"(?:token|password|passwd|authorization|(?:api|private|access|secret)[-_]?key"
    r"|client[-_]?secret|client[-_]?key[-_]?data)"
)
_CREDENTIAL_NAME = re.compile(rf"{_CREDENTIAL}$", re.IGNORECASE)
_CREDENTIALS_IN_TEXT = [
    (re.compile(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"), MASK),
    (re.compile(r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"), MASK),
    (re.compile(r"\b(Bearer|Basic) (?![a-z]{1,15}\b(?![.+/=~-]\w))[\w.+/=~-]{6,}"), rf"\1 {MASK}"),
    (re.compile(r"(://[^\s/:@]+:)[^\s/@]+@"), rf"\1{MASK}@"),
    (re.compile(rf"""(?i)({_CREDENTIAL}\\?["']\s*:\s*\\?["'])[^"'\\]+"""), rf"\1{MASK}"),
    (re.compile(rf"""(?i)({_CREDENTIAL}=["']?)(?!(?:true|false)\b)[^\s"'&,;<\]]+"""), rf"\1{MASK}"),
    (re.compile(r"(?im)^([ \t-]*(?:token|password|client-key-data): +)\S+(?=\r?$)"), rf"\1{MASK}"),
]

_remembered: set[str] = set()
_lock = threading.Lock()


def remember_secret(text: str) -> None:
    """Have `redact_text` mask this literal from now on, plain or in base64."""
    with _lock:
        _remembered.update(_spellings(text))


def remember_secrets(obj: dict[str, Any]) -> dict[str, Any]:
    """If the object is a Secret, mask its data wherever it may be echoed later: in an error, an Event or a log."""
    if obj.get("kind") == "Secret":
        for secret in secrets_in(obj):
            remember_secret(secret)
    return obj


def redact_text(text: str) -> str:
    """Mask remembered secrets, and whatever looks like a credential."""
    with _lock:
        present = [literal for literal in _remembered if literal in text]
    for literal in sorted(present, key=len, reverse=True):
        text = text.replace(literal, MASK)
    for pattern, replacement in _CREDENTIALS_IN_TEXT:
        text = pattern.sub(replacement, text)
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


def _spellings(secret: str) -> set[str]:
    plain = {secret}
    with contextlib.suppress(ValueError):
        plain.add(base64.b64decode(secret, validate=True).decode())
    spellings = {base64.b64encode(secret.encode(errors="replace")).decode()}
    for text in plain:
        spellings |= {text.strip(), json.dumps(text.strip(), ensure_ascii=False)[1:-1]}
    return {text for text in spellings if len(text) >= _MIN_LITERAL and text not in MASK}
