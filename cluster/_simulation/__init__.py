"""Simulated Nodes, and the Pods on them."""
