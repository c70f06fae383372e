import pytest
import yaml
from hypothesis import given, settings, strategies as st

from kubeproof._formats.yaml_reader import read_documents
from kubeproof._formats.yaml_writer import to_yaml

TEXT = st.text() | st.text("01eyn_.-+x:#<\n \x85\u2028", max_size=5)
VALUES = st.recursive(
    TEXT | st.booleans() | st.none() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e9, 1e9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize("word", ["y", "n", "1e3", "0o17", "089", "on", ""])
def test_what_kubectl_would_misread_is_quoted(word):
    assert f'"{word}"' in to_yaml({"a": word})
    assert f'"{word}"' in to_yaml({word: "a"})


def test_it_reads_like_a_manifest():
    shared = ["a"]
    value = {"kind": "Café", "b": shared, "a": shared, "script": "x\ny\n", "long": "word " * 30 + "end"}
    assert to_yaml(value) == f"kind: Café\nb:\n- a\na:\n- a\nscript: |\n  x\n  y\nlong: {value['long']}\n"


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.dictionaries(TEXT, VALUES, max_size=3))
def test_both_readers_get_the_value_back(value):
    text = to_yaml(value)
    assert [document.value for document in read_documents(text, source="f")] == [value]
    assert yaml.safe_load(text) == value
