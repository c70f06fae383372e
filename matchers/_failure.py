"""The text of a failure: what was wanted, the paths that differ, what changed and when, and the value."""

import re
from collections.abc import Callable
from itertools import islice
from textwrap import indent
from typing import Any

from kubeproof._formats.objects import title_of
from kubeproof._formats.redaction import MASK, is_credential_name, is_secret, redact_text, remember_secret, secrets_in

from ._excerpt import excerpt
from ._paths import format_path
from ._plain import is_list, is_object, plain
from ._settings import limit
from ._subjects import result_of
from ._timeline import Timeline
from ._verdict import Finding, Select, Verdict

__tracebackhide__ = True

_FINDINGS = 10
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*(?:"|$)' + r"|(?<!\w)'(?:[^'\\]|\\.)*'")
_SECRET_FIELD = re.compile(r"\b(?:data|stringData)\b")


def denial(phrase: str) -> str:
    """What a subject did, that should have done `phrase`."""
    for start, denied in (
        ("not ", "was expected not to "),
        ("be ", "was not "),
        ("all be ", "had members that were not "),
    ):
        if phrase.startswith(start):
            return denied + phrase.removeprefix(start)
    return f"did not {phrase}"


def failure(
    headline: str | Callable[[], str],
    verdict: Verdict,
    seen: object,
    *,
    description: str = "",
    timeline: Timeline | None = None,
) -> AssertionError:
    value = _unwrapped(seen)
    findings = _findings(verdict, value)
    first = headline if isinstance(headline, str) else headline()
    about_secret = _holds_secret(value) or first.startswith("Secret")
    paragraphs = [
        _worded(findings, value),
        timeline.lines() if timeline else [],
        excerpt(value, [finding.path for finding in findings[:_FINDINGS]]),
    ]
    body = [indent("\n".join(lines), "  ") for lines in paragraphs if lines]
    opening = "\n".join(filter(None, [description, _without_data(first) if about_secret else first]))
    error = AssertionError(redact_text("\n\n".join([opening, *body])))
    if timeline:
        vars(error)["timeline"] = timeline.entries()
    return error


def word_findings(verdict: Verdict, seen: object) -> list[str]:
    value = _unwrapped(seen)
    return [redact_text(line) for line in _worded(_findings(verdict, value), value)]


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
    for secret in secrets_in(value):
        remember_secret(secret)


def _findings(verdict: Verdict, value: object) -> list[Finding]:
    _remember_secrets(value)
    return list(islice(verdict.explain(), min(limit(_FINDINGS), 10_000) + 1))


def _worded(findings: list[Finding], value: object) -> list[str]:
    about_secret = _holds_secret(value)
    lines = [_line(finding, value, about_secret) for finding in findings[: limit(_FINDINGS)]]
    return lines + ["... and more (-vv shows all)"] * (len(findings) > len(lines))


def _line(finding: Finding, value: object, about_secret: bool) -> str:
    text, path = finding.text, finding.path
    names = [step.value if isinstance(step, Select) else step for step in path if not isinstance(step, int)]
    is_open = names[:1] in (["metadata"], ["type"]) and "annotations" not in names
    if (about_secret and not is_open) or any(map(is_credential_name, names)):
        text = _QUOTED.sub(MASK, text)
    if finding.aside or not path:
        return text
    index = path[0]
    if isinstance(value, list) and isinstance(index, int) and 0 <= index < len(value) and is_object(value[index]):
        return f"{title_of(value[index])} {format_path(path[1:])}".rstrip() + f":  {text}"
    return f"{format_path(path)}:  {text}"


def _holds_secret(value: object) -> bool:
    return any(map(is_secret, value if isinstance(value, list) else [value]))


def _without_data(line: str) -> str:
    """Mask what a Secret's data is wanted to be, too."""
    return _QUOTED.sub(MASK, line) if _SECRET_FIELD.search(line) else line
