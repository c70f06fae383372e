import pytest

from kubeproof.conformance._environment.deployments.certificates import Certificates
from tests.conformance.deployments.manifests import Operator


def crd_naming_a_missing_certificate(*versions):
    webhook = {"clientConfig": {"service": {"name": "web", "namespace": "a"}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com", "annotations": {"cert-manager.io/inject-ca-from": "a/missing"}},
        "spec": {"versions": [{"name": it} for it in versions], "conversion": {"webhook": webhook}},
    }


def test_a_conversion_webhook_needs_its_certificate(tmp_path):
    with pytest.raises(ValueError, match="the Certificate a/missing, which is not in the manifests"):
        Certificates([], [], tmp_path).inject_authority(crd_naming_a_missing_certificate("v1", "v2"))


def test_a_crd_with_one_version_needs_none(tmp_path):
    crd = crd_naming_a_missing_certificate("v1")

    Certificates([], [], tmp_path).inject_authority(crd)

    assert crd["metadata"]["annotations"] == {}


def test_the_authority_is_injected_from_the_secret_that_a_certificate_fills(tmp_path):
    operator = Operator("web").use_cert_manager()
    operator.webhook["metadata"]["annotations"] = {"cert-manager.io/inject-ca-from-secret": "operators/web-tls"}
    certificates = Certificates(operator.objects, [], tmp_path)

    certificates.inject_authority(operator.webhook)

    (secret,) = certificates.secrets
    assert operator.webhook["webhooks"][0]["clientConfig"]["caBundle"] == secret["data"]["ca.crt"]
    assert operator.webhook["metadata"]["annotations"] == {}
