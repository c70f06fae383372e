"""Bad input is refused before any cluster starts."""

import pytest

from kubeproof.conformance._cli import main

RUNNING = 'name = "a"\nversion = "1"\nalready_running = true'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give the command after --"),
        ("-- no-such-program", "cannot run no-such-program"),
        ("--implementation=absent.toml -- true", "absent.toml"),
        ("--cluster=minikube -- true", "--cluster must be one of"),
        ("--cluster=existing -- true", "the current context is never assumed"),
        ("--context=production -- true", "--context needs --cluster=existing"),
        ("--simulate=volume -- true", "volumes"),
        ("--timeout-scale=0 -- true", "--timeout-scale must be a number above 0"),
        ("--seed=1 -- true", "--seed goes with --faults"),
        ("--faults --no-implementation -- true", "faults need a controller that kubeproof starts"),
        ("--faults --implementation=running.toml -- true", "running.toml has no command"),
        ("--faults --cluster=existing --context=a -- true", "give --disruptive"),
        ("--faults --budget=0 -- true", "the budget is a number of runs above 0"),
        ("--faults --patience=nan -- true", "the patience is a number of seconds above 0"),
        ("--fault=503:create:Pod:1 -- true", "'503:create:Pod:1' is no fault"),
    ],
)
def test_exec_refuses(toys, monkeypatch, capsys, arguments, message):
    toys.write("running.toml", RUNNING)
    monkeypatch.chdir(toys.folder)

    assert main(["exec", *arguments.split()]) == 2
    assert message in (error := capsys.readouterr().err)
    assert len(error.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--kube-collect=ginkgo", "--kube-collect takes chainsaw and kuttl, not 'ginkgo'"),
        ("--kube-collect=chainsaw", "chainsaw is not on PATH; install it with `go install"),
        ("--kube-collect=kuttl", "kubectl-kuttl is not on PATH; install it with `kubectl krew install kuttl`"),
        ("--kube-fault=kill", "'kill' is no fault"),
        ("--kube-faults --kube-fault-budget=many", "--kube-fault-budget must be a whole number"),
        ("--kube-faults --kube-patience=5s", "--kube-patience must be a number of seconds, not '5s'"),
        ("--kube-faults --kube-implementation=running.toml", "running.toml has no command"),
        ("--kube-faults --kube-cluster=existing --kube-context=a", "give --kube-disruptive"),
        ("--kube-fault-budget=2", "--kube-fault-budget needs --kube-faults"),
        ("--kube-fault-seed=2", "--kube-fault-seed needs --kube-faults"),
        ("--kube-faults --kube-keep -n2", "leave out -n"),
    ],
)
def test_pytest_refuses(pytester, monkeypatch, arguments, message):
    pytester.makefile(".toml", running=RUNNING)
    monkeypatch.setenv("PATH", str(pytester.path))

    with pytest.raises(pytest.UsageError) as refusal:
        pytester.parseconfigure(*arguments.split())
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)


SKIPPED = "import pytest\n@pytest.mark.skip\ndef test_it(kube): ..."


def test_faults_prove_nothing_if_every_test_is_skipped(project):
    project.write("test_it.py", SKIPPED)
    assert "this proves nothing: no test that uses the cluster passed" in project.run("--kube-faults", status=1)


def test_a_plan_of_the_fixtures_needs_no_faults(project):
    project.write("test_it.py", SKIPPED + "\ndef test_other(kube): ...")
    assert "SETUP    F kube" in project.run("--kube-faults", "--setup-plan")
