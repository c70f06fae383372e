"""The same bytes go to real kubectl and to us, and the same JSON must come out."""

import json
import os
import random
import subprocess

import pytest

from kubeproof._formats.yaml_writer import to_yaml
from kubeproof.cluster import ManifestError, load_manifests

HEAD = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\n"
JSON = '{"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}, "spec": %s}'
SPELLINGS = """
y Y yes Yes YES yEs n N no No NO on On ON oN off Off OFF true True TRUE tRUE false False FALSE ~ null Null NULL nULL
= inf nan .iNf -.nan 2001-01-01 2001-1-1T10:00:00Z 12:30 190:20:30.15 1e999 1e-999 1e21 1e20 0.000001 1e-7
9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 18446744073709551615
18446744073709551616 0xFFFFFFFFFFFFFFFF 0x10000000000000000 +0xFFFFFFFFFFFFFFFF 01777777777777777777777
02000000000000000000000 1234567890123456789.0 -0 -0.0 0b-1 0b+1 -0b1 0x1p2 ._5 .5_5 .5_ .5e1_0 100m 2Gi ١٢
"""
WORDS = SPELLINGS.split()


@pytest.fixture
def by_kubectl(kubectl, tmp_path):
    """What kubectl makes of a path, or None if it refuses it. It is given no cluster."""

    def read(path):
        command = [kubectl, "label", "--local", "-o", "json", "-f", path, "absent-"]
        environment = {"KUBECONFIG": os.devnull, "HOME": str(tmp_path)}
        result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        if result.returncode:
            return None
        objects = json.loads("[" + result.stdout.replace("\n}\n{", "\n},{") + "]")
        for obj in objects:
            if not obj["metadata"].get("labels"):
                obj["metadata"].pop("labels", None)
        return objects

    return read


@pytest.fixture
def assert_same(by_kubectl, tmp_path):
    def check(data):
        path = tmp_path / "m.yaml"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        theirs = by_kubectl(path)
        assert theirs
        assert comparable(load_manifests(path)) == comparable(theirs)

    return check


def comparable(value):
    """Tells true from 1, as == does not. Past 64 bits Go prints a float with no point."""
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [comparable(item) for item in value]
    return repr(float(value)) if type(value) is int and abs(value) >= 2**63 else repr(value)


def random_words(seed, count):
    rng = random.Random(seed)
    parts = [*"0011789", *"..__+-eExXoObBaF", "0x", "0o", "0b", "00", "e1", "e-2", "12345678", ":3"]
    words = {"".join(rng.choices(parts, k=rng.randint(1, 6))) for _ in range(count)}
    return sorted(words - {"-"})


def test_scalars(assert_same):
    words = [*WORDS, *random_words(1, 6000)]
    assert_same(HEAD + "spec:\n" + "".join(f"  ' {word}': {word}\n" for word in words))


def test_keys(assert_same):
    words = ["on", "N", ".inf", "-.inf", ".nan", "1e39", "1e6", "123456.0", "1e21", "0.0001", "0.00001", "-0.0"]
    words += [word for word in random_words(2, 3000) if len(word) < 16]
    assert_same(HEAD + "spec:\n" + "".join(f"- {word}: ' {word}'\n" for word in words))


def random_node(rng, anchors, depth):
    """Flow-style YAML with tags, anchors, aliases, merges and repeated keys."""
    if anchors and rng.random() < 0.15:
        return f"*{rng.choice(anchors)} "
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(["", "", "", "!!str ", "! ", "!mine "]) + rng.choice(["%s", "'%s'"]) % rng.choice(WORDS)
    if rng.random() < 0.3:
        return f"[{', '.join(random_node(rng, anchors, depth - 1) for _ in range(rng.randrange(4)))}]"
    entries = []
    for _ in range(rng.randrange(5)):
        if anchors and rng.random() < 0.3:
            entries.append(f"<<: [{', '.join(f'*{name} ' for name in rng.choices(anchors, k=rng.randint(1, 2)))}]")
        else:
            entries.append(f"{rng.choice('abcd')}: {random_node(rng, anchors, depth - 1)}")
    anchors.append(f"m{len(anchors)}")
    return f"&{anchors[-1]} {{{', '.join(entries)}}}"


def test_structures(assert_same):
    rng = random.Random(3)
    separators = ["---\n", "--- # note\n", "---\n# nothing\n---\n", "...\n---\n", "---  \r\n"]
    assert_same("".join(f"{HEAD}spec: {random_node(rng, [], 3)}\n{rng.choice(separators)}" for _ in range(300)))


READ_ALIKE = {
    "no last newline": HEAD + "spec: |\n  text",
    "block scalars": HEAD + "a: |+\n  x\n\nb: >-\n  x\n  y\n\n  z\nc: |2\n    x\n  ---\n---\n" + HEAD,
    "escapes": HEAD + 'spec: "\\x41\\u00e9\\U0001F600\\_\\e\\0 \\\n  b"',
    "tags": HEAD + "spec: [!!int '3', !!float 1, !!bool 'on', !!null '', !!binary aGk=, !!timestamp 2001-01-01]",
    "merges": HEAD + "a: &a {k: 1}\nb: {k: 2, <<: *a}\nc: {<<: *a, k: 2}\nd: {'<<': *a}\ne: &a 5\nf: *a\ng: <<",
    "utf-8 mark": (HEAD + "spec: é").encode("utf-8-sig"),
    "utf-16": (HEAD + "spec: é").encode("utf-16"),
    "crlf": (HEAD + "spec: |\n  a\n  b\n---\n" + HEAD).replace("\n", "\r\n"),
    "json numbers": JSON % "[1.0, 1e3, -0, 0.1, 9223372036854775807, 9223372036854775808, 1e-400]",
    "json text": JSON % '["\\ud83d\\ude00", "\\ud83d", "\\/", {"a": 1, "a": 2}]',
    "json stream": f"{JSON % 1}{JSON % 2}\n\t{JSON % 3}\nnull",
    "json then yaml": f"{JSON % 1}\n---\n{JSON % 'on'}\n",
    "flow yaml": JSON % "[on, 0644,]",
    "json with a bare NaN": JSON % "NaN",
    "lists": "apiVersion: v1\nkind: List\nitems:\n- " + JSON % 1 + "\n- " + JSON % 2,
    "typed list": "apiVersion: v1\nkind: PodList\nitems: [{metadata: {name: a}}]",
}
REFUSED_ALIKE = {
    "infinity": HEAD + "spec: .inf",
    "null key": HEAD + "~: 1",
    "huge key": HEAD + "18446744073709551615: 1",
    "text after a separator": HEAD + "--- a: 1\n",
    "four dashes": HEAD + "----\n" + HEAD,
    "directive": "%YAML 1.1\n---\n" + HEAD,
    "wrong tag": HEAD + "spec: !!int x",
    "alias from another document": HEAD + "a: &a 1\n---\n" + HEAD + "a: *a",
    "array": f"[{JSON % 1}]",
    "huge number": JSON % "1e999",
    "yaml after two objects": f"{JSON % 1}\n{JSON % 2}\n---\n{HEAD}",
    "number for a name": "apiVersion: v1\nkind: Pod\nmetadata: {name: 1}",
    "boolean for a label": "apiVersion: v1\nkind: Pod\nmetadata: {labels: {a: y}}",
    "no kind": "apiVersion: v1\nmetadata: {name: a}",
}


@pytest.mark.parametrize("case", READ_ALIKE)
def test_what_kubectl_reads(assert_same, case):
    assert_same(READ_ALIKE[case])


@pytest.mark.parametrize("case", REFUSED_ALIKE)
def test_what_kubectl_refuses(by_kubectl, tmp_path, case):
    path = tmp_path / "m.yaml"
    path.write_text(REFUSED_ALIKE[case])
    assert by_kubectl(path) is None
    with pytest.raises(ManifestError):
        load_manifests(path)


@pytest.mark.parametrize("rest", [b'a: "\\\'"', b"a: [b:]", b"a: caf\xe9", b"a: !!binary /w==", b"\r---\ra: 1"])
def test_the_documented_refusals_of_what_kubectl_reads(by_kubectl, tmp_path, rest):
    path = tmp_path / "m.yaml"
    path.write_bytes(HEAD.encode() + rest)
    assert by_kubectl(path)
    with pytest.raises(ManifestError):
        load_manifests(path)


def test_a_folder_of_upstream_examples(by_kubectl, shared):
    folder = shared / "upstream/kueue/examples"
    assert load_manifests(folder) == by_kubectl(folder)


def test_kubectl_reads_back_what_we_write(by_kubectl, tmp_path):
    words = [*WORDS, *random_words(4, 1000), "<<", "", "---", "a\n---\nb", " a\n", "a\x85b", "a\u2028b", "\t", "a: b"]
    spec = [*({word: word} for word in words), 1e21, 1e-7, 0.5, True, None]
    obj = {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}, "spec": spec}
    (tmp_path / "m.yaml").write_text(to_yaml(obj), encoding="utf-8")
    assert comparable(by_kubectl(tmp_path / "m.yaml")) == comparable([obj])
