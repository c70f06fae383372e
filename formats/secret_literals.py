"""Finding a known secret in text, in the forms in which programs print it."""

import base64
import json
import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

MASK = "<redacted>"

# Masking a shorter literal wherever it occurs would hit ordinary words and numbers.
_MIN_LITERAL = 6
_MIN_FRAGMENT = 4
_MAX_FRAGMENT = 1_500
_MAX_PARTS = 2_000
# What `kubeproof check` puts into fields, plain and in base64. A controller may copy it into a Secret.
OUR_FILLER = r"kubeproof(?:x*|-missing|:\d)|a3ViZXByb29m|Not valid!"
_ORDINARY_WORD = re.compile(r"[A-Za-z][a-z]{,11}|[0-9]{,8}")
_TOKEN = re.compile(r"[\w+/-]{8,}=*")
_LAST_VALUE = re.compile(r"""(?i)(?:pass|secret|token|key)[\w-]*["']?\s*[:=]\s*["']?([^\s"',;]+)""")
_ELLIPSIS = re.compile(r"\.\.\.+")


@lru_cache(maxsize=256)
def literals_of(secret: str) -> frozenset[str]:
    """The secret, given plain or in base64: whole, escaped and encoded, and each line and token of it."""
    texts = {secret}
    literals = {base64.b64encode(secret.encode(errors="replace")).decode()}
    with suppress(ValueError):
        data = base64.b64decode(secret, validate=True)
        literals.add(repr(data)[2:-1])
        texts.add(data.decode())
    for text in texts:
        tokens = [token for token in _TOKEN.findall(text) if looks_random(token)]
        for part in {text, *(text.splitlines() + tokens + _LAST_VALUE.findall(text))[:_MAX_PARTS]}:
            literals |= _escapes(part.strip())
        literals |= _escapes(text) | {quote(text, safe="", errors="replace")}
    literals = {text for text in literals if not re.fullmatch(OUR_FILLER, text)}
    return frozenset(text for text in literals if len(text.strip()) >= _MIN_LITERAL and text not in MASK)


def looks_random(text: str) -> bool:
    """Whether it is one token in which letters and digits alternate, as in a generated password or key."""
    return bool(_TOKEN.fullmatch(text)) and len(re.findall(r"[A-Za-z][0-9]|[0-9][A-Za-z]", text)) >= 3


def mask_literals(text: str, literals: Collection[str]) -> str:
    if "..." in text:
        text = _mask_fragments(text, literals)
    for literal in sorted((each for each in literals if each in text), key=len, reverse=True):
        if _ORDINARY_WORD.fullmatch(literal):
            # Not inside a longer name, such as postgres:16 or postgres-0. An escaped line break is no part of a name.
            text = re.sub(rf"(?:(?<=\\[nrt])|(?<!\w)(?<!\w[/.-])){literal}(?![:/.-]?\w)", MASK, text)
        else:
            text = text.replace(literal, MASK)
    return text


def _escapes(text: str) -> set[str]:
    as_json = {json.dumps(text, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)}
    return {text.strip(), repr(text)[1:-1], repr(text.encode(errors="replace"))[2:-1], *as_json}


def _mask_fragments(text: str, literals: Collection[str]) -> str:
    """pytest shortens a long value to 'start...end'."""
    long = [literal for literal in literals if not _ORDINARY_WORD.fullmatch(literal)]
    starts = [literal for literal in long if literal[:_MIN_FRAGMENT] in text]
    ends = [literal[::-1] for literal in long if literal[-_MIN_FRAGMENT:] in text]
    if not (starts or ends):
        return text
    pieces = _ELLIPSIS.split(text)
    for index in range(len(pieces) - 1):
        if length := _longest_start(pieces[index][-_MAX_FRAGMENT:], starts):
            pieces[index] = pieces[index][:-length] + MASK
        if length := _longest_start(pieces[index + 1][:_MAX_FRAGMENT][::-1], ends):
            pieces[index + 1] = MASK + pieces[index + 1][length:]
    return "".join(piece + dots for piece, dots in zip(pieces, [*_ELLIPSIS.findall(text), ""], strict=True))


def _longest_start(text: str, literals: list[str]) -> int:
    """The length of the longest end of `text` with which one of the literals starts."""
    longest = 0
    for literal in literals:
        start = literal[:_MIN_FRAGMENT]
        position = text.find(start)
        while position >= 0 and not literal.startswith(text[position:]):
            position = text.find(start, position + 1)
        if position >= 0:
            longest = max(longest, len(text) - position)
    return longest
