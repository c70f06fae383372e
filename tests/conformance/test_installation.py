"""What is installed from an implementation's manifests, what is left out, and what is said about it."""

import pytest

from kubeproof.cluster import ClusterError
from kubeproof.conformance._environment.installation import install, read_installation
from kubeproof.conformance._implementation import build_implementation
from tests.conformance.init.projects import config_map, crd, deployment, widget, write

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LOCAL = {"command": ["true"]}
AS_DEPLOYED = {"deployments": {"metrics": LOCAL}}
API_SERVICE = {
    "apiVersion": "apiregistration.k8s.io/v1",
    "kind": "APIService",
    "metadata": {"name": "v1.metrics.example.com"},
    "spec": {"service": {"namespace": "default", "name": "metrics"}},
}


def service(**spec):
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "metrics"}, "spec": spec}


def bare(api_version, kind):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "one"}}


def two_versions(second_field, **spec):
    definition = crd(versions=("v1", "v2"))
    for version, field in zip(
        definition["spec"]["versions"], ({"size": {"type": "integer"}}, second_field), strict=True
    ):
        version["schema"] = {"openAPIV3Schema": {"properties": {"spec": {"properties": field}}}}
    definition["spec"] |= spec
    return definition


@pytest.fixture
def kinds_read(kube, tmp_path):
    def read(*objects, run=LOCAL):
        write(tmp_path, {"all.yaml": list(objects)})
        table = {"name": "mine", "version": "1", "install": ["all.yaml"], **run}
        implementation = build_implementation(table, source="mine.toml", folder=tmp_path)
        return [obj["kind"] for obj in read_installation(kube._scope, implementation, {})]

    return read


@pytest.mark.parametrize("run", [LOCAL, {"already_running": True}, {"deployments": {"other": LOCAL}}])
def test_an_api_service_whose_deployment_does_not_run_is_left_out(kinds_read, run):
    objects = [API_SERVICE, service(selector={"app": "metrics"}), deployment("metrics"), deployment("other")]
    with pytest.warns(UserWarning, match=r"APIService v1\.metrics\.example\.com is left out, as nothing would answer"):
        assert "APIService" not in kinds_read(*objects, run=run)


def test_an_api_service_without_its_service_is_left_out(kinds_read):
    with pytest.warns(UserWarning, match="is left out"):
        assert kinds_read(API_SERVICE, deployment("metrics"), run=AS_DEPLOYED) == ["Deployment"]


def test_an_api_service_of_a_deployment_that_runs_is_kept(kinds_read):
    objects = [API_SERVICE, service(selector={"app": "metrics"}), deployment("metrics")]
    assert "APIService" in kinds_read(*objects, run=AS_DEPLOYED)


def test_an_api_service_with_an_external_server_is_kept(kinds_read):
    assert "APIService" in kinds_read(API_SERVICE, service(type="ExternalName", externalName="localhost"))


@pytest.mark.parametrize(
    "obj",
    [
        *(bare("monitoring.coreos.com/v1", kind) for kind in ("ServiceMonitor", "PodMonitor", "PrometheusRule")),
        bare("monitoring.googleapis.com/v1", "PodMonitoring"),
    ],
)
def test_an_unserved_monitoring_object_is_left_out(kinds_read, obj):
    with pytest.warns(UserWarning, match=f"Left out, .*: {obj['kind']} one"):
        assert kinds_read(obj, config_map("settings")) == ["ConfigMap"]


def test_a_monitoring_object_is_kept_with_its_crd(kinds_read):
    definition = crd("ServiceMonitor")
    definition["spec"]["group"] = "monitoring.coreos.com"
    assert "ServiceMonitor" in kinds_read(bare("monitoring.coreos.com/v1", "ServiceMonitor"), definition)


@pytest.mark.parametrize(
    ("obj", "explanation"),
    [
        (bare("route.openshift.io/v1", "Route"), "does not serve route.openshift.io/v1. Add the CRD of Route"),
        (bare("policy/v1beta1", "PodDisruptionBudget"), "in policy/v1beta1, only in policy/v1."),
        (bare("v1", "Configmap"), "serves v1, but no Configmap in it. Did you mean ConfigMap"),
        (bare("serving.knative.dev/v1", "Service"), "does not serve serving.knative.dev/v1. Add the CRD of Service"),
    ],
)
def test_another_unserved_kind_names_its_file_and_group(kinds_read, obj, explanation):
    with pytest.raises(ClusterError, match=rf"all\.yaml: {obj['kind']} one cannot be installed\. .*{explanation}"):
        kinds_read(obj)


def test_an_object_may_come_before_its_crd(kinds_read):
    assert kinds_read(widget(), crd()) == ["Widget", "CustomResourceDefinition"]


@pytest.mark.parametrize("field", [{"replicas": {"type": "integer"}}, {"size": {"type": "string"}}])
def test_versions_that_differ_need_a_conversion_webhook(kinds_read, field):
    with pytest.warns(UserWarning, match=r"widgets\.init\.example\.com have different fields.*from config/default"):
        kinds_read(two_versions(field))


def test_versions_with_a_webhook_or_the_same_fields_need_no_warning(kinds_read):
    converted = two_versions({"replicas": {"type": "integer"}}, conversion={"strategy": "Webhook"})
    assert len(kinds_read(converted, two_versions({"size": {"type": "integer", "description": "new"}}))) == 2


def test_a_namespace_that_objects_name_is_created(another_test):
    _, scope = another_test()
    name = f"{scope.prefix}-system"
    namespace, settings = install(scope, [config_map("settings", namespace=name)])
    assert (namespace["metadata"]["name"], settings["metadata"]["namespace"]) == (name, name)
