#!/bin/sh
# A Toy becomes Ready, with one ConfigMap.
set -e
trap 'kubectl delete toy top --wait=false' EXIT
uid=$(echo '{"apiVersion": "zoo.kubeproof.test/v1", "kind": "Toy", "metadata": {"name": "top"}}' |
    kubectl create -f - -o jsonpath='{.metadata.uid}')
kubectl wait toy/top --for=jsonpath='{.status.phase}'=Ready --timeout="${TOY_TIMEOUT:-3s}"
test "$(kubectl get configmaps -l "of=$uid" -o name | wc -l)" -eq 1
