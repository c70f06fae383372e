"""Values on one line, with no secret in it."""

import json
from collections.abc import Iterable, Mapping, Set
from itertools import islice, takewhile

from kubeproof._formats.objects import title_of
from kubeproof._formats.redaction import MASK, SECRET_FIELDS, holds_credential, is_secret, redact_text

from .plain import is_object, plain
from .settings import limit

_WIDTH = 120
_ITEMS = 8
_DEPTH = 5


def show(value: object) -> str:
    return cut(_inline(value, min(limit(_DEPTH), 30)))


def cut(text: str, width: int = _WIDTH) -> str:
    if len(text) <= limit(width):
        return text
    kept = text[: width - 3]
    # An open quote is closed, so that whatever masks quoted text still finds its end.
    return kept + ('..."' if kept.replace("\\\\", "").replace('\\"', "").count('"') % 2 else "...")


def listing(names: Iterable[object], most: int = _ITEMS) -> str:
    texts = [str(name) for name in names]
    more = len(texts) - limit(most)
    return ", ".join(texts[: limit(most)]) + (f" and {more} more" if more > 0 else "")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def contrast(wanted: object, found: object) -> str:
    """`wanted X, found Y`, with long texts cut around their first difference."""
    if isinstance(wanted, str) and isinstance(found, str):
        return _contrast_texts(redact_text(wanted), redact_text(found))
    kinds = f" ({type(found).__name__}, not {type(wanted).__name__})"
    return f"wanted {show(wanted)}, found {show(found)}{kinds if show(wanted) == show(found) else ''}"


def _contrast_texts(wanted: str, found: str) -> str:
    if max(len(wanted), len(found)) <= limit(_WIDTH // 2):
        return f"wanted {_quoted(wanted)}, found {_quoted(found)}"
    same = sum(1 for _ in takewhile(bool, map(str.__eq__, wanted, found)))
    start, end = max(same - 20, 0), same + 30
    ours, theirs = (
        _quoted("..." * (start > 0) + text[start:end] + "..." * (len(text) > end)) for text in (wanted, found)
    )
    return f"wanted {ours}, found {theirs} (they differ from character {same})"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _inline(value: object, depth: int) -> str:
    value = plain(value)
    if isinstance(value, str):
        return _quoted(redact_text(value))
    if isinstance(value, bytes):
        return "b" + _quoted(redact_text(value.decode(errors="backslashreplace")))
    if isinstance(value, dict) and is_object(value) and "apiVersion" in value and "name" in value["metadata"]:
        return title_of(value)
    if isinstance(value, Mapping):
        return _bracketed("{}", (_entry(value, key, depth - 1) for key in value), len(value), depth)
    if isinstance(value, list | tuple | Set):
        brackets = "[]" if isinstance(value, list) else "()" if isinstance(value, tuple) else "{}"
        return _bracketed(brackets, (_inline(item, depth - 1) for item in value), len(value), depth)
    return redact_text(repr(value))


def _entry(mapping: Mapping[object, object], key: object, depth: int) -> str:
    hidden = holds_credential(mapping, key) or (key in SECRET_FIELDS and is_secret(mapping))
    return f"{key}: {MASK if hidden else _inline(mapping[key], depth)}"


def _bracketed(brackets: str, items: Iterable[str], size: int, depth: int) -> str:
    shown = list(islice(items, limit(_ITEMS) if depth else 0))
    return brackets[0] + ", ".join(shown + ["..."] * (size > len(shown))) + brackets[1]
