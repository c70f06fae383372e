"""HTTP replies from urllib, http.client, urllib3, requests and httpx."""

from contextlib import suppress
from http import HTTPStatus
from typing import Any
from weakref import WeakKeyDictionary

from .._base.lookup import Absent
from .._base.result import MatcherMisuse, MatchResult, because, some
from .._base.show import show
from .._comparison.compare import as_matcher
from .._comparison.matcher import Matcher, judge, of_values, wrong_kind
from .text import brief, text_matcher, text_of

__tracebackhide__ = True

# A streamed body can be read only once, and a second matcher would find it empty.
_bodies: WeakKeyDictionary[Any, bytes] = WeakKeyDictionary()


def have_http_status(*expected: object) -> Matcher:
    """The status is one of these: a code, a line such as "404 Not Found", or a matcher of the code."""
    if not expected:
        raise MatcherMisuse("have_http_status needs at least one status.")
    wanted = [as_matcher(_code(status)) for status in expected]

    def test(reply: Any) -> MatchResult:
        code = _status_of("have_http_status", reply)
        holds = some(judge(matcher, code) for matcher in wanted).holds
        return because(holds, lambda: f"found {code}" + (f": {show(body)}" if (body := _body_if_read(reply)) else ""))

    return of_values(f"have HTTP status {' or '.join(map(brief, wanted))}", test)


def have_http_header_with_value(header: str, value: object) -> Matcher:
    """The header, in any letter case, is there and matches."""
    wanted = text_matcher("have_http_header_with_value", value)

    def test(reply: Any) -> MatchResult:
        _status_of("have_http_header_with_value", reply)
        if (found := reply.headers.get(header)) is None:
            absent = Absent(dict(reply.headers), header)
            return because(judge(wanted, absent).holds is True, absent.__str__).at(header)
        return judge(wanted, found).at(header)

    return of_values(lambda: f"have HTTP header {header} {brief(wanted)}", test)


def have_http_body(expected: object) -> Matcher:
    """The body is these bytes, or, read as UTF-8, is this text or matches this matcher."""
    wanted = as_matcher(expected) if isinstance(expected, bytes) else text_matcher("have_http_body", expected)

    def test(reply: Any) -> MatchResult:
        _status_of("have_http_body", reply)
        if (body := _body_if_read(reply)) is None:
            body = _bodies[reply] = reply.read()
        return judge(wanted, body if isinstance(expected, bytes) else text_of("have_http_body", body)).at("body")

    return of_values(lambda: f"have HTTP body {brief(wanted)}", test)


def _code(status: object) -> object:
    if hasattr(status, "matches") or (isinstance(status, int) and 100 <= status < 600):
        return int(status) if isinstance(status, int) else status
    for known in HTTPStatus:
        if status == f"{known.value} {known.phrase}":
            return known.value
    raise wrong_kind("have_http_status", 'a status such as 404 or "404 Not Found"', status)


def _status_of(name: str, reply: object) -> int:
    code = getattr(reply, "status_code", None) or getattr(reply, "status", None)
    if not isinstance(code, int) or not hasattr(reply, "headers"):
        raise wrong_kind(name, "an HTTP reply", reply)
    return code


def _body_if_read(reply: Any) -> bytes | None:
    for attribute in ("content", "data"):
        # httpx raises this for a stream that has not been read.
        with suppress(RuntimeError):
            if isinstance(body := getattr(reply, attribute, None), bytes):
                return body
    return _bodies.get(reply)
