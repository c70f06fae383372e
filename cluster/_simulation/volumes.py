"""A simulated CSI driver: it provisions, expands and deletes volumes that hold nothing.

Binding, and releasing a volume whose claim has gone, are left to the real controller-manager.
"""

from contextlib import ExitStack
from typing import Self

from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.quantity import parse_quantity
from kubeproof.cluster._client import Api, Query, ignoring
from kubeproof.cluster._simulation.node_objects import ZONE_LABEL
from kubeproof.cluster._simulation.reconciler import Reconciler

PROVISIONER = "simulated.kubeproof.test"

_WANTED_PROVISIONER = "volume.kubernetes.io/storage-provisioner"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"
_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_IS_DEFAULT = "storageclass.kubernetes.io/is-default-class"
_RETRY_DELAY = 1.0


def _storage_class(name: str, binding_mode: str, annotations: Obj) -> Obj:
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": name, "annotations": annotations},
        "provisioner": PROVISIONER,
        "volumeBindingMode": binding_mode,
        "allowVolumeExpansion": True,
    }


STORAGE_CLASSES = (
    _storage_class("standard", "Immediate", {_IS_DEFAULT: "true"}),
    _storage_class("wait-for-first-consumer", "WaitForFirstConsumer", {}),
)


class Provisioner:
    """Serves every StorageClass that names `PROVISIONER`, and no other."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._claims = api.resource("PersistentVolumeClaim", "v1")
        self._volumes = api.resource("PersistentVolume", "v1")
        self._running = ExitStack()

    def __enter__(self) -> Self:
        self._running.enter_context(Reconciler(self._api, Query(self._claims), self._reconcile_claim))
        self._running.enter_context(Reconciler(self._api, Query(self._volumes), self._reclaim))
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def _reconcile_claim(self, claim: Obj) -> float | None:
        if "deletionTimestamp" in claim["metadata"]:
            return None
        if dig(claim, "status", "phase") == "Bound":
            self._expand(claim)
        elif _needs_volume(claim):
            with ignoring("NotFound"):
                self._provision(claim)
                return None
            return _RETRY_DELAY  # its StorageClass or its Node has gone, and may come back
        return None

    def _provision(self, claim: Obj) -> None:
        classes = self._api.resource("StorageClass", "storage.k8s.io/v1")
        storage_class = self._api.get(classes, None, claim["spec"]["storageClassName"])
        with ignoring("AlreadyExists"):
            self._api.create(_volume(claim, storage_class, self._topology(claim, storage_class)))

    def _topology(self, claim: Obj, storage_class: Obj) -> list[Obj]:
        """The terms that select the Nodes from which the volume can be used; none if it can be used from all."""
        if node_name := dig(claim, "metadata", "annotations", _SELECTED_NODE):
            node = self._api.get(self._api.resource("Node", "v1"), None, node_name)
            if zone := dig(node, "metadata", "labels", ZONE_LABEL):
                return [{"matchExpressions": [{"key": ZONE_LABEL, "operator": "In", "values": [zone]}]}]
        return [
            {"matchExpressions": [expression | {"operator": "In"} for expression in term["matchLabelExpressions"]]}
            for term in storage_class.get("allowedTopologies", [])
        ]

    def _expand(self, claim: Obj) -> None:
        wanted = _requested_size(claim)
        if parse_quantity(wanted) <= parse_quantity(dig(claim, "status", "capacity", "storage", default=wanted)):
            return
        name, metadata = claim["spec"]["volumeName"], claim["metadata"]
        if _is_simulated(self._api.get(self._volumes, None, name)):
            capacity = {"capacity": {"storage": wanted}}
            self._api.patch(self._volumes, None, name, {"spec": capacity})
            patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": capacity}
            self._api.patch(self._claims, metadata["namespace"], metadata["name"], patch, subresource="status")

    def _reclaim(self, volume: Obj) -> None:
        metadata = volume["metadata"]
        is_released = dig(volume, "status", "phase") == "Released" and "deletionTimestamp" not in metadata
        if is_released and _is_simulated(volume) and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete":
            self._api.delete(self._volumes, None, metadata["name"], uid=metadata["uid"])


def _needs_volume(claim: Obj) -> bool:
    """The controller-manager names the provisioner once no existing volume fits, and the binding mode allows it."""
    is_ours = dig(claim, "metadata", "annotations", _WANTED_PROVISIONER) == PROVISIONER
    # Like a real CSI driver, this cannot make a volume to match a selector.
    return is_ours and not claim["spec"].get("volumeName") and not claim["spec"].get("selector")


def _is_simulated(volume: Obj) -> bool:
    return bool(dig(volume, "spec", "csi", "driver") == PROVISIONER)


def _requested_size(claim: Obj) -> str:
    return str(claim["spec"]["resources"]["requests"]["storage"])


def _volume(claim: Obj, storage_class: Obj, topology: list[Obj]) -> Obj:
    metadata = claim["metadata"]
    name = f"pvc-{metadata['uid']}"
    reference = {key: metadata[key] for key in ("namespace", "name", "uid", "resourceVersion")}
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name, "annotations": {_PROVISIONED_BY: PROVISIONER}},
        "spec": {
            "accessModes": claim["spec"]["accessModes"],
            "capacity": {"storage": _requested_size(claim)},
            "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **reference},
            "csi": {"driver": PROVISIONER, "volumeHandle": name},
            "mountOptions": storage_class.get("mountOptions"),
            "nodeAffinity": {"required": {"nodeSelectorTerms": topology}} if topology else None,
            "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
            "storageClassName": storage_class["metadata"]["name"],
            "volumeMode": claim["spec"]["volumeMode"],
        },
    }
