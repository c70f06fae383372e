"""What to run in the place of a container, and the result of starting it."""

import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from kubeproof.cluster._internal import Process

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Mount:
    source: Path
    mount_path: Path
    read_only: bool = False


@dataclass(frozen=True)
class ContainerSpec:
    # For messages.
    name: str
    # The local command, and the variables that it inherits. Their paths are this machine's.
    command: Sequence[str]
    inherited_env: Mapping[str, str]
    # What the Pod's spec gives it. Their paths are the container's.
    args: Sequence[str]
    env: Mapping[str, str]
    mounts: Sequence[Mount]
    hostname: str
    pod_ip: str
    # The ports on which it is known to listen.
    ports: frozenset[int]
    host_network: bool
    api_server: tuple[str, int]
    cwd: Path
    log: Path
    # A folder that is emptied before each start.
    scratch: Path


class Network(Protocol):
    def connect(self, port: int) -> socket.socket:
        """Connect to a port of the container. Raises OSError if nothing listens there."""


class HostNetwork:
    def connect(self, port: int) -> socket.socket:
        return socket.create_connection((LOOPBACK, port))


@dataclass(frozen=True)
class Container:
    process: Process
    network: Network
    resources: ExitStack = field(default_factory=ExitStack)

    def stop(self, *, grace: float = 0) -> None:
        # A controller needs its network to shut down.
        with self.resources:
            self.process.stop(grace=grace)
