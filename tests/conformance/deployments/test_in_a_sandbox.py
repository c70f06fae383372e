"""Four operators side by side on one cluster, all on the same ports. With --kube-cluster=kind they run on kind."""

import json
import os
import socket
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from kubeproof.cluster._proxy import ProxyThread
from kubeproof.conformance._plugin.state import state_of
from kubeproof.matchers import contain_substring, equal, eventually, expect, have_condition
from tests.conformance.deployments.manifests import Operator, field
from tests.conformance.deployments.running import client_for, environment_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("sandbox"),
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux has namespaces"),
]


def main_operator():
    operator = Operator("main").use_cert_manager()
    operator.allow(["get", "create", "patch"], ["pods", "leases"])
    operator.add("v1", "ConfigMap", "settings", data={"LEVEL": "3", "config.yaml": "first"})
    operator.add("v1", "Secret", "login", stringData={"user": "ann"})
    operator.container["args"] += ["--leader-elect", "--level=$(CONFIG_LEVEL)", "$$(USER_NAME)", "$(MODE)"]
    operator.container["resources"] = {"limits": {"memory": "64Mi"}}
    operator.container["envFrom"] = [{"prefix": "CONFIG_", "configMapRef": {"name": "settings"}}]
    operator.container["env"] += [
        {"name": "MODE", "value": "usual"},
        {"name": "POD_NAME", "valueFrom": field("metadata.name")},
        {"name": "APP", "valueFrom": field("metadata.labels['app']")},
        {"name": "MEBIBYTES", "valueFrom": {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}}},
        {"name": "USER_NAME", "valueFrom": {"secretKeyRef": {"name": "login", "key": "user"}}},
        {"name": "ABSENT", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "user", "optional": True}}},
        {"name": "GREETING", "value": "$(USER_NAME) of $(APP), $(UNKNOWN)"},
    ]
    operator.add("v1", "ConfigMap", "passing", data={"key": "stays"})
    operator.mount("/etc/passing", {"configMap": {"name": "passing"}})
    operator.mount("/etc/settings", {"configMap": {"name": "settings"}})
    operator.mount("/config.yaml", {"configMap": {"name": "settings"}}, subPath="config.yaml")
    operator.mount("/by-variable", {"configMap": {"name": "settings"}}, subPathExpr="$(SETTING)")
    operator.container["env"].append({"name": "SETTING", "value": "LEVEL"})
    operator.mount(
        "/vault", {"projected": {"sources": [{"serviceAccountToken": {"path": "token", "audience": "vault"}}]}}
    )
    operator.add("v1", "Service", "metrics", spec={"selector": {"app": "main"}, "ports": [{"port": 8081}]})
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "main"}
    operator.add("autoscaling/v2", "HorizontalPodAutoscaler", spec={"scaleTargetRef": target, "maxReplicas": 3})
    operator.mount("/tmp", {"emptyDir": {}})
    sources = [
        {"secret": {"name": "login", "items": [{"key": "user", "path": "login/name"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", **field("metadata.namespace")}]}},
    ]
    operator.mount("/tmp/projected", {"projected": {"sources": sources}})

    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {"name": name, "served": True, "storage": name == "v1", "schema": schema} for name in ("v1", "v2")
        ],
        "conversion": {
            "strategy": "Webhook",
            "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": operator.service | {"caBundle": "Cg=="}},
        },
    }
    operator.inject_ca(
        operator.add("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", spec=spec)
    )
    return operator


def supporting_operator():
    """As a chart has it, whose Job would make the certificate."""
    operator = Operator("supporting", "support").mount_certificate()
    operator.allow(["get", "create", "patch"], ["leases"])
    operator.container["args"].append("--leader-elect")
    spec = {"group": "extra.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100}
    operator.add("apiregistration.k8s.io/v1", "APIService", "v1.extra.example.com", spec=spec | operator.service)
    return operator


MAIN, SUPPORTING = main_operator(), supporting_operator()
SELF_SIGNED = Operator("self-signed", kind="StatefulSet").make_own_certificate()
# As the Operator Lifecycle Manager would run it: the manifests say nothing of a certificate.
BARE = Operator("bare")
SETTINGS = {
    "main": {"extra_args": ["--extra"], "env": {"OWN": "${KUBEPROOF_PYTHON}"}},
    "supporting": {"supporting": True},
}
STARTED_AT = "Path('/proc/self/stat').read_text().split()[21]"


@pytest.fixture(scope="module")
def environment(pytestconfig, tmp_path_factory):
    spec = replace(state_of(pytestconfig).cluster_spec, keep=False)
    operators = [MAIN, SELF_SIGNED, BARE, SUPPORTING]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBEPROOF_SANDBOX", "on")
        patch.setenv("KUBECONFIG", "/nowhere")
        with environment_for(spec, tmp_path_factory.mktemp("project"), operators, SETTINGS) as environment:
            yield environment


@pytest.fixture
def client(environment):
    environment.ensure_controller()
    with client_for(environment) as client:
        yield client


@pytest.mark.parametrize("operator", [MAIN, SELF_SIGNED, BARE, SUPPORTING], ids=lambda operator: operator.name)
def test_each_serves_its_own_webhook_as_its_own_account(client, operator):
    assert operator.ask(client, "whoami()") == f"system:serviceaccount:{operator.namespace}:{operator.name}"


def test_arguments_come_from_the_command_and_args_with_references_expanded(client):
    arguments = MAIN.ask(client, "sys.argv[1:]")
    assert arguments[0] == "--name=main"
    assert arguments[-4:] == ["--level=3", "$(USER_NAME)", "usual", "--extra"]


def test_the_environment_is_the_containers(client):
    env = MAIN.ask(
        client, "{name: os.environ.get(name) for name in 'GREETING MEBIBYTES ABSENT KUBECONFIG OWN'.split()}"
    )
    assert env == {
        "GREETING": "ann of main, $(UNKNOWN)",
        "MEBIBYTES": "64",
        "ABSENT": None,
        "KUBECONFIG": None,
        "OWN": sys.executable,
    }


def test_it_finds_its_own_pod_which_is_ready_on_a_simulated_node(client):
    pod = MAIN.ask(client, "call('GET', f'/api/v1/namespaces/operators/pods/{socket.gethostname()}')")
    expect(pod).to(have_condition("Ready"))
    assert pod["spec"]["nodeName"].startswith(("kubeproof-node", "kubeproof-deployments"))
    assert MAIN.ask(client, "[os.environ['POD_NAME'], os.environ['POD_IP']]") == [
        pod["metadata"]["name"],
        pod["status"]["podIP"],
    ]


def test_it_has_only_its_accounts_rights(client):
    assert MAIN.ask(client, "call('GET', '/api/v1/secrets')") == 403


def test_the_api_server_answers_under_its_service_name(client):
    assert MAIN.ask(client, "whoami(server='https://kubernetes.default.svc')").endswith(":main")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/config.yaml", "first"),
        ("/by-variable", "3"),
        ("/tmp/projected/login/name", "ann"),
        ("/tmp/projected/namespace", "operators"),
    ],
)
def test_volumes_are_at_their_mount_paths(client, path, text):
    assert MAIN.ask(client, f"Path({path!r}).read_text()") == text


def test_a_config_map_volume_is_read_only_and_follows_its_config_map(client):
    assert MAIN.ask(client, "attempt(Path('/etc/settings/new').touch)") == "Read-only file system"
    client.ref("ConfigMap", "passing", namespace="operators").delete()  # which must not hold up the other volumes
    settings = client.ref("ConfigMap", "settings", namespace="operators")
    for value, names in (("now", ["LEVEL", "added", "config.yaml"]), (None, ["LEVEL", "config.yaml"])):
        settings.patch({"data": {"added": value}})
        listing = "sorted(path.name for path in Path('/etc/settings').glob('[!.]*'))"
        eventually(lambda: MAIN.ask(client, listing), timeout=60).should(equal(names))  # noqa: B023
    assert MAIN.ask(client, "Path('/etc/passing/key').read_text()") == "stays"


def test_a_token_for_another_audience_names_it(client):
    claims = "json.loads(base64.urlsafe_b64decode(Path('/vault/token').read_text().split('.')[1] + '=='))"
    assert MAIN.ask(client, f"{claims}['aud']") == ["vault"]


def test_only_a_service_that_the_api_server_calls_is_changed_and_no_autoscaler_is_installed(client):
    services = client.all("Service", namespace="operators").get()
    types = {service["metadata"]["name"]: service["spec"]["type"] for service in services}
    assert (types["main"], types["metrics"]) == ("ExternalName", "ClusterIP")
    assert client.all("HorizontalPodAutoscaler", namespace="*").get() == []


def test_the_project_is_visible_and_the_rest_of_tmp_is_private(client, environment):
    assert MAIN.ask(client, "Path('manifests.yaml').is_file()")
    private = f"/tmp/private-{environment.access().run_id}"
    assert BARE.ask(client, f"attempt(Path({private!r}).touch)") is None
    assert not MAIN.ask(client, f"Path({private!r}).exists()")
    assert not os.path.lexists(private)


def test_the_network_has_loopback_alone(client):
    assert MAIN.ask(client, "Path('/proc/net/route').read_text().splitlines()[1:]") == []
    with socket.create_server(("127.0.0.1", 0)) as outside:
        dial = f"attempt(lambda: socket.create_connection({outside.getsockname()}))"
        assert MAIN.ask(client, dial) == "Connection refused"


def test_dialling_another_pod_fails_at_once(client):
    # A UDP socket only looks up the route, and sends nothing.
    address = BARE.ask(client, "os.environ['POD_IP']")
    dial = f"attempt(lambda: socket.socket(type=socket.SOCK_DGRAM).connect(({address!r}, 80)))"
    assert MAIN.ask(client, dial) == "Network is unreachable"


def test_conversion_reaches_the_container(client):
    widget = client.create({"apiVersion": "example.com/v2", "kind": "Widget", "metadata": {"name": "a"}})
    assert widget.get()["converted"]


def test_an_api_service_is_available_when_the_start_returns(client):
    expect(client.ref("APIService", "v1.extra.example.com").get()).to(have_condition("Available"))


def test_an_aggregated_server_can_learn_whom_to_trust(client):
    published = client.ref("ConfigMap", "extension-apiserver-authentication", namespace="kube-system").get()["data"]
    assert json.loads(published["requestheader-allowed-names"]) == ["front-proxy-client"]
    assert "BEGIN CERTIFICATE" in published["requestheader-client-ca-file"]


def test_behind_the_proxy_each_keeps_its_account_and_a_supporting_one_is_left_alone(client, environment, tmp_path):
    files, supporting_start = environment.install(), SUPPORTING.ask(client, STARTED_AT)
    lease = client.ref("Lease", "supporting", namespace="support")
    held = lease.get()["spec"]
    MAIN.ask(client, "attempt(Path('/tmp/kept').touch)")
    with closing(ProxyThread(files.kubeconfig, tmp_path)) as proxy:
        environment.stop_controller(gracefully=False)
        # The operator exits if it finds its Lease held.
        environment.start_controller(proxy.kubeconfig, {"MODE": "other"})
        for operator in (MAIN, BARE, SUPPORTING):
            assert operator.ask(client, "whoami()").endswith(f":{operator.name}")
            operator.ask(client, f"call('GET', '/api/v1/nodes/{operator.name}')")
        assert {"main", "bare", "supporting"} & {exchange.name for exchange in proxy.server.log.since(0)} == {
            "main",
            "bare",
        }
        assert MAIN.ask(client, "[sys.argv[-2], Path('/tmp/kept').exists()]") == ["other", True]
        environment.stop_controller(gracefully=True)
    expect(files.log.read_text()).to(contain_substring("operators:main has shut down"))
    assert SUPPORTING.ask(client, STARTED_AT) == supporting_start
    assert lease.get()["spec"] == held


def test_a_crash_of_a_supporting_one_is_reported_and_mended(client, environment):
    SUPPORTING.ask(client, "threading.Timer(0.5, os._exit, [7]).start()")
    eventually(lambda: environment.crash_report() or "", timeout=60).should(
        contain_substring("The Deployment supporting exited with status 7")
    )
    environment.ensure_controller()
    assert SUPPORTING.ask(client, "1 + 1") == 2


def test_a_frozen_one_is_noticed_through_its_probe(client, environment):
    assert environment.unresponsive_report(60) is None
    BARE.ask(client, "threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGSTOP]).start()")
    eventually(lambda: environment.unresponsive_report(2) or "", timeout=60).should(
        contain_substring("The Deployment bare did not answer its probe, GET /readyz on port 8081")
    )
    environment.stop_controller(gracefully=False)


def test_after_its_pod_is_deleted_it_starts_again_as_the_new_pod(client, environment):
    def hostname():
        environment.ensure_controller()
        return BARE.ask(client, "socket.gethostname()")

    first = hostname()
    client.ref("Pod", first, namespace="operators").delete()
    eventually(lambda: hostname() == first, timeout=120).should(equal(False))
