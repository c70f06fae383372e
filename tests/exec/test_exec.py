"""`kubeproof exec`, without faults."""

import os
import shutil
import signal

import pytest


def test_the_command_gets_a_cluster_and_its_failure_shows_the_log(toys):
    tools = toys.folder / "tools"  # a PATH without kubectl
    tools.mkdir()
    for name in ("sh", "wc", "setsid", "sleep"):
        (tools / name).symlink_to(shutil.which(name))
    toys.env |= {"PATH": str(tools), "HOME": str(tools), "KUBECONFIG": "absent"}
    script = """
        ./test.sh || exit 1
        kubectl create secret generic a --from-literal=a=hunter2hunter2 && kubectl delete secret a
        echo "logged hunter2hunter2" >>"${KUBECONFIG%/*/*}/controller.log"
        setsid sleep 600 >/dev/null 2>&1 &
        echo "envtest: $USE_EXISTING_CLUSTER; argument: $0"
        exit 7
    """

    output = toys.kubeproof("exec", "--", "sh", "-c", script, "$HOME; *", status=7)

    assert "envtest: true; argument: $HOME; *" in output
    assert "status 7. The end of the controller's log:\n  the controller is correct\n" in output
    assert "\n  logged " in output
    assert "hunter2" not in output
    assert (toys.processes(), toys.data()) == ([], [])
    assert not (tools / ".kube").exists()


@pytest.mark.slow
def test_a_controller_that_died_fails_a_command_that_passed(guest_toys):
    guest_toys.write("controllers.py", "import pathlib, time\nwhile not pathlib.Path('go').exists(): time.sleep(0.05)")

    output = guest_toys.kubeproof("exec", *guest_toys.options, "--", "sh", "-c", "touch go; sleep 3", status=1)

    assert "The controller toys exited with status 0" in output


@pytest.mark.slow
def test_without_an_implementation_nothing_is_installed(toys):
    output = toys.kubeproof("exec", "--no-implementation", "--", "kubectl", "get", "crds")
    assert output == "No resources found\n"


@pytest.mark.slow
def test_an_existing_cluster_is_left_as_it_was(guest_toys, kube):
    assert "condition met" in guest_toys.kubeproof("exec", *guest_toys.options, "--", "./test.sh")
    assert "toys.zoo.kubeproof.test" not in [
        it["metadata"]["name"] for it in kube.all("CustomResourceDefinition").get()
    ]


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--faults"]])
def test_sigterm_reaches_the_command_and_all_is_cleaned_up(toys, options):
    script = "trap 'kubectl get --raw /readyz; exit 9' TERM; echo ready; sleep 600 & wait"
    with toys.start("exec", *options, "--", "sh", "-c", script, module="kubeproof") as process:
        assert process.stdout.readline() == "ready\n"
        os.kill(process.pid, signal.SIGTERM)
        assert process.stdout.read() == "ok"
    assert process.returncode == 9
    assert (toys.processes(), toys.data()) == ([], [])
