import os
import signal

import pytest

from kubeproof.cluster._host.folders import run_folder
from kubeproof.matchers import be_empty, be_true, eventually

pytestmark = pytest.mark.slow

CONTROLLER_WITH_A_CHILD = "import subprocess; subprocess.run(['sleep', '300'])"
WAITING_TEST = """
    import pathlib, threading

    def test_waits(kube):
        pathlib.Path("waiting").touch()
        threading.Event().wait(120)
"""


def wait_for_exit(process):
    try:
        process.communicate(timeout=120)
    finally:
        process.kill()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_a_signal_leaves_no_process_and_no_data_after_the_next_run(project, ending, monkeypatch):
    project.implement(CONTROLLER_WITH_A_CHILD)
    project.write("test_waiting.py", WAITING_TEST)
    with project.start() as pytest_process:
        eventually((project.folder / "waiting").exists, timeout=120).should(be_true())
        eventually(lambda: {"etcd", "kube-apiserver", "sleep"} - {each.name() for each in project.processes()}).should(
            be_empty()
        )
        # Ctrl-C goes to the whole foreground group; the others go to pytest alone.
        (os.killpg if ending == signal.SIGINT else os.kill)(pytest_process.pid, ending)
        wait_for_exit(pytest_process)

    if ending == signal.SIGKILL:
        eventually(project.processes).should(be_empty())
        assert project.data()
        monkeypatch.setenv("KUBEPROOF_STATE_DIR", str(project.state))
        with run_folder():
            pass
    else:
        assert pytest_process.returncode == pytest.ExitCode.INTERRUPTED
    assert (project.processes(), project.data()) == ([], [])


def test_ctrl_c_during_the_start_leaves_nothing(project):
    project.write("test_waiting.py", WAITING_TEST)
    with project.start() as pytest_process:
        eventually(lambda: any(each.name() == "kube-apiserver" for each in project.processes()), timeout=60).should(
            be_true()
        )
        os.killpg(pytest_process.pid, signal.SIGINT)
        wait_for_exit(pytest_process)
    assert (project.processes(), project.data()) == ([], [])


def test_a_new_run_keeps_the_data_of_one_that_is_running(project, monkeypatch):
    monkeypatch.setenv("KUBEPROOF_STATE_DIR", str(project.state))
    with run_folder() as first, run_folder() as second:
        assert sorted(project.data()) == sorted([first.name, second.name])


def test_eight_runs_start_at_once(project):
    project.write("test_one.py", "def test_one(kube): print('server:', kube.api_client.configuration.host)")
    runs = [project.start("-s") for _ in range(8)]
    outputs = [run.communicate(timeout=280)[0] for run in runs]
    assert [run.returncode for run in runs] == [0] * 8, outputs
    assert len({output.split("server: ")[1].split()[0] for output in outputs}) == 8
    assert (project.processes(), project.data()) == ([], [])


def test_a_crash_after_the_controllers_last_test_fails_the_gate(guest):
    guest.implement("import os, time\nwhile not os.path.exists('crash'): time.sleep(0.02)")
    guest.write("kube-requirements.toml", 'name="a"\nversion="1"\nfeatures.A.requirements.A-1={level="core",text="x"}')
    guest.write(
        "test_crash.py",
        """
        import pathlib, pytest
        from kubeproof.matchers import be_false, eventually

        controllers = []

        @pytest.mark.kube_requirement("A-1")
        def test_uses_it(kube_controller): controllers.append(kube_controller)

        def test_without_a_cluster():
            pathlib.Path("crash").touch()
            eventually(lambda: controllers[0].running, timeout=60).should(be_false())
        """,
    )
    output = guest.kubeproof("run", "--suite=.", "--", *guest.options, status=1)
    assert "refused: The controller or the cluster crashed after the last test" in output
