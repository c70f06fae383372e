"""The Kubernetes releases that kubeproof runs."""

DEFAULT_VERSION = "1.34.3"
