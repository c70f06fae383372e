"""Counting the values in YAML or JSON without parsing it, so that a file with too many is refused quickly.

Parsing a million values takes seconds. Here regular expressions take long stretches of text at once, and the
indicators in them are counted: `- ` and `: ` outside brackets, and inside them also commas and opening brackets.
"""

import re

_QUOTED = rb""""(?:[^"\\]++|\\[\s\S])*+"|'(?:[^']++|'')*+'"""
_BLANK_LINE = rb"\n\ *+(?=\n)"
# Its lines are those that are indented at least as much as the first.
_BLOCK_SCALAR = re.compile(
    rb"[|>].*+(?:%b)*+(?:\n(?P<indent>\ ++).*+(?:\n(?P=indent).*+|%b)*+)?" % (_BLANK_LINE, _BLANK_LINE)
)
_INDENTATION_INDICATOR = re.compile(rb"[|>][-+]?[1-9]")
_INSIDE_A_PLAIN_SCALAR = rb"""(?<=\S).|(?:(?<=[^\s:?-]\ )|(?<=\S[?-]\ ))(?:["'\[{]|[|>](?![-+0-9]*\s*[\n\#]))"""
# Each stretch is bounded, so that counting stops soon after the limit.
_BLOCK_STRETCH = re.compile(
    rb"""(?:[^"'\#|>\[{]{1,1024}+|\[\]|\{\}|%b|%b|\#.*+){0,1024}+""" % (_INSIDE_A_PLAIN_SCALAR, _QUOTED)
)
# Only the outermost bracket closes without a comma or another bracket after it.
_FLOW_STRETCH = re.compile(
    rb"""(?:[^"'\#\]}]{1,1024}+|[\]}](?=\s*+[,\]}])|(?<=\w)["'\#]|%b|\#.*+){0,1024}+""" % _QUOTED
)
_QUOTED_OR_COMMENT = re.compile(rb"""(?=["'\#])(?<!\w)(?:%b|\#.*+)""" % _QUOTED)
_LIST_ITEM = re.compile(rb"\n\ *+-(?=\s)")
_NO_ITEM_FOLLOWS = re.compile(rb"[,\[{]\s*+(?:[\]}]|\Z)")


def line_of_excess(data: bytes, limit: int) -> int | None:
    """A line by which UTF-8 text has more than `limit` keys and values, if there is one.

    Some values have no indicator, such as those that aliases repeat, so the parser must count too.
    """
    if len(data) <= limit:
        return None
    in_brackets, count, position = False, 0, 0
    while position < len(data) and count <= limit:
        stretch = (_FLOW_STRETCH if in_brackets else _BLOCK_STRETCH).match(data, position)
        if stretch and stretch.end() > position:
            count += (_count_in_flow if in_brackets else _count_in_block)(_masked(stretch[0]))
            position = stretch.end()
        elif _INDENTATION_INDICATOR.match(data, position):
            return None  # only the parser knows where such a scalar ends
        elif scalar := _BLOCK_SCALAR.match(data, position):
            position = scalar.end()
        elif data[position] in b"[{":
            in_brackets = True
        elif data[position] in b"]}":
            in_brackets, position = False, position + 1
        else:
            return None  # a quote that is never closed, which the parser reports
    return data.count(b"\n", 0, position) + 1 if count > limit else None


def _masked(text: bytes) -> bytes:
    """The text with a lone quote in place of each quoted scalar and comment."""
    return _QUOTED_OR_COMMENT.sub(b'"', text) if b'"' in text or b"'" in text or b"#" in text else text


def _count_in_block(text: bytes) -> int:
    return 2 * (text.count(b": ") + text.count(b":\n")) + len(_LIST_ITEM.findall(text))


def _count_in_flow(text: bytes) -> int:
    items = text.count(b",") + text.count(b"[") + text.count(b"{") - len(_NO_ITEM_FOLLOWS.findall(text))
    return items + text.count(b": ") + text.count(b'":') - text.count(b'": ')
