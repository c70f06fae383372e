"""Matchers for Kubernetes objects, API errors, metrics and recorded requests."""
