"""Too many values are noticed before anything is parsed, and only real values count."""

import json

import pytest
import yaml
from hypothesis import example, given, settings, strategies as st

from kubeproof._formats import yaml_reader
from kubeproof._formats.yaml_reader import ManifestError, read_documents
from kubeproof._formats.yaml_size import line_of_excess
from kubeproof._formats.yaml_writer import to_yaml

MANY = 1_100_000
LARGE = {
    "json-numbers": lambda: b'{"a":[' + b"1," * MANY + b"1]}",
    "json-objects": lambda: b'{"a":[' + b'{"a":"b, c"},' * (MANY // 3) + b"1]}",
    "block-list": lambda: b"a:\r\n" + b"- 1\r\n" * MANY,
    "block-mapping": lambda: b"a: it's\n" * (MANY // 2),
    "utf-16": lambda: ("- 1\n" * MANY).encode("utf-16"),
    "documents": lambda: b"---\n" * 60_000,
}


def count(value):
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(count, value.values()))
    return 1 + (sum(map(count, value)) if isinstance(value, list) else 0)


@pytest.mark.parametrize("make", LARGE.values(), ids=LARGE)
def test_a_file_with_too_much_is_refused_unparsed(make, monkeypatch):
    monkeypatch.delattr(yaml_reader, "Builder")
    monkeypatch.delattr(json, "JSONDecoder")
    with pytest.raises(ManifestError, match=r"more than (1,000,000 values|50,000 documents)"):
        read_documents(make(), source="large")


@pytest.mark.parametrize(
    "text",
    [
        "a: |\n" + "  - b: [c, d]\n\n" * 50,
        "a: !!str >- # note\n" + "  b: c\n" * 50,
        'a: "' + 'b: [c, \\"d\\"]\n - ' * 50 + '"',
        "a: '" + "it''s: [c, d] " * 50 + "'",
        "a: b" + ", c [d, e]" * 50,
        "a: b\n" + "# c: [d, e]\n" * 50,
        '{"a": "' + '\\"b\\": [c, d], ' * 50 + '"}',
    ],
)
def test_indicators_in_scalars_and_comments_do_not_count(text):
    assert count(read_documents(text, source="small")[0].value) == 3
    assert line_of_excess(text.encode(), 3) is None


TEXTS = st.text("a -:,#'\"[]{}|>\n\\", max_size=12)
VALUES = st.recursive(
    TEXTS | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=12
)


@settings(derandomize=True, database=None, max_examples=150, deadline=None)
@given(st.dictionaries(TEXTS, VALUES, max_size=3))
@example({":\n>": []})
@example({"a": "b  {,|"})
@example({"a": "b' - {{ {", "-'": ["-'", ":}}\n{{--{"]})
@example({" [|\n:": 3})
@example({":- [[[": [], "": {"a": "b", "c": 3}})
def test_no_more_values_are_counted_than_there_are(value):
    for text in (
        to_yaml(value),
        json.dumps(value),
        json.dumps(value, indent=1),
        yaml.dump(value, default_flow_style=None),
    ):
        assert line_of_excess(text.encode(), count(value)) is None, text


def test_a_real_crd_is_counted_to_within_a_tenth(shared):
    data = (shared / "upstream/kueue/workloads.yaml").read_bytes()
    exact = count(read_documents(data, source="crd")[0].value)
    assert line_of_excess(data, exact) is None
    assert line_of_excess(data, exact * 9 // 10)
