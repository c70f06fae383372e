"""Running a local command in the place of a container: in Linux namespaces, or else as a plain process."""

from kubeproof.conformance._environment.sandbox.container import Container, ContainerSpec, Mount
from kubeproof.conformance._environment.sandbox.relay import Relay
from kubeproof.conformance._environment.sandbox.runtime import Runtime

__all__ = ["Container", "ContainerSpec", "Mount", "Relay", "Runtime"]
