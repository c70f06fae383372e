"""Strings and patterns."""

import re
from collections.abc import Callable

from .._base.show import show
from .._comparison.compare import as_matcher
from .._comparison.matcher import Matcher, compiled, of_values, wrong_kind

__tracebackhide__ = True


def contain_substring(part: str) -> Matcher:
    return _with_part("contain_substring", "contain", part, lambda text: part in text)


def have_prefix(prefix: str) -> Matcher:
    return _with_part("have_prefix", "have prefix", prefix, lambda text: text.startswith(prefix))


def have_suffix(suffix: str) -> Matcher:
    return _with_part("have_suffix", "have suffix", suffix, lambda text: text.endswith(suffix))


def match_regexp(pattern: str | re.Pattern[str]) -> Matcher:
    """The pattern occurs somewhere; anchor it with `^` and `$` to match the whole."""
    regexp = compiled("match_regexp", pattern)
    return of_values(
        f"match /{regexp.pattern}/", lambda value: regexp.search(text_of("match_regexp", value)) is not None
    )


def message_matcher(expected: object) -> Matcher:
    """What `message=` takes: a substring, a compiled pattern or a matcher."""
    if isinstance(expected, str):
        return contain_substring(expected)
    return match_regexp(expected) if isinstance(expected, re.Pattern) else text_matcher("message", expected)


def text_matcher(name: str, expected: object) -> Matcher:
    """For a field that is always text, which any other plain value could only mismatch."""
    matcher = as_matcher(expected)
    if not (isinstance(expected, str) or hasattr(expected, "matches")):
        raise wrong_kind(name, "text or a matcher", expected)
    return matcher


def brief(matcher: Matcher) -> str:
    """A matcher's phrase, to follow a noun: `reason "Pending"`, `message containing "quota"`."""
    phrase = str(matcher)
    for verb, linked in (("equal ", ""), ("contain ", "containing "), ("match ", "matching "), ("be ", "")):
        if phrase.startswith(verb):
            return linked + phrase.removeprefix(verb)
    return f"<{phrase}>"


def text_of(name: str, value: object) -> str:
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if not isinstance(value, str):
        raise wrong_kind(name, "text", value)
    return value


def _with_part(name: str, verb: str, part: str, test: Callable[[str], bool]) -> Matcher:
    if not isinstance(part, str) or not part:
        raise wrong_kind(name, "some text to look for", part)
    return of_values(lambda: f"{verb} {show(part)}", lambda value: test(text_of(name, value)))
