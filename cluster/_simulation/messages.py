"""Messages to the process that simulates the embedded cluster, which for a kept cluster is not the test's own.

A message is a ConfigMap in kube-system. The receiver deletes it once it has acted on it.
"""

import json
from collections.abc import Callable, Mapping

from kubeproof._formats.objects import Obj
from kubeproof.cluster._client import Api, Query, ignoring
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._polling import holds_within
from kubeproof.cluster._simulation.reconciler import Reconciler

_NAMESPACE = "kube-system"
_TOPIC_LABEL = "kubeproof.test/simulation"
_DEADLINE = 30.0


def send(api: Api, topic: str, body: Obj) -> None:
    """Returns once the receiver has acted."""
    metadata = {"generateName": "kubeproof-", "namespace": _NAMESPACE, "labels": {_TOPIC_LABEL: topic}}
    sent = api.create(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"body": json.dumps(body)}}
    )

    def is_received() -> bool:
        with ignoring("NotFound"):
            return (
                "deletionTimestamp" in api.get(api.resource_of(sent), _NAMESPACE, sent["metadata"]["name"])["metadata"]
            )
        return True

    if not holds_within(_DEADLINE, is_received):
        raise ClusterError(
            f"The simulation did not take up its new {topic} within {_DEADLINE:g}s. "
            "If the cluster is a kept one, end it with `kubeproof down` and try again."
        )


def receiver(api: Api, handlers: Mapping[str, Callable[[Obj], None]]) -> Reconciler:
    """Passes the body of each message to the handler of its topic."""
    config_maps = api.resource("ConfigMap", "v1")

    def receive(message: Obj) -> None:
        metadata = message["metadata"]
        if "deletionTimestamp" not in metadata:
            handlers[metadata["labels"][_TOPIC_LABEL]](json.loads(message["data"]["body"]))
            api.delete(config_maps, _NAMESPACE, metadata["name"])

    return Reconciler(api, Query(config_maps, _NAMESPACE, labels=_TOPIC_LABEL), receive)
