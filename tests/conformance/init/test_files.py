"""The sample, the first test and the pytest settings that `kubeproof init` writes."""

import ast
import json

import pytest

from kubeproof.cluster import load_manifests
from kubeproof.conformance._checks import Sample
from kubeproof.conformance._cli import main
from kubeproof.conformance._implementation import detect_project, guess_implementation, load_implementation
from tests.conformance.init.projects import (
    EMPTY_RECONCILER,
    GO,
    config_map,
    crd,
    kubebuilder,
    plain,
    widget,
    without,
    write,
)

TEST = "tests/test_kubeproof.py"
INI_LINES = "kube_implementation = implementation.toml\nkube_simulate = all\n"
TOML_LINES = 'kube_implementation = "implementation.toml"\nkube_simulate = "all"\n'


def names_of_tests(done):
    return [node.name for node in ast.parse(done.text(TEST)).body if getattr(node, "name", "").startswith("test")]


def test_an_empty_reconciler_is_not_expected_to_write(init):
    done = init(kubebuilder() | {"internal/widget_controller.go": EMPTY_RECONCILER})
    assert names_of_tests(done) == ["test_the_sample_is_accepted_and_watched"]


def test_a_reconciler_with_code_is_expected_to_write(init):
    done = init(
        kubebuilder() | {"internal/widget_controller.go": EMPTY_RECONCILER.replace("// Nothing yet.", "r.do()")}
    )
    assert names_of_tests(done) == ["test_the_controller_acts_on_the_sample"]


def test_without_a_sample_the_key_is_named(init):
    done = init(GO | without(plain(), "examples/widget.yaml"))
    assert "fill in `samples`" in done.output
    assert names_of_tests(done) == ["test_the_controller_watches_the_cluster"]


def test_the_simplest_example_is_chosen(init):
    examples = {"examples/basic.yaml": widget(size=1), "examples/a.yaml": widget(), "test/simple.yaml": widget()}
    assert init(GO | plain() | examples).settings["samples"] == ["examples/basic.yaml"]


def test_what_the_sample_names_goes_before_it(init):
    files = {"examples/widget.yaml": widget(settings="mine", nodeName="n1"), "examples/more.yaml": config_map("mine")}
    done = init(GO | plain() | files)
    [path] = done.settings["samples"]
    assert [obj["kind"] for obj in load_manifests(done.folder / path)] == ["Node", "ConfigMap", "Widget"]


def test_without_crds_the_sample_is_an_object_with_the_projects_annotation(init):
    files = {
        "copy.go": 'const from = "copy.example.com/from"',
        "test/other.yaml": config_map("other", annotations={"other.example.com/from": "x"}),
        "test/source.yaml": config_map("source"),
        "test/target.yaml": config_map("target", annotations={"copy.example.com/from": "default/source"}),
    }
    done = init(GO | without(plain(), "deploy/crd.yaml") | files)
    sample = Sample.load(done.folder / done.settings["samples"][0])
    assert sample.name == "target"
    assert sample.dependencies == [config_map("source", namespace="default")]


@pytest.mark.parametrize(
    ("container", "namespace"),
    [
        (
            {"env": [{"name": "WATCH_NAMESPACE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}]},
            "default",
        ),
        ({"args": ["--namespace=$(MINE)"], "env": [{"name": "MINE", "value": "shop"}]}, "shop"),
        ({"env": [{"name": "WATCH_NAMESPACE", "value": ""}]}, None),
    ],
)
def test_the_sample_goes_in_the_namespace_that_is_watched(tmp_path, container, namespace):
    write(tmp_path, GO | plain(**container))
    assert detect_project(tmp_path).sample_namespace == namespace


def test_names_from_the_project_stay_text(init):
    name = """examples/a "b" \\{{ 1 }}'é.yaml"""
    dockerfile = "FROM a\nENTRYPOINT " + json.dumps(["/m", '"\n\x7f'])
    done = init(GO | without(plain(), "examples/widget.yaml") | {name: widget(), "Dockerfile": dockerfile})
    assert (done.settings["samples"], done.deployment["args"]) == ([name], ['"\n\x7f'])
    assert f"../{name}" in [node.value for node in ast.walk(ast.parse(done.text(TEST))) if hasattr(node, "value")]


@pytest.mark.parametrize("name", ["implementation.toml", TEST])
def test_nothing_is_overwritten(init, name):
    done = init(GO | plain() | {name: "# mine"})
    assert done.text(name) == "# mine"
    assert f"Kept {name}" in done.output


def test_a_second_run_changes_nothing(init):
    done = init(GO | plain())
    before = {path: path.read_bytes() for path in done.folder.rglob("*") if path.is_file()}
    assert init({}).status == 0
    assert {path: path.read_bytes() for path in done.folder.rglob("*") if path.is_file()} == before


def test_new_settings_keep_pytest_to_the_tests(init):
    assert init(GO | plain()).text("pytest.ini") == f"[pytest]\n{INI_LINES}testpaths = tests\n"


def test_new_settings_do_not_hide_existing_tests(init):
    assert init(GO | plain() | {"e2e/test_old.py": ""}).text("pytest.ini") == f"[pytest]\n{INI_LINES}"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("pytest.ini", "[pytest]\naddopts = -q\n", f"[pytest]\n{INI_LINES}addopts = -q\n"),
        ("pytest.ini", "# none yet", f"# none yet\n[pytest]\n{INI_LINES}"),
        ("pytest.toml", "[pytest]", f"[pytest]\n{TOML_LINES}"),
        ("tox.ini", "[tox]\r\n[pytest]\r\n", f"[tox]\n[pytest]\n{INI_LINES}".replace("\n", "\r\n")),
        ("setup.cfg", "[tool:pytest]\nkube_simulate = jobs\n", "[tool:pytest]\n" + INI_LINES.replace("all", "jobs")),
        ("pyproject.toml", "[tool.pytest]\nx = 1\n", f"[tool.pytest]\n{TOML_LINES}x = 1\n"),
        ("pyproject.toml", "[tool.pytest.ini_options] # ours\n", f"[tool.pytest.ini_options] # ours\n{TOML_LINES}"),
    ],
)
def test_existing_settings_gain_the_missing_lines(init, name, before, after):
    done = init(GO | plain() | {name: before})
    assert done.text(name) == after
    assert "Wrote pytest.ini" not in done.output


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("pytest.ini", "[pytest]\nkube_implementation = other.toml\n", "names an implementation file already"),
        ("pyproject.toml", "[tool]\npytest.ini_options.addopts = '-q'\n", "to its pytest settings yourself"),
    ],
)
def test_settings_that_should_not_or_cannot_be_extended_are_kept(init, name, text, message):
    done = init(GO | plain() | {name: text})
    assert (done.text(name), message in done.output) == (text, True)


def test_the_test_goes_where_the_existing_settings_collect_it(init):
    done = init(GO | plain() | {"pytest.ini": "[pytest]\ntestpaths = qa\npython_files = *_spec.py", "qa/a_spec.py": ""})
    assert (done.folder / "qa/kubeproof_spec.py").is_file()


def test_check_guesses_what_init_writes(init, tmp_path):
    written = load_implementation(init(GO | plain()).folder / "implementation.toml")
    guessed = guess_implementation(detect_project(tmp_path), scratch=tmp_path / "report")
    assert vars(guessed) == vars(written) | {"source": guessed.source}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "found no operator"),
        (plain(), "run `kubeproof init`, and in implementation.toml fill in `command`"),
        (GO | {"crd.yaml": crd()}, "give --sample FILE"),
        ({"implementation.toml": 'name = "a"\nversion = "1"\ncommand = ["true"]\nsamples = ["b"]'}, "b: No such file"),
    ],
)
def test_check_without_arguments_says_what_it_lacks(tmp_path, monkeypatch, capsys, files, message):
    write(tmp_path, files)
    monkeypatch.chdir(tmp_path)
    assert main(["check"]) == 2
    assert message in capsys.readouterr().err


def test_kubebuilders_folder_of_samples_is_one_sample(tmp_path):
    write(tmp_path, {"v1.yaml": widget() | {"spec": None}, "v2.yaml": widget(version="v2") | {"spec": None}})
    sample = Sample.load(tmp_path)
    assert (sample.subject["spec"], sample.dependencies) == ({}, [])
