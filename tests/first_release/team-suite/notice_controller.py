"""Keeps a ConfigMap for each Notice. It knows nothing of kubeproof, and finds its cluster in KUBECONFIG."""

import logging
import time

from kubernetes import client, config, watch

GROUP, VERSION, PLURAL = "team.example.com", "v1", "notices"


def config_map_for(notice):
    metadata = notice["metadata"]
    owner = {"apiVersion": f"{GROUP}/{VERSION}", "kind": "Notice", "name": metadata["name"], "uid": metadata["uid"]}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": metadata["name"], "ownerReferences": [owner]},
        "data": {"text": notice["spec"]["text"]},
    }


def reconcile(notice, core, custom):
    name, namespace, generation = (notice["metadata"][key] for key in ("name", "namespace", "generation"))
    core.patch_namespaced_config_map(
        name,
        namespace,
        config_map_for(notice),
        field_manager="notice-controller",
        force=True,
        _content_type="application/apply-patch+yaml",
    )
    status = {"conditions": [{"type": "Ready", "status": "True", "observedGeneration": generation}]}
    if notice.get("status") != status:
        custom.patch_namespaced_custom_object_status(GROUP, VERSION, namespace, PLURAL, name, {"status": status})
        logging.info("published %s/%s", namespace, name)


def main():
    logging.basicConfig(level=logging.INFO)
    config.load_kube_config()
    core, custom = client.CoreV1Api(), client.CustomObjectsApi()
    while True:
        try:
            # From version "0" a watch starts with every Notice that there is, so starting again is also the retry.
            events = watch.Watch().stream(
                custom.list_cluster_custom_object, GROUP, VERSION, PLURAL, resource_version="0"
            )
            for event in events:
                if event["type"] != "DELETED" and "deletionTimestamp" not in event["object"]["metadata"]:
                    reconcile(event["object"], core, custom)
        except client.ApiException as error:
            logging.warning("starting again after %s %s", error.status, error.reason)
            time.sleep(0.2)


if __name__ == "__main__":
    main()
