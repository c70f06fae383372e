"""Manifests for the stand-in operator, and a way to question it."""

import json
import sys
from pathlib import Path

OPERATOR = Path(__file__).with_name("stand_in_operator.py")
COMMAND = [sys.executable, str(OPERATOR)]
RBAC = "rbac.authorization.k8s.io"


def field(path):
    return {"fieldRef": {"fieldPath": path}}


class Operator:
    """The objects of one operator, to be changed by a test. All of them have its name."""

    def __init__(self, name, namespace="operators", *, kind="Deployment", ports=(8081, 9443)):
        self.name, self.namespace = name, namespace
        labels, (health, webhook) = {"app": name}, ports
        self.container = {
            "name": "manager",
            "image": "example.com/operator",
            "command": ["/operator", f"--name={name}"],
            "args": ["--ports", str(health), str(webhook)],
            "env": [{"name": "POD_IP", "valueFrom": field("status.podIP")}],
            "ports": [{"name": "health", "containerPort": health}, {"name": "webhook", "containerPort": webhook}],
            "readinessProbe": {"httpGet": {"path": "/readyz", "port": "health"}},
            "volumeMounts": [],
        }
        self.pod = {"serviceAccountName": name, "containers": [self.container], "volumes": []}
        self.service = {"service": {"namespace": namespace, "name": name}}
        hook = {
            "name": "questions.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": self.service,
            "objectSelector": {"matchLabels": {"ask": f"{name}.{namespace}"}},
            "rules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
            ],
        }
        self.objects = []
        self.add("v1", "ServiceAccount")
        self.add("v1", "Service", spec={"selector": labels, "ports": [{"port": 443, "targetPort": "webhook"}]})
        template = {"metadata": {"labels": labels}, "spec": self.pod}
        self.add("apps/v1", kind, spec={"replicas": 2, "selector": {"matchLabels": labels}, "template": template})
        self.webhook = self.add(
            "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", f"{name}.{namespace}", webhooks=[hook]
        )

    def add(self, api_version, kind, name=None, **fields):
        metadata = {"name": name or self.name, "namespace": self.namespace}
        self.objects.append({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})
        return self.objects[-1]

    def mount(self, path, volume, **options):
        name = f"volume-{len(self.pod['volumes'])}"
        self.pod["volumes"].append({"name": name, **volume})
        self.container["volumeMounts"].append({"name": name, "mountPath": path, **options})

    def allow(self, verbs, resources):
        name = f"{self.name}.{self.namespace}"
        self.add(
            f"{RBAC}/v1", "ClusterRole", name, rules=[{"apiGroups": ["*"], "resources": resources, "verbs": verbs}]
        )
        subject = {"kind": "ServiceAccount", "name": self.name, "namespace": self.namespace}
        role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": name}
        self.add(f"{RBAC}/v1", "ClusterRoleBinding", name, subjects=[subject], roleRef=role)

    def mount_certificate(self):
        self.mount("/etc/operator/tls", {"secret": {"secretName": f"{self.name}-tls"}})
        self.container["args"].append("--certificates=/etc/operator/tls")
        return self

    def use_cert_manager(self):
        spec = {"secretName": f"{self.name}-tls", "dnsNames": [f"{self.name}.{self.namespace}.svc"]}
        self.add("cert-manager.io/v1", "Issuer", spec={"selfSigned": {}})
        self.add("cert-manager.io/v1", "Certificate", spec=spec | {"issuerRef": {"name": self.name}})
        self.inject_ca(self.webhook)
        return self.mount_certificate()

    def inject_ca(self, obj):
        obj["metadata"]["annotations"] = {"cert-manager.io/inject-ca-from": f"{self.namespace}/{self.name}"}

    def make_own_certificate(self):
        """It also registers its webhook by itself."""
        self.objects.remove(self.webhook)
        del self.webhook["metadata"]["namespace"]
        self.add("v1", "Secret", f"{self.name}-tls")
        self.allow(["create", "patch"], ["secrets", "mutatingwebhookconfigurations"])
        self.container["args"].append(f"--register={json.dumps(self.webhook)}")
        return self.mount_certificate()

    def ask(self, kube, question):
        """The value of a Python expression in its process."""
        return ask(kube, f"{self.name}.{self.namespace}", question)


def ask(kube, operator, question):
    metadata = {"generateName": "question-", "labels": {"ask": operator}}
    created = kube.create(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"question": question}}
    )
    return json.loads(created.get()["data"]["answer"])


def write_manifests(folder, *operators):
    path = folder / "manifests.yaml"
    path.write_text("\n---\n".join(json.dumps(obj) for operator in operators for obj in operator.objects))
    return path.name
