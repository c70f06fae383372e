#!/bin/sh
# Installs the reference controller, with a new self-signed certificate for its webhooks. Run it again to renew that.
set -eu

context=${1:?usage: install.sh KUBECTL-CONTEXT}
here=$(dirname "$0")
host=controller.kubeproof-system.svc
certs=$(mktemp -d)
trap 'rm -rf "$certs"' EXIT

kube() { kubectl --context="$context" --namespace=kubeproof-system "$@"; }

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 \
    -subj "/CN=$host" -addext "subjectAltName=DNS:$host" -keyout "$certs/tls.key" -out "$certs/tls.crt"
bundle=$(openssl base64 -A -in "$certs/tls.crt")

# A CRD that is there already, such as the real Kueue's, is kept.
for crd in "$here"/../manifests/crds/*.yaml; do
    [ -n "$(kube get --ignore-not-found -o name -f "$crd")" ] || kube create -f "$crd"
done
kube apply -f "$here/../manifests/rbac.yaml"
kube create secret tls controller-tls --cert="$certs/tls.crt" --key="$certs/tls.key" --dry-run=client -o yaml |
    kube apply --server-side -f -
kube apply -f "$here/controller.yaml"
kube rollout restart deployment/controller # it reads the certificate once
sed "s|clientConfig:|&\\
      caBundle: $bundle|" "$here/../manifests/webhooks.yaml" | kube apply -f -
