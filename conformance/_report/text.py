"""Escaping and shortening names, messages and logs."""

import re

# Controls other than tab and newline, marks that reorder text, and what UTF-8 or XML cannot carry.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# A last sentence that only announces the lines below it: "The end of its log:".
_INTRODUCTION = re.compile(r"(?<=\.) [A-Z][a-z' ]*:$")


def printable(text: str) -> str:
    r"""Escape control characters: ESC becomes `\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def first_line(text: str, limit: int = 200) -> str:
    line, _, rest = text.strip().partition("\n")
    line = _INTRODUCTION.sub("", line) if rest else line
    return line if len(line) <= limit else f"{line[: limit - 3]}..."


def clip(text: str, limit: int) -> str:
    """Keep the start and the end, where a failure's cause and a log's last lines are."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
