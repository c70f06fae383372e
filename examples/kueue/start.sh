#!/bin/sh
# Start the Kueue binary $1 on the ports and with the certificate that kubeproof gives it.
set -eu

configuration="
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
health: {healthProbeBindAddress: '127.0.0.1:$KUBEPROOF_HEALTH_PORT'}
metrics: {bindAddress: '127.0.0.1:$KUBEPROOF_METRICS_PORT'}
webhook: {host: '$KUBEPROOF_WEBHOOK_HOST', port: $KUBEPROOF_WEBHOOK_PORT, certDir: /etc/kueue/metrics/certs}
internalCertManagement: {enable: false}
leaderElection: {leaderElect: false}
integrations: {frameworks: [batch/job, jobset.x-k8s.io/jobset]}
# The visibility server would listen on every interface.
featureGates: {MultiKueue: false, VisibilityOnDemand: false}
"

# Kueue reads a certificate from a fixed path under /etc, so it gets an /etc that only it can see.
exec unshare --map-root-user --mount sh -euc '
    mount -t tmpfs tmpfs /etc
    mkdir -p /etc/kueue/metrics
    ln -s "$KUBEPROOF_CERT_DIR" /etc/kueue/metrics/certs
    printf %s "$2" > /etc/kueue/configuration.yaml
    exec "$1" --config /etc/kueue/configuration.yaml
' start "$1" "$configuration"
