"""What a failing run prints and writes when Secrets are involved. All the cases share one run."""

import json
import secrets
from xml.etree import ElementTree

import pytest

from tests.project import Project, use_as_existing_cluster

pytestmark = pytest.mark.slow

CONTROLLER = """
    import os, time
    for _ in range(int(os.environ.get("LOG_MB", 0))):
        print("an ordinary line of fifty characters, more or less\\n" * 20_000, end="")
    print("started with", os.environ["API_TOKEN"], os.environ["GREETING"], os.environ.get("DB_PASSWORD"))
    time.sleep(300)
"""
TESTS = """
    import base64, json, pathlib, threading
    import pytest
    from kubernetes import client, config
    from kubeproof.matchers import eventually, expect, have_field

    pytestmark = pytest.mark.kube_requirement("A-1")

    def value(name): return json.loads(pathlib.Path("values.json").read_text())[name]
    def secret(text):
        return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"k": text}}
    def long_value(): return "-" * 105 + value("shortened") + "-" * 100 + value("shortened") + "-" * 105
    def wait_for_log(controller): eventually(lambda: "started with" in controller.log(), timeout=60).should(True)

    def test_multi_line(kube):
        stored = kube.create(secret(f"user: a\\npassword-of-a: {value('multi_line')}")).get()["data"]["k"]
        assert base64.b64decode(stored).decode() == "something else"

    def test_shortened(kube):
        kube.create(secret(long_value()))
        assert not long_value()

    def test_common_start(kube):
        kube.create(secret("x" * 60 + value("common_start")))
        assert "x" * 60 + value("common_start") == "x" * 60 + "other"

    def test_getfixturevalue(request):
        request.getfixturevalue("kube").create(secret(value("getfixturevalue")))
        raise ValueError(value("getfixturevalue"))

    def test_api_client(kube):
        api = client.CoreV1Api(kube.api_client)
        api.create_namespaced_secret(kube.namespace, secret(value("api_client")))
        api.delete_namespaced_secret("s", kube.namespace)
        assert value("api_client") == "other"

    def test_other_client(kube):
        api = client.CoreV1Api(config.new_client_from_config(str(kube.kubeconfig)))
        api.create_namespaced_secret(kube.namespace, secret(value("other_client")))
        assert value("other_client") == "other"

    def test_skip(kube):
        kube.create(secret(value("skip")))
        pytest.skip(f"cannot use {value('skip')}")

    def test_xfail(kube):
        kube.create(secret(value("xfail")))
        pytest.xfail(f"cannot use {value('xfail')}")

    def test_printed(kube):
        kube.create(secret(value("printed")))
        print(value("printed"))
        raise AssertionError

    def test_thread(kube):
        kube.create(secret(value("thread")))
        thread = threading.Thread(target=lambda: pytest.fail(value("thread")))
        thread.start()
        thread.join()

    @pytest.fixture(scope="module")
    def shared_secret(kube_module):
        kube_module.create(secret(value("module_fixture"))).delete()
    def test_first_of_the_module(shared_secret): pass
    def test_module_fixture(shared_secret): raise ValueError(value("module_fixture"))

    def test_environment(kube_controller):
        kube_controller.restart(env={"DB_PASSWORD": value("restart_env")})
        wait_for_log(kube_controller)
        raise AssertionError

    def test_ordinary_word(kube):
        kube.create(secret("postgres"))
        expect({"image": "postgres:15"}).to(have_field("image", "postgres:16"))

    def test_makes_a_secret(kube): kube.create(secret("my-database"))
    def test_later(kube): expect("my-database").to("other")

    def test_large_log(kube_controller):
        kube_controller.restart(env={"LOG_MB": "3"})
        wait_for_log(kube_controller)
        raise AssertionError
"""
# Notes the longest text that was masked.
CONFTEST = """
    import pathlib
    from kubeproof._formats import redaction

    lengths, mask = [0], redaction.mask_literals
    redaction.mask_literals = lambda text, literals: lengths.append(len(text)) or mask(text, literals)

    def pytest_unconfigure(): pathlib.Path("longest").write_text(str(max(lengths)))
"""
CASES = "multi_line shortened common_start getfixturevalue api_client other_client skip xfail printed thread"
VALUES = {
    name: "Zq7" + secrets.token_hex(10)
    for name in (*CASES.split(), "module_fixture", "restart_env", "named_env", "random_env")
}


@pytest.fixture(scope="module")
def run(tmp_path_factory, pytestconfig, kube_module):
    project = Project(tmp_path_factory.mktemp("project"), pytestconfig.rootpath)
    use_as_existing_cluster(project, kube_module)
    project.env["CI_VALUE"] = VALUES["named_env"]
    project.implement(CONTROLLER)
    with (project.folder / "mine.toml").open("a") as file:
        file.write(f'\n[env]\nAPI_TOKEN = "${{CI_VALUE}}"\nGREETING = "{VALUES["random_env"]}1a2b"')
    project.write(
        "kube-requirements.toml", 'name="a"\nversion="1"\nfeatures.A.requirements.A-1={level="core",text="x"}'
    )
    project.write("values.json", json.dumps(VALUES))
    project.write("conftest.py", CONFTEST)
    project.write("test_secrets.py", TESTS)
    output = project.run("--kube-report=out", "--junitxml=out/pytest.xml", "--showlocals", status=1)
    project.write("out/terminal.txt", output)
    return project.folder


def failure_of(run, name):
    return json.loads((run / "out/report.json").read_text())["tests"][f"test_secrets.py::test_{name}"]


@pytest.mark.parametrize("name", VALUES)
def test_no_part_of_a_secret_is_in_the_terminal_or_a_report(run, name):
    parts = [VALUES[name][start : start + 8] for start in range(len(VALUES[name]) - 7)]
    lines = [(file.name, line) for file in (run / "out").iterdir() for line in file.read_text().splitlines()]
    assert [(file, line) for file, line in lines if any(part in line for part in parts)] == []


@pytest.mark.parametrize("name", [*CASES.split(), "module_fixture", "environment"])
def test_the_case_ran_and_shows_the_mask(run, name):
    case = ElementTree.parse(run / "out/pytest.xml").find(f".//testcase[@name='test_{name}']")
    assert [child.tag for child in case] in (["failure"], ["skipped"])
    if name != "printed":  # which only the terminal shows
        assert "<redacted>" in json.dumps(failure_of(run, name))


def test_an_ordinary_word_is_not_masked_inside_a_longer_name(run):
    assert 'wanted "postgres:16", found "postgres:15"' in failure_of(run, "ordinary_word")["message"]


def test_masking_ends_with_the_secrets_test(run):
    assert "my-database" in failure_of(run, "later")["message"]


def test_only_the_end_of_a_large_log_is_masked(run):
    lines = failure_of(run, "large_log")["sections"]["Controller log"].splitlines()
    assert (len(lines), lines[-1].split()[0]) == (51, "started")
    assert int((run / "longest").read_text()) < 200_000
