"""Which manifests `kubeproof init` installs."""

from kubeproof.conformance._implementation import load_implementation
from kubeproof.conformance._implementation.project import source_tree
from tests.conformance.init.projects import (
    GO,
    GO_MAIN,
    binding,
    chart,
    crd,
    deployment,
    kubebuilder,
    plain,
    widget,
    without,
)


def test_a_kubebuilder_project(init):
    done = init(kubebuilder())
    assert done.settings == {
        "name": "widgets",
        "version": "dev",
        "install": ["config/default"],
        "samples": ["config/samples/b_v1_widget.yaml"],
        "build": ["go", "build", "-o", "bin/manager", "./cmd"],
        "deployments": {"widgets-controller-manager": {"command": ["bin/manager"]}},
    }
    assert load_implementation(done.folder / "implementation.toml").name == "widgets"


def test_it_says_what_it_guessed(init):
    assert init(kubebuilder()).output.splitlines()[:5] == [
        "Guessed:",
        "  Manifests   config/default (a kubebuilder or Operator SDK project)",
        "  Build       go build -o bin/manager ./cmd",
        "  Controller  bin/manager (Go, from cmd), as the Deployment widgets-controller-manager",
        "  Sample      Widget small from config/samples/b_v1_widget.yaml",
    ]


def test_an_older_kubebuilder_project_has_a_sidecar_and_main_at_the_top(init):
    done = init(without(kubebuilder({"name": "kube-rbac-proxy", "image": "proxy"}), "cmd/main.go") | GO)
    assert done.settings["build"][-1] == "."
    assert done.deployment["container"] == "manager"


def test_manifests_that_are_not_generated_yet_are_generated_by_the_build(init):
    settings = init(without(kubebuilder(), "config/crd/bases/widgets.yaml")).settings
    assert settings["build"][0] == ["make", "manifests", "generate"]
    assert list(settings["deployments"]) == ["widgets-controller-manager"]
    assert settings["samples"] == ["config/samples/b_v1_widget.yaml"]


def test_a_kustomization_that_is_broken_otherwise_is_named(init):
    done = init(kubebuilder() | {"config/crd/kustomization.yaml": "resources: [absent.yaml]"})
    assert "fill in `install`: its manifests cannot be read" in done.output
    assert "absent.yaml" in done.output


def test_an_operator_sdk_project_from_before_1_0(init):
    files = {
        "go.mod": GO["go.mod"],
        "cmd/manager/main.go": GO_MAIN,
        "deploy/operator.yaml": deployment(),
        "deploy/role_binding.yaml": binding(),
        "deploy/crds/widgets_crd.yaml": crd(),
        "deploy/crds/widget_cr.yaml": widget(),
    }
    settings = init(files).settings
    assert settings["install"] == ["deploy/crds/widgets_crd.yaml", "deploy"]
    assert settings["samples"] == ["deploy/crds/widget_cr.yaml"]


def test_a_chart_is_preferred_to_plain_manifests(init):
    settings = init(GO | plain() | chart()).settings
    assert settings["install"] == [{"chart": "charts/widgets", "namespace": "widgets-system"}]
    assert (settings["version"], list(settings["deployments"])) == ("v0.3.0", ["widgets"])


def test_a_chart_that_needs_a_value_says_which(init):
    done = init(GO | chart() | {"charts/widgets/templates/token.yaml": '{{ required "set a token" .Values.token }}'})
    assert "fill in `install`" in done.output
    assert "set a token" in done.output


def test_a_base_is_preferred_to_its_overlays(init):
    files = {
        "k8s/overlays/kustomization.yaml": "resources: [../z/base]",
        "k8s/z/base/kustomization.yaml": "resources: [all.yaml]",
        "k8s/z/base/all.yaml": [crd(), deployment()],
    }
    assert init(GO | files).settings["install"] == ["k8s/z/base"]


def test_a_kustomization_with_a_remote_base_is_not_built(init):
    files = {
        "k8s/kustomization.yaml": "resources: [../more]",
        "more/kustomization.yaml": "bases: [http://127.0.0.1:1/a]",
    }
    assert init(files).status == 2


def test_a_sample_among_the_manifests_is_not_installed(init):
    settings = init(GO | without(plain(), "examples/widget.yaml") | {"deploy/widget.yaml": widget()}).settings
    assert settings["install"] == ["deploy/crd.yaml", "deploy/operator.yaml"]


def test_the_parts_of_an_all_in_one_file_are_not_installed_again(init):
    files = GO | plain() | {"deploy/all.yaml": [crd(), binding(), deployment()]}
    assert init(files).settings["install"] == ["deploy/all.yaml"]


def test_rbac_in_a_folder_beside_the_deployment_is_installed(init):
    files = {"k8s/app/operator.yaml": deployment(), "k8s/rbac/binding.yaml": binding(), "k8s/crds/widget.yaml": crd()}
    assert init(GO | files).settings["install"] == ["k8s/crds", "k8s/app", "k8s/rbac"]


def test_the_workload_of_an_example_is_not_taken_for_the_controller(init):
    settings = init(GO | {"crd.yaml": crd(), "examples/nginx.yaml": deployment("nginx")}).settings
    assert (settings["install"], settings["command"]) == (["crd.yaml"], ["bin/manager"])


def test_a_folder_with_no_operator_is_left_empty(init):
    done = init({"deploy/operator.yaml": "apiVersion: [v1"})
    assert done.status == 2
    assert "with the keys name, version, install and command" in done.output
    assert "operator.yaml:2: invalid YAML" in done.output
    assert [path.name for path in done.folder.iterdir()] == ["deploy"]


def test_the_number_of_files_is_limited(init, monkeypatch):
    monkeypatch.setattr(source_tree, "MAX_FILES", 3)
    done = init(GO | plain())
    assert (done.status, "more than 3 files" in done.output) == (2, True)
