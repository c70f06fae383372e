"""Kubernetes' own notations, as pure functions."""
