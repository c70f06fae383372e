"""Kubernetes itself begins to empty a namespace after 5 s, so these tests call the cleaner directly."""

from contextlib import closing
from dataclasses import replace

import pytest

from kubeproof.cluster._cleanup.namespace_cleaner import NamespaceCleaner
from kubeproof.cluster._client import ApiError
from kubeproof.matchers import be_being_deleted, be_not_found_error, eventually, expect, have_name
from tests.objects import config_map, crd, custom


@pytest.fixture
def cleaner(kube):
    with closing(NamespaceCleaner(kube.kubeconfig)) as cleaner:
        yield cleaner


@pytest.fixture
def empty(cleaner):
    return lambda *clients: cleaner._empty({client.namespace for client in clients})


def deleted(client):
    namespace = client.ref("Namespace", client.namespace)
    namespace.delete()
    return namespace


def test_a_namespace_goes_with_all_that_is_in_it_and_nothing_else(kube, group, empty):
    kube.create(crd(group))
    finished = kube.new_namespace()
    contents, bystander = finished.apply([config_map(), custom(group)]), kube.create(config_map())
    namespace = deleted(finished)

    eventually(lambda: empty(finished)).should({finished.namespace})

    for gone in (namespace, *contents):
        expect(gone).to(be_not_found_error())
    expect(bystander).to(have_name(bystander.name))


def test_a_finalizer_keeps_its_namespace(kube, empty):
    finished = kube.new_namespace()
    held = finished.create(config_map())
    held.patch({"metadata": {"finalizers": ["example.test/hold"]}})
    namespace = deleted(finished)

    assert [empty(finished) for _ in range(3)] == [set()] * 3

    expect(held).to(be_being_deleted())
    expect(namespace).to(be_being_deleted())
    held.patch({"metadata": {"finalizers": None}})


def test_a_namespace_that_was_not_deleted_keeps_its_finalizer(kube, cleaner):
    namespace = kube.ref("Namespace", kube.namespace)

    cleaner._finalize(namespace.get())

    assert namespace.get()["spec"]["finalizers"] == ["kubernetes"]


def test_it_runs_in_the_background(kube, cleaner):
    undeleted = kube.new_namespace()  # so that nobody else would empty it
    content = undeleted.create(config_map())

    cleaner.add(undeleted.namespace)

    eventually(content).should(be_not_found_error())


def test_a_refusal_in_one_namespace_does_not_keep_another(kube, cleaner, empty, monkeypatch):
    def refusing(method, path, **options):
        if method == "DELETE" and f"/namespaces/{guarded.namespace}/" in path:
            raise ApiError(403)
        return send(method, path, **options)

    guarded, finished, send = kube.new_namespace(), kube.new_namespace(), cleaner._api.transport.send
    guarded.create(config_map())
    deleted(finished)
    monkeypatch.setattr(cleaner._api.transport, "send", refusing)

    eventually(lambda: empty(guarded, finished)).should({finished.namespace})


@pytest.mark.parametrize("provider", ["embedded", "existing"])
def test_it_gets_namespaces_whose_names_no_other_test_can_have_on_our_own_clusters(
    kube, request, monkeypatch, provider
):
    given, context = [], request.getfixturevalue("_kube_context")
    monkeypatch.setattr(context.scope, "access", replace(context.scope.access, provider=provider))
    monkeypatch.setattr(NamespaceCleaner, "add", lambda _, name: given.append(name))
    second = kube.new_namespace()
    kube.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"fixed-{kube.namespace}"}})

    context.clean_up()

    assert given == ([kube.namespace, second.namespace] if provider == "embedded" else [])
