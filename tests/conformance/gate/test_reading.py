"""`kubeproof gate` on files: shards and damaged reports."""

import json

import jsonschema
import pytest

from kubeproof.conformance._cli import main
from kubeproof.conformance._report.gate import judge
from kubeproof.conformance._report.model import Outcome, TestResult
from kubeproof.conformance._report.policy import Policy
from kubeproof.conformance._report.reader import SCHEMA
from kubeproof.conformance._report.results import Grade, RequirementResult
from kubeproof.conformance._report.writers import document
from tests.conformance.gate.sample_reports import TESTS, report


def as_json(sample):
    return json.loads(document.render(judge(sample, Policy())))


@pytest.fixture
def gate(tmp_path, capsys):
    def run(*contents):
        paths = [tmp_path / f"{index}.json" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        status = main(["gate", *map(str, paths)])
        output = "".join(capsys.readouterr())
        assert "Traceback" not in output
        return status, output

    return run


def test_shards_may_overlap_where_they_agree(gate):
    flaky = TestResult(outcome=Outcome.PASSED, flaky=True)
    status, output = gate(as_json(report(a1="not_run")), as_json(report(b1="not_run", a2=flaky)))
    assert status == 0
    assert "A-2 is flaky" in output


def test_one_shard_twice_is_not_two_shards(gate):
    assert gate(*[as_json(report(a1="not_run"))] * 2)[0] == 1


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (report(a1="failed"), "overlap and disagree: a1 is passed in one and failed in the other"),
        (report(a1="skipped"), "overlap and disagree"),
        (report(claims={"name": "gadgets"}), "different implementations, widgets 2.0 and gadgets 2.0"),
        (report(claims={"version": "2.1"}), "different implementations"),
        (report(claims={"known_failures": {"A-2": "x"}}), "differ in known_failures"),
        (report(suite=("tiny", "1.1")), "different suites, tiny 1.0 and tiny 1.1"),
        (report(tests=TESTS | {"extra": ("A-1",)}), "catalogues differ: only one has extra"),
    ],
)
def test_shards_that_do_not_belong_together_are_refused(gate, other, cause):
    status, output = gate(as_json(report()), as_json(other))
    assert status == 2
    assert cause in output


def test_no_stated_result_is_trusted(gate):
    flattering = as_json(report()) | {"tests": as_json(report(a1="failed"))["tests"]}
    assert flattering["summary"]["result"] == "success"
    assert gate(flattering)[0] == 1


def drop_test(content):
    del content["tests"]["a1b"]
    content["requirements"]["A-1"]["tests"].remove("a1b")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda it: it.update(format=2), "its format, 2, is newer"),
        (lambda it: it.pop("format"), "not a kubeproof report"),
        (lambda it: it.pop("tests"), "'tests' is a required property"),
        (lambda it: it["tests"]["a1"].update(outcome="fine"), "$.tests.a1.outcome"),
        (lambda it: it["tests"]["a1"].update(seconds=10**400), "damaged"),
        (lambda it: it["tests"]["a1"].update(seconds=float("nan")), "NaN is not"),
        (lambda it: it["tests"].pop("a1"), "disagree about a1"),
        (lambda it: it["suite"]["features"].pop("B"), "disagree about B"),
        (lambda it: it["implementation"]["features"].append("C"), "C is not in its suite"),
        (lambda it: it["requirements"]["A-1"].update(level="stricter"), "digest"),
        (drop_test, "digest"),
    ],
)
def test_a_damaged_report_is_refused_with_the_cause(gate, damage, cause):
    content = as_json(report())
    damage(content)
    status, output = gate(content)
    assert status == 2
    assert "0.json: " in output
    assert cause in output


@pytest.mark.parametrize("data", [b"", b'{"format": 1, "te', b"\xff\x00\x01", b"[" * 100_000, b"[]", b'{"a":1,"a":1}'])
def test_what_is_no_report_is_refused(gate, data):
    assert gate(data)[0] == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_saved_again_or_with_new_keys_is_read(gate, encoding):
    assert gate(json.dumps(as_json(report()) | {"added later": 1}).encode(encoding))[0] == 0


def test_the_schema_names_every_value_of_the_model():
    schema = json.loads(SCHEMA.read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    parts = schema["$defs"]
    assert set(parts["test"]["properties"]["outcome"]["enum"]) == set(Outcome)
    assert set(parts["requirement"]["properties"]["result"]["enum"]) == {it.as_stored for it in RequirementResult}
    assert set(parts["grade"]["enum"]) == set(Grade)
