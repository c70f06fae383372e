"""The first test passes for a controller that acts, and fails for one that does not."""

import pytest

from tests.conformance.init.projects import crd, widget, write

pytestmark = pytest.mark.slow

CONTROLLER = """
    import os
    import kubernetes

    api = kubernetes.client.CustomObjectsApi(kubernetes.config.new_client_from_config())
    for event in kubernetes.watch.Watch().stream(api.list_cluster_custom_object, "init.example.com", "v1", "widgets"):
        metadata = event["object"]["metadata"]
        if event["type"] == "ADDED" and not os.environ.get("IDLE"):
            address = ("init.example.com", "v1", metadata["namespace"], "widgets", metadata["name"])
            api.patch_namespaced_custom_object(*address, {"status": {"seen": True}})
"""


@pytest.mark.parametrize(("idle", "status", "result"), [("", 0, "1 passed"), ("1", 1, "1 failed")])
def test_the_first_test_tells_whether_the_controller_acts(project, idle, status, result):
    write(project.folder, {"main.py": CONTROLLER, "crd.yaml": crd(), "sample.yaml": widget() | {"spec": None}})
    project.kubeproof("init")
    project.env["IDLE"] = idle
    assert result in project.run(*(["--kube-timeout-scale=0.05"] if idle else []), status=status)
