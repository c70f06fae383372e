"""How the time until Pods with volumes are Ready grows with their number. Each figure is from a new cluster."""

import sys
from functools import partial

from benchmarks.measuring import compare, interleaved, timed
from kubeproof._formats.objects import Obj
from kubeproof.cluster import start_cluster
from kubeproof.matchers import and_, eventually, have_each, have_field, have_len

PODS, REPLICAS, ROUNDS = 1000, 5, 3
_DEADLINE = 1200


def stateful_set(name: str) -> Obj:
    labels = {"app": name}
    container = {"name": "db", "image": "never-pulled", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec = {
        "replicas": REPLICAS,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
    }
    return {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name}, "spec": spec}


def time_until_ready(pods: int) -> float:
    count = pods // REPLICAS
    with start_cluster(simulate="all") as kube:

        def create_and_wait() -> None:
            for number in range(count):
                kube.create(stateful_set(f"db-{number}"))
            all_ready = and_(have_len(count), have_each(have_field("status.readyReplicas", REPLICAS)))
            eventually(kube.all("StatefulSet"), timeout=_DEADLINE).should(all_ready)

        seconds = timed(create_and_wait)
        addresses = {pod["status"]["podIP"] for pod in kube.all("Pod").get()}
        volumes = {claim["spec"]["volumeName"] for claim in kube.all("PersistentVolumeClaim").get()}
        if not len(addresses) == len(volumes) == pods:
            raise SystemExit(f"{pods} Pods have {len(addresses)} addresses and {len(volumes)} volumes.")
        return seconds


def main(pods: int = PODS, rounds: int = ROUNDS) -> None:
    many, few = interleaved(rounds, partial(time_until_ready, pods), partial(time_until_ready, pods // 10))
    compare(f"{pods:,} Pods with volumes Ready, against {pods // 10}", many, few, unit="s", at_most=12)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
