import subprocess
import threading
from dataclasses import replace

import pytest
from kubernetes.client import ApiException, CoreV1Api

from kubeproof._formats.names import is_dns_label
from kubeproof.cluster import ApiError, ClusterError, UnknownKind
from kubeproof.matchers import (
    be_absent,
    be_already_exists_error,
    be_bad_request_error,
    be_forbidden_error,
    be_not_found_error,
    consistently,
    eventually,
    expect,
    have_field,
    have_len,
)
from tests.objects import config_map, pod


def names(selection):
    return [obj["metadata"]["name"] for obj in selection.get()]


def test_a_handle_reads_patches_and_deletes(kube):
    settings = kube.create(config_map(data={"a": "1", "b": "2"}))
    settings.patch({"data": {"a": None, "c": "3"}})
    assert settings.get()["data"] == {"b": "2", "c": "3"}
    assert (settings.name, settings.namespace, str(settings)) == (
        "settings",
        kube.namespace,
        f"ConfigMap {kube.namespace}/settings",
    )

    settings.delete()

    expect(settings).to(be_not_found_error(name="settings"))


def test_the_given_object_is_not_changed(kube):
    given = config_map()
    kube.create(given)
    assert given == config_map()


def test_a_refusal_is_an_official_exception_that_says_why(kube):
    kube.create(config_map())
    with pytest.raises(ApiException) as refusal:
        kube.create(config_map())
    assert isinstance(refusal.value, ApiError)
    assert str(refusal.value) == 'AlreadyExists (409): configmaps "settings" already exists'
    expect(refusal.value).to(be_already_exists_error())


def test_a_misspelt_field_is_refused(kube):
    expect(lambda: kube.create(config_map() | {"dta": {}})).to(be_bad_request_error(message='unknown field "dta"'))


def test_a_dry_run_gives_defaults_and_stores_nothing(kube):
    assert kube.dry_run(pod())["spec"]["restartPolicy"] == "Always"
    expect(kube.all("Pod")).to(have_len(0))


def test_an_unknown_kind_names_the_nearest_and_is_no_not_found(kube):
    with pytest.raises(UnknownKind, match="Did you mean ConfigMap"):
        kube.ref("ConfigMaps", "settings")
    with pytest.raises(UnknownKind, match="not serve Deployment in apps/v2, only in apps/v1"):
        expect(lambda: kube.ref("Deployment", "web", api_version="apps/v2").get()).to(be_not_found_error())


@pytest.mark.parametrize("name", ["", "..", "a/status"])
def test_a_name_cannot_address_anything_else(kube, name):
    with pytest.raises(ValueError, match="cannot be the name"):
        kube.ref("ConfigMap", name).delete()


def test_text_in_names_and_labels_is_never_syntax(kube):
    kube.create(config_map(labels={"tier": "web"}))
    eventually(kube.ref("ConfigMap", "x,metadata.name=settings?a=b")).should(be_not_found_error())
    role = kube.create({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "a,b=c\\"}})
    consistently(role, duration=0.01).should(have_field("kind", "Role"))
    with pytest.raises(ValueError, match="is no label"):
        kube.all("ConfigMap", labels={"tier": "web,other!=x"})


def test_a_selection_filters_by_labels_and_by_function(kube):
    for name, tier in [("c", "web"), ("a", "web"), ("b", "db")]:
        kube.create(config_map(name, labels={"tier": tier}))
    kube.new_namespace().create(config_map("elsewhere", labels={"tier": "web"}))

    assert names(kube.all("ConfigMap", labels={"tier": "web"})) == ["a", "c"]
    assert names(kube.all("ConfigMap", labels="tier in (db)")) == ["b"]
    assert names(kube.all("ConfigMap", labels="tier", where=lambda obj: obj["metadata"]["name"] > "a")) == ["b", "c"]
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(kube.all("ConfigMap"))


def test_a_selection_can_be_in_another_namespace_or_in_all(kube):
    other, labels = kube.new_namespace(), {"test": kube.namespace}
    for client, name in ((kube, "b"), (other, "a")):
        client.create(config_map(name, labels=labels))

    assert names(kube.all("ConfigMap", labels=labels)) == ["b"]
    assert names(kube.all("ConfigMap", labels=labels, namespace=other.namespace)) == ["a"]
    everywhere = kube.all("ConfigMap", labels=labels, namespace="*")
    assert eventually(everywhere).should(have_len(2)) == everywhere.get()
    assert names(everywhere) == ["b", "a"]


@pytest.mark.parametrize("namespace", ["", "Team-A", "a/b", ["a"]])
def test_a_selection_in_an_impossible_namespace_is_refused(kube, namespace):
    with pytest.raises(ValueError, match="not the name of a namespace"):
        kube.all("ConfigMap", namespace=namespace)


def test_update_survives_other_writers(kube):
    counter = kube.create(config_map(data={"n": "0"}))

    def add_ten():
        for _ in range(10):
            counter.update(lambda obj: obj["data"].update(n=str(int(obj["data"]["n"]) + 1)))

    writers = [threading.Thread(target=add_ten) for _ in range(3)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert counter.get()["data"] == {"n": "30"}


def test_update_refuses_what_would_silently_do_nothing(kube):
    worker = kube.create(pod(schedulerName="none"))
    with pytest.raises(TypeError, match="edit the object"):
        worker.update(lambda obj: {"spec": {"activeDeadlineSeconds": 5}})
    with pytest.raises(ValueError, match="patch_status"):
        worker.update(lambda obj: obj["status"].update(message="hello"))
    with pytest.raises(ValueError, match="patch_status"):
        worker.patch({"status": {"message": "hello"}})


def test_odd_input_is_read_or_refused_with_the_fix(kube):
    assert len(kube.apply({"kind": "List", "items": [config_map("a"), config_map("b")]})) == 2
    with pytest.raises(TypeError, match=r"Call \.decode"):
        kube.create(config_map(data={"a": b"bytes"}))
    with pytest.raises(TypeError, match="takes a function"):
        kube.all("ConfigMap", where=have_len(1))
    with pytest.raises(TypeError, match=r"handle.get\(\)\['data'\]"):
        kube.ref("ConfigMap", "a")["data"]


def test_other_clients_are_this_tests_own_and_start_in_its_namespace(kube, another_test, kubectl):
    assert kube.api_client is not another_test()[0].api_client
    subprocess.run([kubectl, f"--kubeconfig={kube.kubeconfig}", "create", "configmap", "by-kubectl"], check=True)
    assert "by-kubectl" in names(kube.all("ConfigMap"))


@pytest.mark.slow
def test_a_namespace_of_a_fixed_name_serves_one_test_after_another(kube, another_test):
    fixed = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"{kube.namespace}-fixed"}}
    for _ in range(2):
        client, scope = another_test()
        client.apply([fixed, config_map(namespace=fixed["metadata"]["name"])])
        assert scope.close(patience=0) == []


@pytest.mark.parametrize("patch", [{"message": "hello"}, {"status": {"message": "hello"}}])
def test_patch_status_takes_the_status_or_the_object(kube, patch):
    worker = kube.create(pod(schedulerName="none"))
    worker.patch_status(patch)
    assert worker.get()["status"]["message"] == "hello"


def test_apply_keeps_an_own_namespace_unless_told(kube, tmp_path):
    other = kube.new_namespace()
    file = tmp_path / "objects.yaml"
    file.write_text(
        f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: own, namespace: {other.namespace}}}\n---\n"
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {generateName: made-}\n"
    )

    assert [handle.namespace for handle in kube.apply(file)] == [other.namespace, kube.namespace]
    assert [handle.namespace for handle in kube.apply(str(file), namespace=kube.namespace)] == [kube.namespace] * 2


def test_namespaces_share_the_prefix_and_may_join_ambiguously(kube):
    assert kube.new_namespace(suffix="a-b").namespace == f"{kube.new_namespace(suffix='a').namespace}-b"
    with pytest.raises(ValueError, match="cannot end a namespace"):
        kube.new_namespace(suffix="Upper")


@pytest.mark.parametrize("name", ["x" * 200, "[ü/_]", "", "-a-"], ids=["long", "odd", "empty", "dashes"])
def test_any_test_name_gives_a_valid_unique_namespace(another_test, name):
    first, second = (another_test(name)[0].namespace for _ in range(2))
    assert is_dns_label(first)
    assert len(first) <= 30
    assert first != second


def test_acting_as_holds_the_rules_at_once_and_no_others(kube):
    kube.create(config_map())
    for _ in range(5):
        reader = kube.acting_as(rules=[{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}])
        assert reader.ref("ConfigMap", "settings").get()["kind"] == "ConfigMap"
    expect(lambda: reader.create(config_map("other"))).to(be_forbidden_error())
    with pytest.raises(ApiException) as refusal:
        CoreV1Api(reader.api_client).list_namespaced_pod(kube.namespace)
    assert refusal.value.status == 403


def test_clean_up_removes_only_what_the_test_created(kube, another_test):
    theirs, scope = another_test()
    ours = kube.create(config_map("ours"))
    theirs.apply(config_map("ours", namespace=kube.namespace, data={"a": "1"}))
    created = theirs.create(config_map("created", namespace=kube.namespace))
    theirs.create(config_map("replaced", namespace=kube.namespace)).delete()
    namesake = kube.create(config_map("replaced"))

    assert scope.close(patience=0) == []

    expect(created).to(be_not_found_error())
    for survivor in (ours, namesake):
        expect(survivor).to(have_field("metadata.deletionTimestamp", be_absent()))
    expect(kube.ref("Namespace", theirs.namespace)).to(have_field("status.phase", "Terminating"))


def test_clean_up_names_a_blocking_finalizer_and_strips_it_only_at_home(kube, another_test):
    theirs, scope = another_test()
    at_home = theirs.create(config_map("at-home", finalizers=["example.test/hold"]))
    away = theirs.create(config_map("away", namespace=kube.namespace, finalizers=["example.test/hold"]))

    problems = scope.close(patience=0.1)

    assert problems == [
        f"{away} was still held by the finalizer example.test/hold after 0.1s; it is left in place.",
        f"{at_home} was still held by the finalizer example.test/hold after 0.1s; kubeproof removed it.",
    ]
    expect(at_home).to(be_not_found_error())
    away.patch({"metadata": {"finalizers": None}})


def test_on_an_existing_cluster_all_is_labelled_and_nothing_foreign_is_overwritten(kube, another_test):
    foreign = kube.create(config_map(data={"owner": "someone"}))
    guest, _ = another_test(access=replace(kube._scope.access, provider="existing", run_id="guest"))

    with pytest.raises(ClusterError, match="this run did not create it"):
        guest.apply(config_map(namespace=kube.namespace, data={"owner": "guest"}))

    assert foreign.get()["data"] == {"owner": "someone"}
    for _ in range(2):
        [own] = guest.apply(config_map("own", namespace=kube.namespace))
    assert (
        own.get()["metadata"]["labels"] == guest.dry_run(pod())["metadata"]["labels"] == {"kubeproof.test/run": "guest"}
    )
