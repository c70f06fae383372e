from pathlib import Path

import pytest

from kubeproof.conformance._environment.deployments.workload import find_workloads, with_default_namespace
from kubeproof.conformance._implementation import ImplementationError, build_implementation


def deployment(name="web", namespace="a", containers=("main",), annotations=None):
    template = {"metadata": {"annotations": annotations}, "spec": {"containers": [{"name": it} for it in containers]}}
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": template}}


def implementation(**settings):
    table = {"name": "mine", "version": "1", "deployments": {"web": {"command": ["x"], **settings}}}
    return build_implementation(table, source="mine.toml", folder=Path())


@pytest.mark.parametrize(
    ("manifest", "settings", "expected"),
    [
        (deployment(containers=["kube-rbac-proxy", "main"]), {}, "main"),
        (deployment(containers=["logs", "manager"]), {}, "manager"),
        (
            deployment(containers=["b", "manager"], annotations={"kubectl.kubernetes.io/default-container": "b"}),
            {},
            "b",
        ),
        (deployment(containers=["logs", "manager"]), {"container": "logs"}, "logs"),
    ],
)
def test_the_container_is_chosen(manifest, settings, expected):
    assert find_workloads([manifest], implementation(**settings))[0].container_name == expected


def test_namespace_chooses_among_namesakes():
    assert find_workloads([deployment(), deployment(namespace="b")], implementation(namespace="b"))[0].namespace == "b"


def test_namespace_places_the_objects_that_name_none():
    objects = [deployment(namespace=None), deployment("other", None), deployment("placed", "a")]
    placed = with_default_namespace(objects, implementation(namespace="b"))
    assert [obj["metadata"]["namespace"] for obj in placed] == ["b", "b", "a"]


@pytest.mark.parametrize(
    ("objects", "settings", "message"),
    [
        ([], {}, "They have none; add the one that runs the controller to install"),
        ([deployment("webs")], {}, "Did you mean webs? They have Deployment a/webs"),
        ([deployment()], {"namespace": "b"}, "no such Deployment or StatefulSet in the namespace b"),
        ([deployment(), deployment(namespace="b")], {}, "Choose one with the key namespace"),
        ([deployment(containers=["a", "b"])], {}, "has the containers a, b. Choose one with the key container"),
        ([deployment()], {"container": "mian"}, "no container 'mian'. Did you mean main?"),
        ([deployment(containers=[])], {}, "Deployment a/web has no container"),
    ],
)
def test_an_error_names_the_table_and_the_fix(objects, settings, message):
    with pytest.raises(ImplementationError, match=r"mine\.toml: in \[deployments\.web\]") as error:
        find_workloads(objects, implementation(**settings))
    assert message in str(error.value)
