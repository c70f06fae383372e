"""Sets up a project whose controller has RBAC, an admission webhook and a conversion webhook."""

import json
from pathlib import Path

from tests.objects import crd, pod_spec

GROUP = "webhooks.example.test"

WEBHOOK_TESTS = f"""
    from kubeproof.cluster._client import Api
    from kubeproof.matchers import *
    from tests.objects import config_map, custom

    def test_admission(kube):
        expect(kube.create(config_map())).to(have_annotation("stamped", "yes"))

    def test_conversion(kube):
        kube.create(custom("{GROUP}"))
        expect(kube.ref("Widget", "one", api_version="{GROUP}/v2")).to(have_field("converted", True))

    def test_rbac_and_no_second_copy(kube, kube_controller):
        own = Api(kube_controller.kubeconfig)
        expect(lambda: own.get(own.resource("Secret"), kube.namespace, "any")).to(be_forbidden_error())
        expect(kube.ref("Deployment", "mine", namespace="mine-system")).to(be_not_found_error())
"""


def set_up(project):
    def calling(path):
        return {"clientConfig": {"service": {"namespace": "mine-system", "name": "mine", "path": path}}}

    widgets = crd(GROUP)
    widgets["spec"]["versions"].append(widgets["spec"]["versions"][0] | {"name": "v2", "storage": False})
    widgets["spec"]["conversion"] = {
        "strategy": "Webhook",
        "webhook": {"conversionReviewVersions": ["v1"], **calling("/convert")},
    }
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps", "secrets"]}
    hook = {
        "name": f"stamp.{GROUP}",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Ignore",
        "rules": [rule],
        **calling("/stamp"),
    }
    mine = {"name": "mine", "namespace": "mine-system"}
    labels = {"app": "mine"}
    deployment = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod_spec()}}
    objects = [
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": "mine"},
            "webhooks": [hook],
        },
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": mine},
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": mine, "spec": deployment},
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "mine-system"}},
        widgets,
    ]
    project.write("manifests.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    script = Path(__file__).with_name("webhook_controller.py").read_text()
    project.implement(script, install=["manifests.json"], service_account="mine-system/mine")
    project.write("test_webhooks.py", WEBHOOK_TESTS)
