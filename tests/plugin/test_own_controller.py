import base64
import re
from types import SimpleNamespace

import pytest

from tests.plugin import webhook_project
from tests.project import Project

SECRET = "correct-horse-battery"

FAILING_TESTS = """
    import os, pytest
    from kubeproof.matchers import *
    from tests.objects import config_map

    SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "stringData": {"k": os.environ["KEY"]}}

    def test_dies_during_a_wait(kube):
        kube.create(config_map("poison"))
        eventually(kube.ref("ConfigMap", "never"), timeout=600).should(have_field("kind", "ConfigMap"))

    def test_dies_unnoticed(kube, kube_controller):
        kube.create(config_map("poison"))
        while kube_controller.running:
            pass

    def test_is_back_for_the_next_test(kube):
        expect(kube.create(config_map())).to(have_annotation("stamped", "yes"))

    def test_stopping_it_is_no_death(kube, kube_controller):
        kube_controller.kill()
        consistently(kube.create(config_map()), duration=0.2).should_not(have_annotation("stamped"))
        kube_controller.start()
        expect(kube.create(config_map("later"))).to(have_annotation("stamped", "yes"))
        kube_controller.stop()

    def test_fails_with_evidence(kube):
        kube.create(SECRET)
        about = {"kind": "Secret", "namespace": kube.namespace, "name": "key"}
        for name, kind in [("odd", "Warning"), ("fine", "Normal")]:
            event = {"type": kind, "reason": "Noticed", "message": f"it is {name}", "involvedObject": about}
            kube.create({"apiVersion": "v1", "kind": "Event", "metadata": {"name": name}, **event})
        kube.create(SECRET)

    def test_sees_the_leak_that_the_output_hides(kube, kube_controller):
        def check(obj):
            assert obj["data"]["k"] not in kube_controller.log()

        kube.create(SECRET).update(check)

    @pytest.fixture
    def poisoned_afterwards(kube, kube_controller):
        yield
        kube.create(config_map("poison"))
        while kube_controller.running:
            pass

    def test_dies_in_teardown(poisoned_afterwards):
        pass

    def test_leaves_a_finalizer(kube):
        kube.create(config_map(finalizers=["example.test/hold"]))
"""


@pytest.fixture(scope="module")
def failing_run(tmp_path_factory, pytestconfig):
    """One run serves several tests, as each would otherwise start a cluster."""
    project = Project(tmp_path_factory.mktemp("failing"), pytestconfig.rootpath)
    webhook_project.set_up(project)
    project.write("test_failing.py", FAILING_TESTS)
    project.env["KEY"] = SECRET
    output = project.run("--kube-artifacts=saved", "--kube-timeout-scale=0.2", status=1)
    sections = {part.split(" ")[0]: part for part in re.split(r"(?:_|of) test_", output)[1:]}
    return SimpleNamespace(project=project, output=output, sections=sections)


def test_only_the_tests_that_go_wrong_fail(failing_run):
    assert "4 failed, 7 passed" in failing_run.output
    assert "1 error" in failing_run.output


@pytest.mark.parametrize("test", ["dies_during_a_wait", "dies_unnoticed", "dies_in_teardown"])
def test_a_death_fails_its_test_with_the_exit_status_and_the_log(failing_run, test):
    assert "The controller mine exited with status 7" in failing_run.sections[test]
    assert "cannot go on: poisoned" in failing_run.sections[test]


def test_a_failure_shows_the_warning_events(failing_run):
    events = failing_run.sections["fails_with_evidence"].split("Warning events")[1].split("Controller log")[0]
    assert "/key: Noticed: it is odd" in events


def test_a_failure_shows_the_controllers_log_of_that_test_alone(failing_run):
    evidence = failing_run.sections["fails_with_evidence"]
    assert "stamping key" in evidence.split("Controller log")[1]
    assert "poisoned" not in evidence.split("Saved objects")[0]


def test_a_failure_shows_none_of_our_frames(failing_run):
    assert "kubeproof/cluster" not in failing_run.sections["fails_with_evidence"]


def test_a_finalizer_that_stays_is_named_and_removed(failing_run):
    assert "held by the finalizer example.test/hold after 2s; kubeproof removed it" in failing_run.output


@pytest.mark.parametrize("spelling", [SECRET, base64.b64encode(SECRET.encode()).decode()], ids=["plain", "base64"])
def test_a_secret_is_neither_printed_nor_saved(failing_run, spelling):
    files = (failing_run.project.folder / "saved").rglob("*")
    saved = "".join(path.read_text() for path in files if path.is_file())
    assert "kind: Secret" in saved
    assert spelling not in failing_run.output + saved


def test_a_failed_run_leaves_nothing(failing_run):
    assert (failing_run.project.processes(), failing_run.project.data()) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_death_after_the_last_test_fails_the_run(project, workers):
    project.implement(
        "import os, time\nwhile not os.path.exists('die'): time.sleep(0.01)\nraise SystemExit('farewell')"
    )
    project.write(
        "test_one.py",
        """
        import pathlib, pytest

        @pytest.fixture(scope="session")
        def afterwards():
            controllers = []
            yield controllers
            pathlib.Path("die").touch()
            while controllers[0].running:
                pass

        def test_one(afterwards, kube_controller):
            afterwards.append(kube_controller)
        """,
    )
    assert "by the end of the run: The controller mine exited with status 1" in project.run("-n", workers, status=1)


@pytest.mark.slow
def test_a_controller_that_cannot_start_fails_each_test_with_its_log(guest):
    guest.implement("raise SystemExit('no licence key')", ready_url="http://127.0.0.1:${KUBEPROOF_HEALTH_PORT}/")
    guest.write("test_two.py", "def test_one(kube): pass\ndef test_two(kube): pass")
    output = guest.run("-rN", status=1)  # under CI, the summary would repeat each message in full
    assert output.count("The controller mine exited with status 1. The end of its log:\n\n  no licence key") == 2


@pytest.mark.slow
def test_the_reference_controller_and_the_priority_switch_come_only_when_asked_for(project):
    project.write(
        "test_default.py",
        """
        import pytest
        from kubeproof.matchers import *
        from tests.objects import pod

        def test_plain(kube):
            expect(kube.all("CustomResourceDefinition")).to(be_empty())

        @pytest.mark.kube_needs("priority-admission-off")
        def test_priority_off(kube):
            expect(lambda: kube.dry_run(pod(priorityClassName="absent"))).to(succeed())

        def test_priority_on(kube):
            expect(lambda: kube.dry_run(pod(priorityClassName="absent"))).to(be_forbidden_error())

        def test_a_kind_of_the_reference(kube):
            queue = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "LocalQueue", "metadata": {"name": "a"}}
            queue["spec"] = {"clusterQueue": "absent"}
            eventually(kube.create(queue)).should(have_condition("Active", "False"))
        """,
    )
    assert "4 passed" in project.run()


def test_a_kustomization_is_built(tmp_path):
    from kubeproof.conformance._environment.installation import read_manifests

    (tmp_path / "bases").mkdir()
    (tmp_path / "bases/one.yaml").write_text("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: one}")
    (tmp_path / "kustomization.yaml").write_text("namePrefix: my-\nresources: [bases/one.yaml]")
    assert [obj["metadata"]["name"] for obj in read_manifests([tmp_path])] == ["my-one"]
