"""Small projects in the layouts that operators have. Each is a dict of file names and their contents."""

import json
import textwrap

from kubeproof._formats.yaml_writer import to_yaml

GO_MAIN = "package main\n\nfunc main() {}\n"
GO = {"go.mod": "module example.com/widgets\n", "main.go": GO_MAIN}
KOPF_HANDLERS = """
    import kopf

    @kopf.on.create("init.example.com", "widgets")
    def created(**_):
        pass
"""
EMPTY_RECONCILER = """
func (r *WidgetReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
\t_ = logf.FromContext(ctx)
\t// Nothing yet.
\treturn ctrl.Result{}, nil
}
"""


def crd(kind="Widget", *, scope="Namespaced", versions=("v1",)):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.init.example.com"},
        "spec": {
            "group": "init.example.com",
            "scope": scope,
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": v, "served": True, "storage": v == versions[0], "schema": schema} for v in versions],
        },
    }


def deployment(name="widget-operator", *sidecars, **container):
    containers = [*sidecars, {"name": "manager", "image": "example.com/widgets:1", **container}]
    template = {"metadata": {"labels": {"app": name}}, "spec": {"serviceAccountName": name, "containers": containers}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def binding(account="widget-operator"):
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": account},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": "default"}],
    }


def widget(name="small", *, kind="Widget", version="v1", metadata=None, **spec):
    identity = {"apiVersion": f"init.example.com/{version}", "kind": kind}
    return identity | {"metadata": {"name": name, **(metadata or {})}, "spec": spec}


def config_map(name, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}}


def plain(**container):
    return {
        "deploy/crd.yaml": crd(),
        "deploy/operator.yaml": [binding(), deployment(**container)],
        "examples/widget.yaml": widget(),
    }


def kubebuilder(*sidecars):
    api = {"api": {"namespaced": True}, "domain": "example.com", "group": "init", "kind": "Widget", "version": "v1"}
    return {
        "PROJECT": json.dumps({"projectName": "widgets", "version": "3", "resources": [api]}),
        "Makefile": "manifests: controller-gen\n\ttrue\ngenerate: controller-gen\n\ttrue\n",
        "go.mod": GO["go.mod"],
        "cmd/main.go": GO_MAIN,
        "config/default/kustomization.yaml": "{namePrefix: widgets-, resources: [../crd, ../manager]}",
        "config/crd/kustomization.yaml": "resources: [bases/widgets.yaml]",
        "config/crd/bases/widgets.yaml": crd(versions=("v1", "v2")),
        "config/manager/kustomization.yaml": "resources: [manager.yaml]",
        "config/manager/manager.yaml": deployment("controller-manager", *sidecars, command=["/manager"]),
        "config/samples/a_v2_widget.yaml": widget(version="v2"),
        "config/samples/b_v1_widget.yaml": widget(),
    }


def chart(folder="charts/widgets"):
    return {
        f"{folder}/Chart.yaml": "{apiVersion: v2, name: widgets, version: 1.0.0, appVersion: v0.3.0}",
        f"{folder}/crds/widgets.yaml": crd(),
        f"{folder}/templates/operator.yaml": to_yaml(deployment("NAME")).replace("NAME", "{{ .Release.Name }}"),
    }


def without(files, *names):
    return {name: content for name, content in files.items() if name not in names}


def write(folder, files):
    for name, content in files.items():
        if isinstance(content, dict | list):
            content = "---\n".join(map(to_yaml, content if isinstance(content, list) else [content]))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
