"""What `kubectl apply` accepts and server-side apply does not."""

import pytest

from kubeproof.cluster import ApiError

PLAIN, FANCY = {"name": "MODE", "value": "plain"}, {"name": "MODE", "value": "fancy"}


def deployment(*, labels=None, pod=None, **container):
    pod_spec = {"containers": [{"name": "web", "image": "web", **container}], **(pod or {})}
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod_spec}
    spec = {"replicas": 0, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    metadata = {"name": "web"} | ({"labels": labels} if labels else {})
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}


def pod_spec_of(handle):
    return handle.get()["spec"]["template"]["spec"]


@pytest.mark.parametrize(
    "container",
    [
        {"env": [PLAIN, FANCY]},
        {"ports": [{"name": name, "containerPort": 80, "protocol": "TCP"} for name in ("http", "metrics")]},
    ],
)
def test_a_list_may_repeat_a_key(kube, container):
    [web] = kube.apply(deployment(**container))
    assert pod_spec_of(web)["containers"][0].items() >= container.items()


def test_a_list_may_omit_a_key(kube):
    [web] = kube.apply(deployment(pod={"imagePullSecrets": [{"name": None}, {}]}))
    assert pod_spec_of(web)["imagePullSecrets"] == [{}, {}]


def test_a_key_may_be_repeated_in_a_later_apply(kube):
    kube.apply(deployment(env=[PLAIN], pod={"hostname": "old"}))
    [web] = kube.apply(deployment(env=[PLAIN, FANCY]))
    assert pod_spec_of(web)["containers"][0]["env"] == [PLAIN, FANCY]
    assert "hostname" not in pod_spec_of(web)


def test_a_later_apply_removes_its_own_fields_and_no_others(kube):
    [web] = kube.apply(deployment(env=[PLAIN, FANCY], labels={"mine": "1"}))
    web.patch({"metadata": {"labels": {"theirs": "1"}}})
    kube.apply(deployment())
    assert "env" not in pod_spec_of(web)["containers"][0]
    assert web.get()["metadata"]["labels"] == {"theirs": "1"}


def test_such_an_object_is_cleaned_up(another_test):
    client, scope = another_test()
    client.apply(deployment(env=[PLAIN, FANCY]))
    assert scope.entries[-1].resource.kind == "Deployment"


def test_an_unknown_field_is_a_bad_request(kube):
    with pytest.raises(ApiError, match=r"BadRequest \(400\).*unknown field .*imagee"):
        kube.apply(deployment(imagee="web"))
