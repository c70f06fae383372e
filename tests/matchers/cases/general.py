"""Cases for the matchers that Gomega has too."""

import io
import re
from collections import namedtuple
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import hamcrest
import httpx
import urllib3

from kubeproof import matchers as m
from tests.matchers.cases.case import Cases
from tests.matchers.support import api_error, obj, raising

case = CASES = Cases()


@dataclass
class Point:
    x: object
    y: object = 0


def caused(error, cause):
    error.__cause__ = cause
    return error


def reply(code=200, body=b"ok", **headers):
    return httpx.Response(code, content=body, headers=headers)


def streamed(body):
    return urllib3.HTTPResponse(io.BytesIO(body), status=200, preload_content=False)


HERE = Path(__file__)
NOON = datetime(2025, 1, 2, 12, tzinfo=UTC)
BOOM = ValueError("boom")
NOT_COLLECTIONS = [None, "ab", 5, {"a": 1}, obj(), iter([1])]

case(m.equal, 1, good=[1, 1.0, lambda: 1], bad=[True, "1", 2, None], wrong=[iter([1])])
case(m.equal, {"a": [True]}, good=[{"a": [True]}], bad=[{"a": [1]}, {"a": (True,)}, {}, {"a": [True], "b": 1}])
case(m.equal, {1}, good=[{1}, frozenset({1})], bad=[{True}, set()])
case(m.equal, Point(1), good=[Point(1)], bad=[Point(True), Point(1, 2), {"x": 1, "y": 0}])
case(m.equal, {"a": m.have_len(1)}, good=[{"a": "x"}], bad=[{"a": ""}, {}], wrong=[{"a": 1}])
case(m.equal, {"a": m.be_true}, good=[{"a": m.be_true}], bad=[{}], wrong=[{"a": True}])
case(m.be_equivalent_to, [1], good=[[True], (1.0,)], bad=[[2], "1"])
case(m.be_identical_to, BOOM, good=[BOOM], bad=[ValueError("boom")])
case(m.be_instance_of, int | str, good=[1, "a"], bad=[True, 1.0, None])
case(m.be_none, good=[None], bad=[0, "", False])
case(m.be_true, good=[True], bad=[False], wrong=[1, "True", None])
case(m.be_false, good=[False], bad=[True], wrong=[0, "False", None])
case(m.be_zero, good=[0, "", [], None, False, timedelta()], bad=[1, "0", [0]], wrong=[object()])

case(m.succeed, good=[lambda: None, lambda: 0], bad=[BOOM, lambda: BOOM], wrong=[None, 1, lambda: False, lambda: print])
case(m.succeed, good=[lambda: True], bad=[api_error()], wrong=[lambda: (x for x in [1])])
case(m.have_occurred, good=[BOOM, raising(BOOM), raising(api_error())], bad=[lambda: 1], wrong=[None, "boom"])
case(m.match_error, ValueError, good=[BOOM, raising(BOOM), caused(OSError(), BOOM)], bad=[OSError()], wrong=[None])
case(m.match_error, "oo", good=[BOOM, ExceptionGroup("", [BOOM])], bad=[ValueError("no"), lambda: "boom"], wrong=["oo"])
case(m.match_error, ValueError("boom"), good=[BOOM], bad=[OSError("boom"), ValueError("boom!")])
case(m.match_error, ValueError, message=re.compile("^b"), good=[BOOM], bad=[ValueError("a b"), OSError("boom")])
case(m.match_error_strictly, BOOM, good=[BOOM, caused(OSError(), BOOM)], bad=[ValueError("boom")], wrong=[None])
case(m.be_api_error, good=[api_error(), raising(api_error())], bad=[BOOM, lambda: 1], wrong=[None, obj()])

case(m.contain_substring, "b", good=["abc", b"abc"], bad=["", "B"], wrong=[["b"], None])
case(m.have_prefix, "a", good=["ab"], bad=["ba"], wrong=[1])
case(m.have_suffix, "a", good=["ba"], bad=["ab"], wrong=[1])
case(m.match_regexp, r"\d+$", good=["a1"], bad=["1a"], wrong=[1])
case(m.match_json, '{"a": 1, "b": [true]}', good=[b'{"b":[true],"a":1.0}'], bad=['{"a":1,"b":[1]}'], wrong=["{", {}])
case(m.match_json, m.have_key("a"), good=['\ufeff{"a": 1}'], bad=["{}"], wrong=["[]", "[" * 100_000])
case(
    m.match_yaml,
    "a: yes",
    good=["# c\r\na: true\r\n", "---\n---\na: y"],
    bad=["a: 1", "a: y\n---\nb: 1"],
    wrong=["a: [", 1],
)
case(
    m.match_xml,
    '<a x="1" y="2"><b>t</b><c/></a>',
    good=['<a y="2" x="1">\n <b>t</b> <!-- c --> <c></c>\n</a>'],
    bad=['<a x="1" y="2"><c/><b>t</b></a>', '<a x="1" y="2"><b>t</b>more<c/></a>'],
    wrong=["<a>", None],
)

case(
    m.be_numerically, ">", 1, good=[2, 1.5, Decimal("1.1")], bad=[1], undecided=[float("nan")], wrong=[True, "2", None]
)
case(m.be_numerically, "~", 1, 0.5, good=[0.5, 1.5], bad=[1.51, float("inf")])
case(m.be_numerically, "~", 0.3, good=[0.1 + 0.2], bad=[0.3001])
case(m.be_numerically, "==", 0.3, good=[0.3], bad=[0.1 + 0.2])
case(m.be_temporally, "~", NOON, good=["2025-01-02T13:00:01+01:00"], bad=["2025-01-02T12:00:02Z"], wrong=["noon", 5])
case(m.be_temporally, "<", NOON, good=[NOON - timedelta(1)], bad=[NOON], wrong=[NOON.replace(tzinfo=None)])
case(m.be_quantity, "==", "2Gi", good=["2048Mi", 2**31], bad=["2G"], wrong=["1K", "NaN", True, None])
case(m.be_quantity, ">=", "500m", good=[0.5, "1"], bad=["499m"])

case(m.have_len, 1, good=[[0], "a", {"a": 1}, {"kind": "PodList", "items": [obj()]}], bad=[[]], wrong=[1, None, obj()])
case(m.have_len, m.be_numerically(">", 1), good=["ab"], bad=["a"], wrong=[iter("ab")])
case(
    m.be_empty, good=[[], "", {}, {"kind": "PodList", "items": None, "metadata": {}}], bad=[[0]], wrong=[None, 0, obj()]
)
case(m.contain_element, 1, good=[[0, 1], {1}], bad=[[], [True]], wrong=NOT_COLLECTIONS)
case(
    m.contain_element,
    m.have_field("a", 1),
    good=[[{}, {"a": 1}]],
    bad=[[{"a": 2}]],
    undecided=[[{}, {"a": 2}]],
    wrong=[[1]],
)
case(m.have_each, m.have_field("a", 1), good=[[{"a": 1}]], bad=[[{}, {"a": 2}]], undecided=[[], [{}, {"a": 1}]])
case(m.have_each, 1, good=[(1, 1)], bad=[[1, 2]], wrong=NOT_COLLECTIONS)
case(
    m.consist_of, 1, 1, 2, good=[[2, 1, 1]], bad=[[1, 2], [1, 2, 2], [1, True, 2], [1, 1, 2, 3]], wrong=NOT_COLLECTIONS
)
case(m.consist_of, [m.have_prefix("a"), "ab"], good=[["ab", "ac"]], bad=[["ab", "b"]], wrong=[[1, 2]])
case(m.consist_of, m.have_prefix("a"), 1, good=[[1, "a"]], bad=[[1, "b"]])
case(m.consist_of, m.have_field("a", 1), good=[[{"a": 1}]], bad=[[{"a": 2}], []], undecided=[[{"b": 1}]])
case(m.consist_of, good=[[]], bad=[[1]])
case(
    m.contain_elements,
    m.have_prefix("a"),
    m.have_suffix("b"),
    good=[["ab", "a", "c"]],
    bad=[["ab"]],
    wrong=NOT_COLLECTIONS,
)
case(m.have_exact_elements, 1, 2, good=[[1, 2], (1, 2)], bad=[[2, 1], [1], [1, 2, 3]], wrong=[{1, 2}, *NOT_COLLECTIONS])
case(m.be_element_of, [1, "a"], good=[1, "a"], bad=[True, [1, "a"]])
case(m.be_key_of, {"a": "b"}, good=["a"], bad=["b"])
case(m.have_key, "a", good=[{"a": None}], bad=[{}, {"b": "a"}], wrong=[["a"], "a", None])
case(m.have_key_with_value, m.have_prefix("a"), 1, good=[{"a1": 0, "a2": 1}], bad=[{"a": True}, {"b": 1}], wrong=[[]])
case(m.match_keys, {"a": 1}, good=[{"a": 1}], bad=[{}, {"a": 2}, {"a": 1, "b": 1}], wrong=[[], None])
case(m.match_keys, {"a": 1}, ignore_extras=True, good=[{"a": 1, "b": 1}], bad=[{"b": 1}])
case(m.match_keys, {"a": 1, "b": m.reject()}, ignore_missing=True, good=[{}, {"a": 1}], bad=[{"b": 1}, {"c": 1}])
case(m.match_fields, {"x": 1, "y": m.ignore()}, good=[Point(1, 9)], bad=[Point(2), {"x": 1}], wrong=[1, None, []])
case(m.match_fields, {"x": 1}, good=[namedtuple("P", "x")(1)], bad=[Point(1)])
case(
    m.match_elements,
    "x",
    {"a": m.have_field("y", 1)},
    good=[[Point("a", 1)], [{"x": "a", "y": 1}]],
    bad=[[], [Point("a", 2)], [Point("a", 1)] * 2, [Point("a", 1), Point("b")]],
    undecided=[[{"x": "a"}]],
    wrong=[[{"y": 1}], *NOT_COLLECTIONS],
)
case(
    m.match_elements,
    len,
    {1: "a"},
    allow_duplicates=True,
    ignore_extras=True,
    good=[["a", "a", "bb"]],
    bad=[["a", "b"]],
)
case(m.ignore, good=[1, None], bad=[])
case(m.reject, good=[], bad=[1, None])

case(
    m.have_field,
    "a.b",
    1,
    good=[{"a": {"b": 1}}],
    bad=[{"a": {"b": 2}}],
    undecided=[{}, {"a": None}],
    wrong=[None, {"a": "x"}, {"a": []}, []],
)
case(
    m.have_field,
    "x[-1]",
    2,
    good=[Point([1, 2])],
    bad=[Point([2, 1])],
    undecided=[Point([]), BOOM],
    wrong=[Point("12")],
)
case(
    m.have_field,
    "[k=a.b].v",
    1,
    good=[[{"k": "a.b", "v": 1}]],
    bad=[[{"k": "a.b", "v": 2}]],
    undecided=[[], [{"k": "a.b", "v": 1}] * 2],
    wrong=[{}],
)
case(m.have_field, "a[x.io/y]", 1, good=[{"a": {"x.io/y": 1}}], bad=[{"a": {"x.io/y": 2}}])
case(m.have_field, '.a["x] y"]', 1, good=[{"a": {"x] y": 1}}], bad=[{"a": {"x] y": 2}}])
case(m.have_field, "a", m.be_absent(), good=[{}, {"a": None}], bad=[{"a": 0}, {"a": []}])
case(m.have_field, "a", m.satisfy_any(m.be_absent(), 0), good=[{}, {"a": 0}], bad=[{"a": 1}])
case(m.have_field, "a", m.not_(1), good=[{"a": 2}], bad=[{"a": 1}], undecided=[{}])
case(m.have_field, "a.io/b", m.be_absent(), good=[{"a.io/c": 1}], bad=[], undecided=[{"a.io/b": 1}], wrong=[{"a": "x"}])
case(m.have_existing_field, "Host_IP", good=[{"Host_IP": 1}], bad=[{}], undecided=[{"hostIP": 1}])
case(m.have_existing_field, "a.b", good=[{"a": {"b": 0}}], bad=[{}, {"a": {}}], wrong=[1])
case(m.be_absent, good=[None], bad=[0], wrong=[lambda: None, raising(api_error())])

case(m.be_an_existing_file, good=[HERE, str(HERE.parent)], bad=[HERE / "x"], wrong=[None, "", 3])
case(m.be_a_regular_file, good=[HERE], bad=[HERE.parent, HERE / "x"], wrong=[None])
case(m.be_a_directory, good=[HERE.parent], bad=[HERE], wrong=[""])
case(
    m.have_http_status,
    200,
    "404 Not Found",
    good=[reply(), reply(404), streamed(b"")],
    bad=[reply(500)],
    wrong=[200, None],
)
case(m.have_http_header_with_value, "ETag", "x", good=[reply(etag="x")], bad=[reply(), reply(etag="y")], wrong=[{}])
case(m.have_http_body, "ok", good=[reply(), streamed(b"ok")], bad=[reply(body=b"")], wrong=["ok"])
case(m.have_http_body, b"\xff", good=[reply(body=b"\xff")], bad=[reply(body=b"\xfe")])

ONE, TWO = m.have_field("a", 1), m.have_field("b", 2)
case(m.not_, ONE, good=[{"a": 2}], bad=[{"a": 1}], undecided=[{}], wrong=[1])
case(m.not_, hamcrest.starts_with("a"), good=["b"], bad=["a"])
case(
    m.satisfy_all, ONE, TWO, good=[{"a": 1, "b": 2}], bad=[{"a": 1, "b": 1}, {"b": 1}], undecided=[{"a": 1}], wrong=[1]
)
case(m.satisfy_any, ONE, TWO, good=[{"a": 1}, {"b": 2}], bad=[{"a": 2, "b": 1}], undecided=[{"a": 2}], wrong=[1])
case(m.and_, m.be_instance_of(str), m.have_prefix("a"), good=["a"], bad=[1])
case(m.or_, m.be_not_found_error(), ONE, good=[raising(api_error()), lambda: {"a": 1}], bad=[lambda: {"a": 2}])
case(m.with_transform, dict, ONE, good=[[("a", 1)]], bad=[[("a", 2)]], undecided=[[]])
case(m.satisfy, lambda value: value, good=[True], bad=[False], wrong=[None, 1])
case(
    m.satisfy,
    lambda value: value() is None,
    good=[lambda: lambda: None],
    bad=[lambda: lambda: 1],
    undecided=[lambda: raising(AssertionError())],
)
case(m.make_matcher, "be even", lambda n: n % 2 == 0, accepts=int, good=[2], bad=[1], wrong=["2"])
