"""Reach a cluster."""
