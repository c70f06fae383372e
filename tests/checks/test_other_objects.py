"""What the checks do to Pods, dependencies and strangers."""

from pathlib import Path
from unittest.mock import Mock

from kubeproof.conformance._checks.dependencies import Dependencies
from kubeproof.conformance._checks.sample import Sample
from kubeproof.conformance._checks.tampering import is_stranger, stranger_like
from kubeproof.conformance._checks.workloads import outdated_unready_pods


def manifest(api_version, kind, name, metadata=(), **fields):
    metadata = {"name": name, "namespace": "default", **dict(metadata)}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def test_only_the_pods_that_a_stateful_set_owns_are_deleted():
    labels = {"app": "db"}
    spec = {"selector": {"matchLabels": labels}, "updateStrategy": {"type": "RollingUpdate"}}
    status = {"observedGeneration": 1, "updateRevision": "new"}
    workload = manifest("apps/v1", "StatefulSet", "db", {"uid": "ours", "generation": 1}, spec=spec, status=status)
    own, *others = (
        manifest("v1", "Pod", name, {"labels": labels, "ownerReferences": owners})
        for name, owners in {"db-0": [{"uid": "ours"}], "db-old-0": [{"uid": "theirs"}], "db-debug": []}.items()
    )

    assert outdated_unready_pods([workload], Mock(**{"list.return_value": [own, *others]})) == [own]


def test_a_dependency_that_kubernetes_made_first_has_its_manifest():
    account = manifest("v1", "ServiceAccount", "default")
    sample = Sample(Path("toy.yaml"), manifest("x/v1", "Toy", "top"), [account])
    dependencies = Dependencies(sample, Mock(), Mock(**{"get.return_value": account}), Mock(), Mock())

    [key] = dependencies.changeable(dependencies.namespace("new"))

    assert dependencies.manifest_of(key) == sample.moved(account, "new")


def test_a_custom_kind_may_be_called_job():
    assert is_stranger(stranger_like(manifest("batch.volcano.sh/v1alpha1", "Job", "a", spec={"queue": "a"})))
