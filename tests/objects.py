"""Small objects for the framework's own tests."""


def config_map(name="settings", *, data=None, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}, "data": data or {}}


def pod_spec(image="none", command=None, **fields):
    container = {"name": "main", "image": image} | ({"command": command} if command else {})
    return {"containers": [container], "terminationGracePeriodSeconds": 1, **fields}


def pod(name="worker", **fields):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": pod_spec(**fields)}


def crd(group, kind="Widget", *, scope="Namespaced"):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]},
    }


def custom(group, name="one", kind="Widget", **metadata):
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": name, **metadata}}


def owned_by(handle):
    uid = handle.get()["metadata"]["uid"]
    return [{"apiVersion": handle.api_version, "kind": handle.kind, "name": handle.name, "uid": uid}]
