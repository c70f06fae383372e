"""Strings and patterns."""

import re
from collections.abc import Callable

from .._base.result import MatchResult
from .._base.show import show
from .._comparison.compare import as_matcher
from .._comparison.matcher import Matcher, compiled, of_values, wrong_kind
from .._comparison.near_misses import near_miss

__tracebackhide__ = True

_OTHER_CASE = "That matches only in another letter case."


def contain_substring(part: str) -> Matcher:
    return _with_part("contain_substring", "contain", part, str.__contains__)


def have_prefix(prefix: str) -> Matcher:
    return _with_part("have_prefix", "have prefix", prefix, str.startswith)


def have_suffix(suffix: str) -> Matcher:
    return _with_part("have_suffix", "have suffix", suffix, str.endswith)


def match_regexp(pattern: str | re.Pattern[str]) -> Matcher:
    """The pattern occurs somewhere; anchor it with `^` and `$` to match the whole."""
    regexp = compiled("match_regexp", pattern)
    if not regexp.pattern:
        raise wrong_kind("match_regexp", "a pattern that is not empty", pattern)
    # A pattern such as [A-Z] is about letter case, so the other case is a real difference.
    any_case = regexp if "[" in str(regexp.pattern) else re.compile(regexp.pattern, regexp.flags | re.IGNORECASE)

    def test(value: object) -> MatchResult | bool:
        text = text_of("match_regexp", value)
        return bool(regexp.search(text)) or (bool(any_case.search(text)) and near_miss(text, _OTHER_CASE))

    return of_values(f"match /{regexp.pattern}/", test)


def message_matcher(expected: object) -> Matcher:
    """What `message=` takes: a substring, a compiled pattern or a matcher."""
    if isinstance(expected, str):
        return contain_substring(expected)
    return match_regexp(expected) if isinstance(expected, re.Pattern) else text_matcher("message", expected)


def text_matcher(name: str, expected: object) -> Matcher:
    """A matcher for a field that is always text. A plain value of another type is misuse."""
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


def _with_part(name: str, verb: str, part: str, has_part: Callable[[str, str], bool]) -> Matcher:
    if not isinstance(part, str) or not part:
        raise wrong_kind(name, "some text to look for", part)

    def test(value: object) -> MatchResult | bool:
        text = text_of(name, value)
        return has_part(text, part) or (has_part(text.casefold(), part.casefold()) and near_miss(text, _OTHER_CASE))

    return of_values(lambda: f"{verb} {show(part)}", test)
