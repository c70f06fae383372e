"""The janitor must not lean on Kubernetes' own emptying, which begins after 5 s. So its rounds are run by hand."""

from contextlib import closing
from dataclasses import replace

import pytest

from kubeproof.cluster._cleanup.namespace_cleaner import NamespaceCleaner
from kubeproof.cluster._client import ApiError
from kubeproof.matchers import be_being_deleted, be_not_found_error, eventually, expect, have_name
from tests.objects import config_map, crd, custom


@pytest.fixture
def janitor(kube):
    with closing(NamespaceCleaner(kube.kubeconfig)) as janitor:
        yield janitor


@pytest.fixture
def go_round(janitor):
    return lambda *clients: janitor._go_round({client.namespace for client in clients})


def deleted(client):
    namespace = client.ref("Namespace", client.namespace)
    namespace.delete()
    return namespace


def test_a_namespace_goes_with_all_that_is_in_it_and_nothing_else(kube, group, go_round):
    kube.create(crd(group))
    finished = kube.new_namespace()
    contents, bystander = finished.apply([config_map(), custom(group)]), kube.create(config_map())
    namespace = deleted(finished)

    eventually(lambda: go_round(finished)).should({finished.namespace})

    for gone in (namespace, *contents):
        expect(gone).to(be_not_found_error())
    expect(bystander).to(have_name(bystander.name))


def test_a_finalizer_keeps_its_namespace(kube, go_round):
    finished = kube.new_namespace()
    held = finished.create(config_map())
    held.patch({"metadata": {"finalizers": ["example.test/hold"]}})
    namespace = deleted(finished)

    assert [go_round(finished) for _ in range(3)] == [set()] * 3

    expect(held).to(be_being_deleted())
    expect(namespace).to(be_being_deleted())
    held.patch({"metadata": {"finalizers": None}})


def test_a_namespace_that_was_not_deleted_keeps_its_finalizer(kube, janitor):
    namespace = kube.ref("Namespace", kube.namespace)

    janitor._release(namespace.get())

    assert namespace.get()["spec"]["finalizers"] == ["kubernetes"]


def test_it_goes_round_by_itself(kube, janitor):
    undeleted = kube.new_namespace()  # so that nobody else would empty it
    content = undeleted.create(config_map())

    janitor.add(undeleted.namespace)

    eventually(content).should(be_not_found_error())


def test_a_refusal_in_one_namespace_does_not_keep_another(kube, janitor, go_round, monkeypatch):
    def refusing(method, path, **options):
        if method == "DELETE" and f"/namespaces/{guarded.namespace}/" in path:
            raise ApiError(403)
        return send(method, path, **options)

    guarded, finished, send = kube.new_namespace(), kube.new_namespace(), janitor._api.transport.send
    guarded.create(config_map())
    deleted(finished)
    monkeypatch.setattr(janitor._api.transport, "send", refusing)

    eventually(lambda: go_round(guarded, finished)).should({finished.namespace})


@pytest.mark.parametrize("provider", ["embedded", "existing"])
def test_it_gets_namespaces_whose_names_no_other_test_can_have_on_our_own_clusters(
    kube, request, monkeypatch, provider
):
    given, scene = [], request.getfixturevalue("_kube_context")
    monkeypatch.setattr(scene.scope, "access", replace(scene.scope.access, provider=provider))
    monkeypatch.setattr(NamespaceCleaner, "add", lambda _, name: given.append(name))
    second = kube.new_namespace()
    kube.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"fixed-{kube.namespace}"}})

    scene.clean_up()

    assert given == ([kube.namespace, second.namespace] if provider == "embedded" else [])
