"""The suites through `existing`, on a kind cluster that kubeproof did not make. Run by `tox -e existing`."""

import secrets
import subprocess

import pytest

from kubeproof.cluster._cleanup.sweep import everything
from kubeproof.cluster._client import Api
from kubeproof.cluster._programs.find import find_kind
from kubeproof.cluster._providers.kind import _host_address
from kubeproof.matchers import be_true, equal, eventually, have_condition, have_each
from tests.objects import config_map, crd, custom

# Kubernetes itself rewrites these all the time.
ALWAYS_CHANGING = ("Event", "Lease")


@pytest.fixture(scope="module")
def foreign_cluster(tmp_path_factory, pytestconfig):
    name, kubeconfig = f"foreign-{secrets.token_hex(3)}", tmp_path_factory.mktemp("kind") / "kubeconfig"
    which, image = [f"--name={name}", f"--kubeconfig={kubeconfig}"], pytestconfig.getoption("kind_image")
    subprocess.run(
        [find_kind(), "create", "cluster", *which, "--wait=5m", *([f"--image={image}"] if image else [])], check=True
    )
    yield f"kind-{name}", kubeconfig
    subprocess.run([find_kind(), "delete", "cluster", *which], check=True)


@pytest.fixture(scope="module")
def owner(foreign_cluster):
    """A client of the cluster's owner, who has created some objects."""
    api = Api(foreign_cluster[1])
    api.create(config_map(namespace="default"))
    api.create(crd("theirs.example.test", scope="Cluster"))
    eventually(lambda: any(each.group == "theirs.example.test" for each in api.discovery.preferred())).should(be_true())
    api.create(custom("theirs.example.test"))
    eventually(lambda: [obj for obj in everything(api) if obj["kind"] == "Pod"], timeout=120, interval=1).should(
        have_each(have_condition("Ready"))
    )
    return api


def contents(api):
    def stable(obj):
        return obj | {"status": None, "metadata": obj["metadata"] | {"resourceVersion": None, "managedFields": None}}

    return {obj["metadata"]["uid"]: stable(obj) for obj in everything(api) if obj["kind"] not in ALWAYS_CHANGING}


@pytest.mark.parametrize("options", [[], ["--kube-disruptive", "-n", "2"]], ids=["default", "disruptive"])
def test_the_suites_pass_and_the_clusters_own_objects_are_unchanged(project, foreign_cluster, owner, options):
    context, project.env["KUBECONFIG"] = foreign_cluster[0], str(foreign_cluster[1])
    before = contents(owner)

    existing = ["--kube-cluster=existing", f"--kube-context={context}", f"--kube-webhook-host={_host_address()}"]
    output = project.run("--pyargs", "kubeproof.suites", *existing, *options)

    print(output)
    assert ("give --kube-disruptive" in output) == (not options)
    eventually(lambda: contents(owner), timeout=20, interval=1).should(equal(before))
