import json
import traceback

import pytest

from kubeproof._formats import yaml_reader, yaml_values
from kubeproof._formats.yaml_reader import ManifestError, read_documents


def values(data):
    return [document.value for document in read_documents(data, source="f.yaml")]


def refusal(data):
    with pytest.raises(ManifestError) as caught:
        values(data)
    return str(caught.value)


@pytest.mark.parametrize(
    ("word", "meaning"),
    [
        *((word, True) for word in ("y", "Y", "on", "yes", "TRUE")),
        *((word, False) for word in ("n", "NO", "off")),
        *((word, word) for word in ("yEs", "2001-01-01", "12:30", "=", "<<", "1.2.3", "1e999", "0x", "inf", "100m")),
        ("0644", 420),
        ("0o17", 15),
        ("089", 89),
        ("1e3", 1000),
        ("1.0", 1),
        ("1_000", 1000),
        (".5", 0.5),
        ("9223372036854775807", 2**63 - 1),
        ("9223372036854775808", 2.0**63),
        ("~", None),
        ("'on'", "on"),
        ("!!str 1", "1"),
        ("!!binary aGk=", "hi"),
    ],
)
def test_scalars_mean_what_they_do_to_kubectl(word, meaning):
    assert json.dumps(values(f"a: {word}")) == json.dumps([{"a": meaning}])


def test_keys_are_always_text():
    assert values("on: a\n80: b\n1.10: c\n'y': d") == [{"true": "a", "80": "b", "1.1": "c", "y": "d"}]


def test_empty_documents_are_skipped_and_lines_are_kept():
    text = "---\n---\n# only a comment\n--- # note\na: 1\n---\nnull\n---\n\n# lead\nb: 2\n---\n"
    documents = read_documents(text, source="f")
    assert [(document.line, document.value) for document in documents] == [(5, {"a": 1}), (11, {"b": 2})]


@pytest.mark.parametrize("rest", ['\n\n{"b": 2}', "\n---\nb: 2"])
def test_json_keeps_its_lines(rest):
    documents = read_documents('\n{"a":\n1}' + rest, source="f")
    assert [(document.line, document.value) for document in documents] == [(2, {"a": 1}), (5, {"b": 2})]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_people_save_them(encoding, newline):
    text = "a: |\n  café\n  x\n---\nb: 1".replace("\n", newline)
    assert values(text.encode(encoding)) == [{"a": "café\nx\n"}, {"b": 1}]


def test_an_alias_is_a_copy():
    [value] = values("a: &x {b: [1]}\nc: *x")
    value["a"]["b"].append(2)
    assert value["c"] == {"b": [1]}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a: 1\n---\nb: 1\n c: 2\n", "f.yaml:4: invalid YAML: mapping values are not allowed"),
        ("a:\n\tb: 1\n", "f.yaml:2: invalid YAML: found character that cannot start any token"),
        ("a: 1\n---\nb: 'open\n\n", "from line 3"),
        ("a: 1\n--- b: 2\n", "f.yaml:2: only a comment may follow ---"),
        ("a: 1\n...\nb: 2\n", "f.yaml:3: "),
        ("a: 1\r---\rb: 2\r", "end lines with LF or CRLF"),
        ("a:\n\tb: 1\n", "indent with spaces"),
        ("a:\xa01\nb: 2\n", "no-break space"),
        ("```yaml\na: 1\n```\n", "Markdown fence"),
        ('// note\n{\n"a": 1}', "f.yaml:3: invalid YAML"),
        ('{\n// note\n"a": 1}', "comments"),
        ("a: 1\n{{- if .Values.b }}\n", "template"),
        ("a: 1\nb: .inf\n", "f.yaml:2: JSON has no infinity"),
        ("a: 1\nb: {{ .Values.b }}\n", "f.yaml:2: a key must be text"),
        ("a: &x [*x]\n", "f.yaml:1: this alias names no finished anchor"),
        ("a: 1\n<<: 3\n", "f.yaml:2: << takes a mapping"),
        ("a: 1\nb: \x00\n", "f.yaml:2: YAML allows no control characters"),
        (b"a: 1\nb: caf\xe9\n", "f.yaml:2: this is not UTF-8"),
        ('{"a": 1}\n{"a": 2}\n{"a":\n,}', "f.yaml:4: invalid JSON"),
        ('{"a": 1}\n{"a": 2}\n{"a": NaN}', "f.yaml:3: "),
        ('{"a": 1,\n"b": [}', "f.yaml:2: invalid YAML"),
    ],
)
def test_errors_name_the_line(data, message):
    assert message in refusal(data)


@pytest.mark.parametrize(
    "template",
    [
        "p: *%s",
        "p: !!int %s",
        "p: !!binary %s!",
        "p: '%s",
        "p: %s: x",
        "p: [%s",
        "--- %s",
        "? [%s]\n: 1",
        '{"p": "%s" x',
    ],
)
def test_errors_quote_nothing_of_the_file(template):
    secret = "hunter" + "2"
    with pytest.raises(ManifestError) as caught:
        read_documents(template % secret, source="f")
    assert secret not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


@pytest.mark.parametrize("opening", ["[", "{a: ", '{"a": ', "- "])
def test_deep_nesting_is_refused(opening):
    assert "nested more than 200 deep" in refusal(opening * 300)
    assert "nest" in refusal(opening * 100_000)


def test_nesting_up_to_the_limit_is_read():
    assert values("[" * 200 + "]" * 200)
    assert "nested" in refusal("[" * 201 + "]" * 201)


def test_aliases_cannot_nest_past_the_limit():
    assert "nested" in refusal("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(300)))


def test_an_alias_bomb_is_refused():
    bomb = "a0: &a0 0\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
    assert "more than 1,000,000 values" in refusal(bomb)


def test_a_bomb_of_long_text_is_refused_across_documents():
    document = f"a: &a {'x' * 2**16}\nb: [{'*a,' * 100}]\n---\n"
    assert len(values(document * 2)) == 2
    assert f"more than {yaml_values.MAX_ALIASED_CHARACTERS:,} characters" in refusal(document * 3)


def test_size_is_limited():
    assert "larger than the limit of 32 MiB" in refusal(b"#" * (yaml_reader.MAX_BYTES + 1))


def test_the_count_of_documents_is_limited(monkeypatch):
    monkeypatch.setattr(yaml_reader, "MAX_DOCUMENTS", 10)
    assert "more than 10 documents" in refusal("---\n" * 10)
