"""Plain processes, and starts that fail. This run's cluster serves as an existing one, which spares a start."""

import socket
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
from kubernetes.client import CoordinationV1Api

from kubeproof.cluster import ClusterError
from kubeproof.cluster._access import RUN_LABEL
from kubeproof.cluster._host.ports import reserved_port
from kubeproof.cluster._providers.spec import ClusterSpec
from kubeproof.conformance._environment.deployments import launcher, own_pods
from kubeproof.matchers import be_empty, be_not_found_error, eventually, expect, have_field, have_label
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

    def start(webhook_host="127.0.0.1", **settings):
        spec = ClusterSpec(provider="existing", context="kubeproof", webhook_host=webhook_host)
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
    operator.mount(tempfile.gettempdir(), {"emptyDir": {}})  # which holds the kubeconfig, too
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


def test_so_does_one_that_the_cluster_cannot_reach(start, operator, kube):
    operator.make_own_certificate()
    start(webhook_host=None)
    webhook = kube.ref("MutatingWebhookConfiguration", operator.webhook["metadata"]["name"])
    eventually(webhook).should(have_label(RUN_LABEL))
    start.close()
    expect(webhook.get).to(be_not_found_error())


def test_a_server_gets_its_certificate_even_if_its_webhook_is_left_out(start, operator):
    operator.mount_certificate()
    with pytest.warns(UserWarning, match="so it is left out"):
        assert start(webhook_host=None).controller_is_running()


def test_a_stateful_set_leaves_no_claim_and_spares_a_namesakes_lease(start, operator, kube):
    [workload] = (obj for obj in operator.use_cert_manager().objects if obj["kind"] == "Deployment")
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    workload["kind"] = "StatefulSet"
    workload["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    operator.container["volumeMounts"].append({"name": "data", "mountPath": "/data"})
    start()
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    leases = []
    for namespace, holder in (("default", "mine-0_1"), (kube.namespace, "not-mine-0_1"), (kube.namespace, "mine-01_1")):
        name = f"{kube.namespace}-leader-{len(leases)}"
        spec = {"holderIdentity": holder, "renewTime": now, "leaseTransitions": 0}
        # Through the official client, since what kubeproof itself writes is never taken for the controller's.
        lease = {"metadata": {"name": name}, "spec": spec}
        CoordinationV1Api(kube.api_client).create_namespaced_lease(namespace, lease, field_manager="other")
        leases.append((kube.ref("Lease", name, namespace=namespace), holder))
    start.close()
    expect(kube.all("PersistentVolumeClaim")).to(be_empty())
    for lease, holder in leases:
        expect(lease).to(have_field("spec.holderIdentity", holder))
        lease.delete()


def test_openshifts_annotation_gets_a_certificate_and_a_webhook_without_a_table_is_left_out(start, operator, kube):
    [service] = (obj for obj in operator.objects if obj["kind"] == "Service")
    service["metadata"]["annotations"] = {"service.beta.openshift.io/serving-cert-secret-name": "served"}
    operator.mount("/served", {"secret": {"secretName": "served"}})
    operator.container["args"].append("--certificates=/served")
    other = Operator("other", kube.namespace)
    operator.objects += other.objects
    with pytest.warns(UserWarning, match="those webhooks are left out"), client_for(start()) as client:
        assert operator.ask(client, "1 + 1") == 2
    expect(kube.ref("MutatingWebhookConfiguration", other.webhook["metadata"]["name"]).get).to(be_not_found_error())


@pytest.mark.parametrize(("seconds", "shuts_down"), [(0, False), (30, True)])
def test_the_grace_period_is_the_pods(start, operator, seconds, shuts_down):
    operator.use_cert_manager().pod["terminationGracePeriodSeconds"] = seconds
    environment = start()
    environment.stop_controller(gracefully=True)
    assert ("has shut down" in environment.install().log.read_text()) is shuts_down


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
