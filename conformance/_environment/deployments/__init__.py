"""Running local commands as their Deployments describe them."""

from kubeproof.conformance._environment.deployments.launcher import DeploymentLauncher

__all__ = ["DeploymentLauncher"]
