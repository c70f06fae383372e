"""Ports that stay ours between being chosen and being bound."""

import errno
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from kubeproof.cluster._errors import ClusterError

# Below the range from which systems number outgoing connections, and below that of NodePorts.
_PORTS = range(20000, 30000)
_TRIES = 200


@contextmanager
def reserved_port() -> Iterator[int]:
    """A free TCP port. The UDP port of that number is held as a token, which every other run respects."""
    for _ in range(_TRIES):
        port = secrets.choice(_PORTS)
        with socket.socket(type=socket.SOCK_DGRAM) as token:
            with socket.socket() as probe:
                is_free = _binds(token, port) and _binds(probe, port)
            if is_free:
                token.connect(("127.0.0.1", port))  # so that it accepts nothing from anyone else
                yield port
                return
    raise ClusterError(f"Found no free port between {_PORTS.start} and {_PORTS.stop} on 127.0.0.1.")


def is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True


def is_local(host: str) -> bool:
    """Whether a server on this machine can listen on that address."""
    try:
        with socket.socket() as probe:
            probe.bind((host, 0))
    except OSError:
        return False
    return True


def _binds(candidate: socket.socket, port: int) -> bool:
    try:
        candidate.bind(("127.0.0.1", port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True
