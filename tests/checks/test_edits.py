"""Edits: how they are written, where they come from, and how they are grouped."""

from base64 import b64encode
from pathlib import Path
from random import Random

import jsonschema
import pytest

from kubeproof._formats.redaction import redact_text, remember_secret
from kubeproof.cluster import load_manifests
from kubeproof.conformance._checks.edit import Edit, edited, merge_patch
from kubeproof.conformance._checks.edit_sources import EditSources, packed
from kubeproof.conformance._checks.saved_test import save_test
from kubeproof.conformance._checks.values import WORD, Values

ZOO = Path(__file__).with_name("zoo")
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
ONLY_DEFAULT = {"type": "string", "enum": ["a"], "default": "a"}
CRATE = load_manifests(ZOO / "crate.yaml")[0]
[SCHEMA] = (
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    for crd in load_manifests(ZOO / "crds.yaml")
    if crd["spec"]["names"]["kind"] == "Crate"
)


def texts(alternatives):
    return [str(each[0]) for each in alternatives if each]


def thing(spec, **schema):
    manifest = {"apiVersion": "x/v1", "kind": "Thing", "metadata": {"name": "a"}, "spec": spec}
    return manifest, {"type": "object", "properties": {"spec": {"type": "object", **schema}}}


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("spec.a=2", {"a": 2, "b": {"c": [1]}}),
        ("spec.a-", {"b": {"c": [1]}}),
        ("spec.b.c[1]=5", {"a": 1, "b": {"c": [1, 5]}}),
        ('spec.b={"d":"x=y"}', {"a": 1, "b": {"c": [1], "d": "x=y"}}),
        ("spec.b={}", {"a": 1, "b": {}}),
        ("spec.e[x.io/y]=true", {"a": 1, "b": {"c": [1]}, "e": {"x.io/y": True}}),
    ],
)
def test_an_edit_is_read_made_and_written_again(text, spec):
    edit = Edit.parse(text)

    assert edited({"spec": {"a": 1, "b": {"c": [1]}}}, [edit]) == {"spec": spec}
    assert str(edit) == text


def test_a_patch_names_only_what_the_manifests_differ_in():
    old, new = {"a": 1, "b": {"c": 1, "d": 2}, "e": [1]}, {"a": 1, "b": {"c": 1}, "e": [1, 2]}

    assert merge_patch(old, new) == {"b": {"d": None}, "e": [1, 2]}


def test_ordinary_edits_change_add_and_remove():
    found = texts(EditSources(CRATE, SCHEMA).ordinary())

    assert {"spec.size=2", "spec.size=0", 'spec.image="apple:2"', "spec.palette-", 'spec.finish="gloss"'} <= set(found)
    assert 'spec.packing={"labels":{"kubeproof":"kubeproof"}}' in found


def test_lists_and_maps_gain_and_lose_members():
    sources = EditSources(*thing({"ports": [{"name": "a", "port": 1}, {"name": "b", "port": 2}], "labels": {"k": "v"}}))

    assert {
        'spec.ports[2]={"name":"bx","port":3}',
        "spec.ports[1]-",
        'spec.labels.kubeproof="v"',
        "spec.labels.k-",
    } <= set(texts(sources.ordinary()))


def test_another_sample_gives_values():
    other = edited(CRATE, [Edit.parse('spec.image="pear:7"')])

    assert 'spec.image="pear:7"' in texts(EditSources(CRATE, SCHEMA, others=[other]).ordinary())


def test_boundary_edits_omit_empty_and_reach_each_bound_and_enum_value():
    found = texts(EditSources(CRATE, SCHEMA).boundary())

    assert {"spec.palette-", 'spec.palette=""', "spec.size=0", "spec.size=4", "spec.packing={}"} <= set(found)
    assert 'spec.finish="gloss"' in found


def test_a_large_maximum_is_tried_only_where_it_is_no_count():
    number = {"type": "integer", "minimum": 1, "maximum": 65535}

    found = texts(EditSources(*thing({}, properties={"copies": number, "port": number})).boundary())

    assert [it for it in found if "65535" in it] == ["spec.port=65535"]


def test_a_field_that_halts_the_controller_is_tried_only_for_crashes():
    sources = EditSources(*thing({"paused": False}))

    assert ("spec.paused=true" in texts(sources.ordinary()), "spec.paused=true" in texts(sources.boundary())) == (
        False,
        True,
    )


@pytest.mark.parametrize(
    "manifest",
    [
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"login": "hunter2"}},
        thing({"password": "hunter2", "users": [{"name": "a", "password": "hunter2"}], "db": {"token": "hunter2"}})[0],
        thing({"url": "postgres://app:hunter2@db:5432", "image": "oci://app:hunter2@registry/web:1"})[0],
        thing({"args": ["--token=hunter2"], "hosts": {"a": "https://app:hunter2@db"}})[0],
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "a", "annotations": {LAST_APPLIED: '{"stringData":{"login":"hunter2"},"v":1}'}},
            "stringData": {"login": "hunter2"},
        },
        thing({"env": [{"name": "DB_PASSWORD", "value": "hunter2"}]})[0],
    ],
)
def test_no_edit_shows_a_credential(manifest):
    sources = EditSources(manifest, {}, others=[edited(manifest, [])])

    found = [str(it) for each in (*sources.ordinary(), *sources.boundary(), *sources.unservable()) for it in each]

    assert found
    assert [it for it in found if "hunter" in it] == []


@pytest.mark.parametrize("argument", ["--token=hunter2", '--edit=spec.url="postgres://app:hunter2@db"'])
def test_no_test_is_saved_with_a_credential(tmp_path, argument):
    with pytest.raises(ValueError, match="<redacted>") as refusal:
        save_test(tmp_path, "spec-edit", "It is stale.", ["kubeproof", "check", argument])

    assert "hunter2" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("data", [WORD, f"user=app\npassword={WORD}"])
def test_our_filler_is_no_secret(data):
    replay = f"kubeproof check --edit=data.a={b64encode(WORD.encode()).decode()}"

    remember_secret(b64encode(data.encode()).decode())

    assert redact_text(replay) == replay


@pytest.mark.parametrize(("value", "is_shown"), [(WORD, True), ("Not valid!", True), (f"{WORD}9x7", False)])
def test_a_replay_shows_our_filler_in_a_password_field(value, is_shown):
    assert (value in redact_text(f"""'--edit=spec.password="{value}"'""")) == is_shown


@pytest.mark.parametrize(
    "sample",
    [
        thing({}, properties={"a": {"type": "array", "items": {"properties": {"name": ONLY_DEFAULT}}}}),
        thing({}, properties={"a": {"type": "string", "pattern": r"^[^\x00-\x7F]+$"}}),
        thing({"a": [None]}, properties={"a": {"type": "array", "items": {"type": "integer", "nullable": True}}}),
        thing({"a": ["b", None]}),
    ],
    ids=["an enum of one", "a pattern without ASCII", "a first item that is null", "a last item that is null"],
)
def test_an_odd_schema_or_sample_gives_edits(sample):
    sources = EditSources(*sample)

    assert texts([*sources.ordinary(), *sources.boundary(), *sources.unservable()])


def test_a_seed_fixes_the_order():
    sample = thing({}, properties={name: {"type": "boolean"} for name in "abcdefgh"})

    first, again, other = (texts(EditSources(*sample, seed=seed).ordinary()) for seed in (1, 1, 2))

    assert first == again != other


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "string", "pattern": "^[A-F]{3}-[0-9]+$"},
        {"type": "string", "minLength": 12, "maxLength": 12},
        {"type": "integer", "minimum": 10},
        {"type": "integer", "maximum": 1},
        {"type": "array", "items": {"type": "object", "required": ["n"], "properties": {"n": {"type": "boolean"}}}},
    ],
)
def test_a_new_value_fits_its_schema(schema):
    jsonschema.validate(Values(0).new("field", schema)[0], schema)


def test_packed_edits_keep_the_budget_and_can_be_made_together():
    random = Random(1)
    for _ in range(50):
        spec = {f"f{n}": random.choice([1, "a", [1, 2], {"k": "v"}]) for n in range(random.randint(1, 20))}
        manifest, schema = thing(spec)
        edits, budget = [it[0] for it in EditSources(manifest, schema).ordinary() if it], random.randint(1, 30)

        changes = packed(edits, budget)

        assert 0 < len(changes) <= budget
        assert len(edits) > budget or [(edit,) for edit in edits] == changes
        for change in changes:
            assert edited(manifest, change) == edited(manifest, change[::-1]) != manifest
