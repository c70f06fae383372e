import pytest

from kubeproof.cluster import start_cluster
from kubeproof.matchers import be_being_deleted, be_not_found_error, eventually, expect, have_condition, have_name
from tests.objects import config_map, pod


@pytest.mark.slow
def test_a_second_cluster_is_separate_and_ends_with_its_block(kube):
    with start_cluster() as second:
        running = second.create(pod())
        eventually(running, timeout=30).should(have_condition("Ready"))
        expect(second.ref("Namespace", kube.namespace)).to(be_not_found_error())
        kubeconfig = second.kubeconfig

    assert not kubeconfig.parent.exists()
    with pytest.raises(ConnectionError):
        running.get()


def test_an_existing_cluster_loses_only_what_the_block_created(kube, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kube.kubeconfig))
    theirs = kube.create(config_map("theirs"))

    with start_cluster("existing", context="kubeproof") as guest:
        guest.apply(config_map("ours"), namespace=kube.namespace)

    expect(kube.ref("ConfigMap", "ours")).to(be_not_found_error())
    expect(kube.ref("Namespace", guest.namespace)).to(be_being_deleted())
    expect(theirs).to(have_name("theirs"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cluster": "minikube"}, "one of embedded, kind, existing"),
        ({"cluster": "existing"}, "never assumed"),
        ({"context": "production"}, "go together"),
        ({"cluster": "existing", "context": "a", "version": "1.33"}, "cannot change an existing cluster"),
        ({"kind_image": "node"}, 'need cluster="kind"'),
        ({"version": "latest"}, "no Kubernetes release"),
        ({"apiserver_flags": "--v=4"}, "takes a list"),
    ],
)
def test_bad_arguments_are_refused_before_anything_starts(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message), start_cluster(**arguments):
        pass
