"""Telling a misspelling of a name from a different name."""

import re
from enum import Enum, auto
from itertools import takewhile

_SHORTEST_WORD = 4
_SEPARATOR = re.compile(r"_|(?<=[a-z])-(?=[a-z])")


class Misspelling(Enum):
    # Letter case, a separator, two letters swapped, or a letter too many or too few inside a word: `phse`.
    CERTAIN = auto()
    # Any other single letter. That often gives a real word, as with `mode`, `node` and `model`.
    POSSIBLE = auto()


def misspelling(written: str, actual: str) -> Misspelling | None:
    """How likely it is that `written` was meant as `actual`. None for different names, such as `key1` and `key2`."""
    if _SEPARATOR.sub("", written.lower()) == _SEPARATOR.sub("", actual.lower()):
        return Misspelling.CERTAIN
    if abs(len(written) - len(actual)) > 1:
        return None
    if written.isupper() and actual.isupper():
        written, actual = written.lower(), actual.lower()
    return _one_letter_apart(*sorted((written, actual), key=len))


def _one_letter_apart(shorter: str, longer: str) -> Misspelling | None:
    start = _common_length(shorter, longer)
    end = _common_length(shorter[start:][::-1], longer[start:][::-1])
    ours, theirs = shorter[start : len(shorter) - end], longer[start : len(longer) - end]
    # Only lower-case words count, since `zoneA` and `zoneB`, or `podIP` and `podIPs`, differ on purpose.
    word = next((word for word in re.finditer("[A-Z]?[a-z]+", longer) if word.start() <= start < word.end()), None)
    if not re.fullmatch("[a-z]+", ours + theirs) or word is None or len(word[0]) < _SHORTEST_WORD:
        return None
    if word[0].lower() == "https":
        return None
    if len(theirs) == 2 and ours == theirs[::-1]:
        return Misspelling.CERTAIN
    if len(theirs) > 1:
        return None
    is_inside_word = word.start() < start < word.end() - 1
    return Misspelling.CERTAIN if is_inside_word and not ours else Misspelling.POSSIBLE


def _common_length(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))
