"""The text of a failure: what was wanted, the paths that differ, what changed and when, and the value."""

import re
from collections.abc import Callable
from itertools import islice
from textwrap import indent
from typing import Any

from kubeproof._formats.objects import title_of
from kubeproof._formats.paths import Select, format_path
from kubeproof._formats.redaction import (
    MASK,
    is_credential_name,
    is_secret,
    redact_text,
    remember_secret_data,
)

from .._base.plain import is_list, is_object, plain
from .._base.result import Detail, MatchResult
from .._base.settings import limit
from .._base.subjects import result_of
from .excerpt import excerpt
from .timeline import Timeline

__tracebackhide__ = True

_MAX_DETAILS = 10
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*(?:"|$)' + r"|(?<!\w)'(?:[^'\\]|\\.)*'")
_SECRET_FIELD = re.compile(r"\b(?:data|stringData)\b")


def negative_phrase(phrase: str) -> str:
    """Turn the phrase of a matcher that failed into a headline: "be ready" becomes "was not ready"."""
    for start, negative in (
        ("not ", "was expected not to "),
        ("be ", "was not "),
        ("all be ", "had members that were not "),
    ):
        if phrase.startswith(start):
            return negative + phrase.removeprefix(start)
    return f"did not {phrase}"


def failure(
    headline: str | Callable[[], str],
    result: MatchResult,
    seen: object,
    *,
    description: str = "",
    timeline: Timeline | None = None,
) -> AssertionError:
    value = _unwrapped(seen)
    details = _details(result, value)
    first = headline if isinstance(headline, str) else headline()
    about_secret = _holds_secret(value) or first.startswith("Secret")
    paragraphs = [
        _detail_lines(details, value),
        timeline.lines() if timeline else [],
        excerpt(value, [detail.path for detail in details[:_MAX_DETAILS]]),
    ]
    body = [indent("\n".join(lines), "  ") for lines in paragraphs if lines]
    opening = "\n".join(filter(None, [description, _without_data(first) if about_secret else first]))
    error = AssertionError(redact_text("\n\n".join([opening, *body])))
    if timeline:
        vars(error)["timeline"] = timeline.entries()
    return error


def describe_details(result: MatchResult, seen: object) -> list[str]:
    value = _unwrapped(seen)
    return [redact_text(line) for line in _detail_lines(_details(result, value), value)]


def without_secrets_of(seen: object, text: str) -> str:
    value = _unwrapped(seen)
    _remember_secrets(value)
    return redact_text(_QUOTED.sub(MASK, text) if _holds_secret(value) else text)


def _unwrapped(seen: object) -> Any:
    value = plain(result_of(seen))
    value = value["items"] if is_list(value) else value
    return [plain(item) for item in value] if isinstance(value, list) else value


def _remember_secrets(value: object) -> None:
    """A transform may have taken secret data out of its Secret, so it is masked wherever it turns up."""
    remember_secret_data(value)


def _details(result: MatchResult, value: object) -> list[Detail]:
    _remember_secrets(value)
    return list(islice(result.explain(), min(limit(_MAX_DETAILS), 10_000) + 1))


def _detail_lines(details: list[Detail], value: object) -> list[str]:
    about_secret = _holds_secret(value)
    lines = [_line(detail, value, about_secret) for detail in details[: limit(_MAX_DETAILS)]]
    return lines + ["... and more (-vv shows all)"] * (len(details) > len(lines))


def _line(detail: Detail, value: object, about_secret: bool) -> str:
    text, path = detail.text, detail.path
    names = [step.value if isinstance(step, Select) else step for step in path if not isinstance(step, int)]
    is_open = names[:1] in (["metadata"], ["type"]) and "annotations" not in names
    if (about_secret and not is_open) or any(map(is_credential_name, names)):
        text = _QUOTED.sub(MASK, text)
    if detail.is_note or not path:
        return text
    index = path[0]
    if isinstance(value, list) and isinstance(index, int) and 0 <= index < len(value) and is_object(value[index]):
        return f"{title_of(value[index])} {format_path(path[1:])}".rstrip() + f":  {text}"
    return f"{format_path(path)}:  {text}"


def _holds_secret(value: object) -> bool:
    return any(map(is_secret, value if isinstance(value, list) else [value]))


def _without_data(line: str) -> str:
    """Mask the expected value of a Secret's data too."""
    return _QUOTED.sub(MASK, line) if _SECRET_FIELD.search(line) else line
