"""Helm charts and kustomizations, through the real helm and kubectl."""

import subprocess
import textwrap

import pytest

from kubeproof.cluster import ManifestError, load_manifests
from kubeproof.cluster._internal import Capabilities
from kubeproof.cluster._programs.find import find_helm
from kubeproof.cluster._programs.versions import DEFAULT_VERSION
from kubeproof.conformance._implementation import ImplementationError, build_implementation, read_install

SETTINGS = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: {{ .Release.Name }}-settings}
    data:
      namespace: {{ .Release.Namespace }}
      version: {{ .Capabilities.KubeVersion.Version }}
      has-leases: {{ .Capabilities.APIVersions.Has "coordination.k8s.io/v1/Lease" | quote }}
      has-gadgets: {{ .Capabilities.APIVersions.Has "charts.example.com/v1/Gadget" | quote }}
      values: {{ .Values | toJson | quote }}
"""
CRD = """
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.charts.example.com}
    spec:
      group: charts.example.com
      names: {kind: Gadget, plural: gadgets}
      versions: [{name: v1, served: true}]"""
HOOK = "apiVersion: v1\nkind: Pod\nmetadata: {{name: {0}, annotations: {{helm.sh/hook: {0}}}}}\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    return folder


@pytest.fixture
def chart(tmp_path):
    files = {"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "templates/settings.yaml": SETTINGS}
    return write(tmp_path / "chart", files)


def installed(folder, *entries, variables=None, capabilities=None):
    table = {"name": "mine", "version": "1", "already_running": True, "install": list(entries)}
    implementation = build_implementation(table, source="mine.toml", folder=folder)
    return [obj for obj, _ in read_install(implementation, variables or {}, capabilities)]


def test_a_chart_gives_its_crds_and_templates_but_no_hooks_or_tests(chart):
    hooks = {"templates/hook.yaml": HOOK.format("pre-install"), "templates/tests/test.yaml": HOOK.format("test")}
    write(chart, {"crds/gadgets.yaml": CRD, "templates/NOTES.txt": "Thank you.", **hooks})
    crd, settings = load_manifests(chart)
    assert crd["metadata"] == {"name": "gadgets.charts.example.com"}
    assert settings["metadata"] == {"name": "shop-settings"}
    assert settings["data"]["version"] == f"v{DEFAULT_VERSION}"


def test_chart_yaml_stands_for_its_chart(chart):
    assert load_manifests(chart / "Chart.yaml") == load_manifests(chart)


def test_a_packaged_chart_is_read(chart, tmp_path):
    subprocess.run([find_helm(), "package", chart], cwd=tmp_path, check=True, capture_output=True)
    assert load_manifests(tmp_path / "shop-1.0.0.tgz") == load_manifests(chart)


def test_apply_renders_a_chart_for_the_tests_namespace_and_cluster(kube, chart):
    [settings] = kube.apply(chart)
    assert settings.get()["data"]["namespace"] == kube.namespace
    assert settings.get()["data"]["has-leases"] == "true"


def test_a_table_gives_the_release_its_name_and_namespace(chart):
    [settings] = installed(chart.parent, {"chart": "chart", "release_name": "mine", "namespace": "system"})
    assert settings["metadata"] == {"name": "mine-settings", "namespace": "system"}
    assert settings["data"]["namespace"] == "system"


def test_later_values_override_earlier_ones_and_set_overrides_both(chart):
    write(chart.parent, {"chart/values.yaml": "{a: 0, b: 0, c: 0, d: 0}", "1,st": "{b: 1, c: 1}", "2": "{c: 2, d: 2}"})
    entry = {"chart": "chart", "values": ["1,st", "2"], "set": {"d": "${LAST}"}}
    [settings] = installed(chart.parent, entry, variables={"LAST": "3"})
    assert settings["data"]["values"] == '{"a":0,"b":1,"c":2,"d":3}'


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ({"a.b": "c"}, '{"a":{"b":"c"}}'),
        ({"a": {"example.com/b": False}}, '{"a":{"example.com/b":false}}'),
        ({"a": "{x,y=z}\\"}, '{"a":"{x,y=z}\\\\"}'),
        ({"a": ["x", 1], "b": 0.5}, '{"a":["x",1],"b":0.5}'),
    ],
)
def test_set_gives_each_key_one_value(chart, given, values):
    [settings] = installed(chart.parent, {"chart": "chart", "set": given})
    assert settings["data"]["values"] == values


def test_a_chart_sees_the_crds_of_earlier_entries(chart):
    write(chart.parent, {"crd.yaml": CRD})
    _, settings = installed(chart.parent, "crd.yaml", "chart", capabilities=Capabilities("v1.32.1", frozenset()))
    assert (settings["data"]["has-gadgets"], settings["data"]["version"]) == ("true", "v1.32.1")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"templates/bad.yaml": '{{ required "give a token" .Values.token }}'}, "helm template .* give a token"),
        ({"templates/bad.yaml": "apiVersion: v1"}, r"templates/bad\.yaml \(as rendered\):1: .* needs `kind`"),
        (
            {"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: db, version: 1.0.0}]}"},
            "Fetch its dependencies with `helm dependency build",
        ),
    ],
)
def test_a_broken_chart_names_the_cause(chart, files, message):
    with pytest.raises(ManifestError, match=message):
        load_manifests(write(chart, files))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"chart": "oci://example.com/shop"}, "download it first with `helm pull`"),
        ({"chart": "chart", "release": "mine"}, "unknown key 'release'. Did you mean release_name?"),
        ({"chart": "chart", "values": "one.yaml"}, "values must be a list of paths"),
        ({"namespace": "system"}, "a table needs the key chart"),
    ],
)
def test_a_wrong_table_is_refused(chart, entry, message):
    with pytest.raises(ImplementationError, match=message):
        installed(chart.parent, entry)


@pytest.mark.parametrize("name", [".", "kustomization.yaml"])
def test_apply_builds_a_kustomization(kube, tmp_path, name):
    files = {
        "kustomization.yaml": "{namePrefix: my-, resources: [base/one.yaml]}",
        "base/one.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: one}}",
    }
    assert [handle.name for handle in kube.apply(write(tmp_path, files) / name)] == ["my-one"]


def test_a_kustomization_may_render_a_chart(chart):
    kustomization = "{helmGlobals: {chartHome: .}, helmCharts: [{name: chart, releaseName: mine}]}"
    write(chart.parent, {"kustomization.yaml": kustomization, "chart/values.yaml": "{}"})
    assert [obj["metadata"]["name"] for obj in load_manifests(chart.parent)] == ["mine-settings"]


def test_a_broken_kustomization_names_the_cause(tmp_path):
    with pytest.raises(ManifestError, match=r"kubectl kustomize .* failed: .*absent\.yaml"):
        load_manifests(write(tmp_path, {"kustomization.yaml": "resources: [absent.yaml]"}))
