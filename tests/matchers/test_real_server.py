"""What only a real API server, and the real clients, can show."""

import random
import threading

import kr8s
import lightkube
import pytest
from kr8s.objects import ConfigMap as Kr8sConfigMap
from kubernetes import client, dynamic, utils, watch
from lightkube.resources.core_v1 import ConfigMap as LightkubeConfigMap

from kubeproof import matchers as m
from kubeproof.cluster import ApiError, UnknownKind
from kubeproof.matchers import consistently, eventually, expect, have_field, record
from tests.matchers.support import failure_of
from tests.objects import crd


def config_map(name="settings", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"app": "web"}}, "data": data}


def test_a_watched_consistently_catches_200_of_200_brief_flips(kube):
    handle = kube.create(config_map(state="good"))

    def flip():
        handle.patch({"data": {"state": "bad"}})
        handle.patch({"data": {"state": "good"}})

    def is_caught():
        flipper = threading.Thread(target=flip)
        # The flip begins once the wait has seen the good state, and races its watch.
        begun = m.satisfy(lambda _: bool(flipper.ident) or flipper.start() is None)
        wait = consistently(handle, duration=20, interval=20)
        message = failure_of(lambda: wait.should(m.satisfy_all(have_field("data.state", "good"), begun)))
        flipper.join()
        return 'wanted "good", found "bad"' in message

    assert sum(is_caught() for _ in range(200)) == 200
    consistently(handle, duration=0.1).should(have_field("data.state", "good"))


def test_a_history_holds_every_version_of_an_object_and_of_a_selection(kube):
    handle = kube.ref("ConfigMap", "settings")
    with record(handle) as one, record(kube.all("ConfigMap", labels={"app": "web"})) as selection:
        kube.create(config_map(step="0"))
        for step in "123":
            handle.patch({"data": {"step": step}})
        handle.delete()
    gone = m.be_not_found_error()
    expect(one.versions).to(m.have_exact_elements(gone, *(have_field("data.step", step) for step in "0123"), gone))
    assert [len(members) for members in selection.versions] == [0, 1, 1, 1, 1, 0]


def test_a_selection_that_stays_empty_names_what_its_filter_excluded(kube):
    kube.create(config_map("near-miss"))
    nothing = kube.all("ConfigMap", labels={"app": "web"}, where=lambda _: False)
    assert "excluded 1 object: near-miss" in failure_of(lambda: eventually(nothing, timeout=0.05).should(m.have_len(1)))


def test_an_unknown_kind_is_never_not_found(kube):
    with pytest.raises(UnknownKind):
        eventually(lambda: kube.ref("ConfigMop", "a").get(), timeout=5).should(m.be_not_found_error())


def test_a_forbidden_watch_is_no_proof_of_absence(kube):
    blind = kube.acting_as(rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}])
    assert "Forbidden" in failure_of(lambda: consistently(blind.all("ConfigMap"), duration=0.05).should(m.be_empty()))
    assert "gap" in failure_of(
        lambda: consistently(blind.ref("Pod", "a"), duration=0.05).should(m.be_not_found_error())
    )


def canonical(kube, quantities):
    """A Pod that holds these quantities, as it was sent and as the server spells it."""
    volumes = [{"name": f"v{index}", "emptyDir": {"sizeLimit": text}} for index, text in enumerate(quantities)]
    spec = {"containers": [{"name": "a", "image": "a"}], "volumes": volumes}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec}
    return pod, kube.dry_run(pod)


def test_quantities_agree_with_the_api_server(kube):
    rng = random.Random(1)
    suffixes = ["", "n", "u", "m", "k", "M", "G", "T", "P", "Ki", "Mi", "Gi", "Ti", "Pi", "e3", "E2", "e+1", "e-7"]
    shapes = ["{}", "+{}.", ".{}", "0{}.5", "{}000", "1.000000{}"]
    texts = [rng.choice(shapes).format(rng.randint(0, 999)) + rng.choice(suffixes) for _ in range(500)]
    sent, stored = canonical(kube, [*texts, "9Ei", "1E", "2048Mi", 3, 0.1])
    spelled = [volume["emptyDir"]["sizeLimit"] for volume in stored["spec"]["volumes"] if "emptyDir" in volume]
    assert sum(ours != theirs for ours, theirs in zip(texts, spelled, strict=False)) > 300
    expect(stored).to(m.match_object(sent))


@pytest.mark.parametrize("text", ["1K", "1ki", "NaN", "1 Gi", "1_000", "1e3m", "0x10", "1.2.3", "--1"])
def test_the_api_server_refuses_what_is_refused_here(kube, text):
    with pytest.raises(ApiError, match="quantit"):
        canonical(kube, [text])
    with pytest.raises(m.MatcherMisuse):
        m.be_quantity("==", text)


def test_the_official_clients_errors_and_objects(kube):
    namespace, typed = kube.namespace, client.CoreV1Api(kube.api_client)
    stored = kube.create(config_map(a="1")).get()
    expect(lambda: typed.read_namespaced_config_map("missing", namespace)).to(m.be_not_found_error(name="missing"))
    expect(lambda: typed.create_namespaced_config_map(namespace, config_map())).to(m.be_already_exists_error())
    expect(lambda: utils.create_from_dict(kube.api_client, config_map("Bad_Name"), namespace=namespace)).to(
        m.be_invalid_error(field="metadata.name")
    )
    # Of a kind as old as the cluster, the server may remember even version 1.
    group = kube.create(crd(f"{namespace}.example.test")).get()["spec"]["group"]
    widgets = (client.CustomObjectsApi(kube.api_client).list_cluster_custom_object, group, "v1", "widgets")
    stream = watch.Watch().stream(*widgets, resource_version="1", timeout_seconds=20)
    expect(lambda: next(stream)).to(m.be_expired_error(message="too old"))
    read = typed.read_namespaced_config_map("settings", namespace)
    expect(read).to(m.equal(stored))
    expect(typed.list_namespaced_config_map(namespace, label_selector="app")).to(
        m.consist_of(m.match_object(config_map(a="1") | {"apiVersion": m.be_absent()}))
    )


def test_the_dynamic_clients_errors_and_objects(kube, tmp_path):
    resources = dynamic.DynamicClient(kube.api_client, cache_file=str(tmp_path / "discovery")).resources
    maps = resources.get(api_version="v1", kind="ConfigMap")
    stored = kube.create(config_map(a="1")).get()
    expect(lambda: maps.create(config_map(), namespace=kube.namespace)).to(m.be_already_exists_error())
    read = maps.get("settings", namespace=kube.namespace)
    expect(read).to(m.equal_object(stored))
    expect(read.metadata).to(have_field("labels.app", "web"))
    expect(maps.get(namespace=kube.namespace).items).to(m.contain_element(m.have_label("app", "web")))


def test_kr8s_errors_and_objects(kube):
    api = kr8s.api(kubeconfig=str(kube.kubeconfig))
    ours = Kr8sConfigMap(config_map(a="1"), namespace=kube.namespace, api=api)
    expect(ours.refresh).to(m.be_not_found_error())
    expect(lambda: Kr8sConfigMap.get("missing", kube.namespace, api=api, timeout=0.1)).to(m.be_not_found_error())
    ours.create()
    expect(Kr8sConfigMap(config_map(), namespace=kube.namespace, api=api).create).to(m.be_already_exists_error())
    expect(ours).to(m.equal_object(kube.ref("ConfigMap", "settings").get()))
    expect([ours]).to(m.consist_of(m.have_name("settings")))


def test_lightkube_errors_and_objects(kube):
    api = lightkube.Client(lightkube.KubeConfig.from_file(kube.kubeconfig), namespace=kube.namespace, trust_env=False)
    stored = kube.create(config_map(a="1")).get()
    expect(lambda: api.get(LightkubeConfigMap, "missing")).to(m.be_not_found_error(kind="configmaps"))
    expect(lambda: api.create(LightkubeConfigMap.from_dict(config_map("Bad_Name")))).to(
        m.be_invalid_error(field="metadata.name")
    )
    expect(api.get(LightkubeConfigMap, "settings")).to(m.equal_object(stored))
    api.close()


def test_a_deployment_is_ready_only_for_its_present_spec(kube):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web"}]}}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    deployment = kube.create({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})
    eventually(deployment, timeout=60).should(m.be_ready())
    assert "stale" in failure_of(lambda: expect(deployment.patch({"spec": {"replicas": 2}})).to(m.be_ready()))
    assert eventually(deployment, timeout=60).should(m.be_ready())["status"]["readyReplicas"] == 2
    expect(kube.all("ReplicaSet")).to(m.have_each(m.be_controlled_by(deployment)))
    eventually(kube.all("Event", api_version="v1"), timeout=60).should(
        m.have_event("ScalingReplicaSet", regarding=deployment)
    )
