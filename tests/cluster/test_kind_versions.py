import pytest

from kubeproof.cluster import ClusterError
from kubeproof.cluster._providers.kind_versions import check_image, explain_failure, kind_to_fetch, node_image


@pytest.mark.parametrize(
    ("kubernetes", "kind", "tag"),
    [
        ((1, 33), (0, 31, 0), "v1.33.7"),
        ((1, 33), (0, 30, 0), "v1.33.4"),
        ((1, 33), (0, 28, 0), "v1.33.0"),
        ((1, 33), (0, 40, 0), "v1.33.12"),
        ((1, 30), (0, 31, 0), "v1.30.13"),
        ((1, 35), (0, 26, 0), "v1.35.0"),
        ((1, 33, 2), (0, 31, 0), "v1.33.2"),
        ((1, 99, 0), (0, 31, 0), "v1.99.0"),
    ],
)
def test_the_node_image_suits_the_release_of_kind(kubernetes, kind, tag):
    assert node_image(kubernetes, kind) == f"kindest/node:{tag}"


def test_an_unknown_minor_release_needs_all_three_numbers():
    with pytest.raises(ClusterError, match=r"no node image for Kubernetes 1\.99\. Give --kube-version all three"):
        node_image((1, 99), (0, 31, 0))


@pytest.mark.parametrize(
    ("kubernetes", "kind"), [((), "0.31.0"), ((1, 31), "0.31.0"), ((1, 35, 5), "0.32.0"), ((1, 37), "0.33.0")]
)
def test_the_kind_that_is_fetched_is_new_enough(kubernetes, kind):
    assert kind_to_fetch(kubernetes) == kind


@pytest.mark.parametrize(
    ("image", "kind", "message"),
    [
        ("kindest/node:v1.37.0", (0, 31, 0), "kind 0.31.0 is too old for .* Upgrade kind to 0.33.0"),
        ("mirror.example:5000/kindest/node:v1.38.1@sha256:0a", (0, 30, 0), "Upgrade kind to 0.33.0"),
        ("kindest/node:v1.29.2", (0, 31, 0), "Kubernetes 1.29.2 is too old: the oldest supported release is 1.30"),
        (None, (0, 22, 0), "kind 0.22.0 is too old: the oldest supported release of Kubernetes is 1.30"),
    ],
)
def test_what_is_certain_to_fail_is_refused_first(image, kind, message):
    with pytest.raises(ClusterError, match=message):
        check_image(image, kind)


@pytest.mark.parametrize("image", [None, "kindest/node:v1.36.1", "our-node:v1.2.3", "kindest/node:latest"])
def test_what_may_work_is_tried(image):
    assert check_image(image, (0, 31, 0)) is None


def test_a_failure_with_an_image_newer_than_kind_names_the_kind_that_it_needs():
    assert "Upgrade kind to 0.27.0 or later" in explain_failure("kindest/node:v1.32.2", (0, 26, 0), "")


def test_a_failure_that_is_typical_of_an_old_kind_is_explained_for_any_image():
    log = "ERROR: unknown containerd config version: 4 (supported versions: 2 and 3)"
    assert explain_failure("our-node:1", (0, 31, 0), log).startswith("kind 0.31.0 is too old for this node image")


@pytest.mark.parametrize("image", [None, "our-node:1", "kindest/node:v1.34.3"])
def test_other_failures_are_not_blamed_on_kind(image):
    assert explain_failure(image, (0, 31, 0), "no space left on device") is None
