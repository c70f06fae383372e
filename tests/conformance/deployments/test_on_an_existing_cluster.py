"""Plain processes, and starts that fail. This run's cluster serves as an existing one, which spares a start."""

import socket
from contextlib import ExitStack

import pytest

from kubeproof.cluster import ClusterError
from kubeproof.cluster._host.ports import reserved_port
from kubeproof.cluster._providers.spec import ClusterSpec
from kubeproof.conformance._environment.deployments import launcher, own_pods
from kubeproof.matchers import be_not_found_error, expect
from tests.conformance.deployments.manifests import COMMAND, Operator
from tests.conformance.deployments.running import client_for, environment_for

pytestmark = pytest.mark.slow


@pytest.fixture
def operator(kube):
    with reserved_port() as health, reserved_port() as webhook:
        yield Operator("mine", kube.namespace, ports=(health, webhook))


@pytest.fixture
def start(kube, operator, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kube.kubeconfig))
    monkeypatch.setenv("KUBEPROOF_SANDBOX", "off")
    spec = ClusterSpec(provider="existing", context="kubeproof", webhook_host="127.0.0.1")

    def start(**settings):
        environment = stack.enter_context(environment_for(spec, tmp_path, [operator], {"mine": settings}))
        environment.ensure_controller()
        return environment

    with ExitStack() as stack:
        start.close = stack.close
        yield start


def test_a_plain_process_has_the_same_identity_and_finds_its_volumes(start, operator):
    operator.use_cert_manager().container["args"].append("--leader-elect")
    operator.add("v1", "ConfigMap", data={"level": "3"})
    operator.mount("/etc/mine/level", {"configMap": {"name": "mine"}}, subPath="level")
    operator.container["env"].append({"name": "LEVEL_FILE", "value": "/etc/mine/level"})
    environment = start()
    with client_for(environment) as client:
        assert operator.ask(client, "whoami()") == f"system:serviceaccount:{operator.namespace}:mine"
        assert operator.ask(client, "Path(os.environ['LEVEL_FILE']).read_text()") == "3"
        assert operator.ask(client, "sys.argv[-1]") == "--leader-elect=false"
    [notice] = environment.notices()
    assert "plain processes" in notice
    assert "KUBEPROOF_SANDBOX is off" in notice


def test_a_webhook_that_the_operator_registers_sees_only_this_run_and_goes_with_it(start, operator, kube):
    operator.make_own_certificate()
    with client_for(start()) as client:
        assert operator.ask(client, "1 + 1") == 2
    with pytest.raises(KeyError, match="answer"):
        operator.ask(kube, "1 + 1")
    start.close()
    expect(kube.ref("MutatingWebhookConfiguration", operator.webhook["metadata"]["name"]).get).to(be_not_found_error())


def test_a_forgotten_ca_injection_fails_as_it_would_on_a_real_cluster(start, operator, monkeypatch):
    del operator.use_cert_manager().webhook["metadata"]["annotations"]
    real_run = launcher.Startup.run

    def run_until_it_is_up(self, timeout):
        while "fit the caBundle" not in str(list(self._problems.values())):
            assert not self._step()
        real_run(self, 0)

    monkeypatch.setattr(launcher.Startup, "run", run_until_it_is_up)
    with pytest.raises(ClusterError, match="cannot call it: it has no caBundle, and nothing has injected one"):
        start()


def test_an_injection_from_an_unknown_certificate_is_refused(start, operator):
    operator.inject_ca(operator.webhook)
    with pytest.raises(ClusterError, match=r"from the Certificate \S+/mine, which is not in the manifests"):
        start()


def test_a_webhook_on_a_port_that_its_service_lacks_is_refused(start, operator):
    operator.service["service"]["port"] = 8443
    with pytest.raises(ClusterError, match=r"calls port 8443 of Service \S+, which has no such port"):
        start()


def test_a_missing_secret_is_named(start, operator):
    operator.container["envFrom"] = [{"secretRef": {"name": "cloud"}}]
    with pytest.raises(ClusterError, match=r"cannot start: it needs Secret \S+/cloud, which does not exist"):
        start()


def test_a_missing_service_account_is_named(start, operator, monkeypatch):
    monkeypatch.setattr(own_pods, "_REFUSAL_PATIENCE", 0.2)
    operator.pod["serviceAccountName"] = "absent"
    with pytest.raises(ClusterError, match=r'cannot create its Pod: .*serviceaccount "absent" not found'):
        start()


def test_an_exit_during_the_start_shows_the_log(start):
    with pytest.raises(ClusterError, match=r"(?s)The Deployment mine exited with status 2.*required: --name"):
        start(args=[])


def test_a_missing_program_is_named(start):
    with pytest.raises(ClusterError, match=r"\[deployments\.mine\], the command cannot be run: bin/manager does not"):
        start(command=["bin/manager"])


def test_another_programs_answer_is_not_taken_for_the_operators(start, operator):
    port = operator.container["ports"][0]["containerPort"]
    with socket.create_server(("127.0.0.1", port)), pytest.raises(ClusterError, match=f"its port {port} is taken"):
        start(command=COMMAND)
