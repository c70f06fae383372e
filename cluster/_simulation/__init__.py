"""Simulated Nodes, Pods, volumes and load balancers."""
