"""Counting the values in YAML or JSON without parsing it, so that a file with too many is refused quickly.

Parsing a million values takes seconds. Here regular expressions take long stretches of tokens at once, and the
indicators among them are counted: `-` and `:` outside brackets, and inside them also commas and opening brackets.
"""

import re

_QUOTED = rb""""(?:[^"\\]++|\\[\s\S])*+"|'(?:[^']++|'')*+'"""
_UNCOUNTED = rb"%b|\#.*+|[!&*][^\s,\]}]*+|(?:\?|---)(?=\s)" % _QUOTED
_BLOCK_PLAIN = rb"""[^\s"'|>\[{](?:[^:\#\n]++|:(?=\S)|(?<=\S)\#)*+"""
_FLOW_PLAIN = rb"""[^\s"'\]}](?:[^:\#,\[\]{}]++|:(?=\S)|(?<=\S)\#)*+"""
_OPENS_AN_ITEM = rb"[,\[{](?=\s*+[^\]}\#])"
_INNER_CLOSING = rb"[\]}](?=\s*+[,\]}])"  # only the outermost bracket has no comma or other bracket after it

# In each, the one group is an indicator to count.
_BLOCK_TOKEN = re.compile(rb"\s*+(?:([-:])(?=\s)|%b|\[\]|\{\}|%b)" % (_UNCOUNTED, _BLOCK_PLAIN))
_FLOW_TOKEN = re.compile(
    rb"""\s*+(?:(%b|:(?=\s)|(?<=["']):)|[,\[{]|%b|%b|%b)""" % (_OPENS_AN_ITEM, _INNER_CLOSING, _UNCOUNTED, _FLOW_PLAIN)
)
# A stretch is bounded, so that counting stops soon after the limit.
_STRETCH = {token: re.compile(rb"(?:%b){0,4096}\s*+" % token.pattern) for token in (_BLOCK_TOKEN, _FLOW_TOKEN)}

_BLANK_LINE = rb"\n\ *+(?=\n)"
# Its lines are those that are indented at least as much as the first.
_BLOCK_SCALAR = re.compile(
    rb"[|>].*+(?:%b)*+(?:\n(?P<indent>\ ++).*+(?:\n(?P=indent).*+|%b)*+)?" % (_BLANK_LINE, _BLANK_LINE)
)
_INDENTATION_INDICATOR = re.compile(rb"[|>][-+]?[1-9]")


def line_of_excess(data: bytes, limit: int) -> int | None:
    """A line by which UTF-8 text has more than `limit` keys and values, if there is one.

    Some values have no indicator, such as those that aliases repeat, so the parser must count too.
    """
    if len(data) <= limit:
        return None
    token, count, position = _BLOCK_TOKEN, 0, 0
    while position < len(data) and count <= limit:
        stretch = _STRETCH[token].match(data, position)
        if stretch and stretch.end() > position:
            indicators = token.findall(data, position, stretch.end())
            count += len(indicators) - indicators.count(b"")
            if token is _BLOCK_TOKEN:
                count += indicators.count(b":")  # a key and a value
            position = stretch.end()
        elif _INDENTATION_INDICATOR.match(data, position):
            return None  # only the parser knows where such a scalar ends
        elif scalar := _BLOCK_SCALAR.match(data, position):
            position = scalar.end()
        elif data[position] in b"[{":
            token = _FLOW_TOKEN
        elif data[position] in b"]}":
            token, position = _BLOCK_TOKEN, position + 1
        else:
            return None  # a quote that is never closed, which the parser reports
    return data.count(b"\n", 0, position) + 1 if count > limit else None
