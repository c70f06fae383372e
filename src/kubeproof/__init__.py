"""A pytest framework that proves a Kubernetes controller behaves."""

__version__ = "0.2.0"
