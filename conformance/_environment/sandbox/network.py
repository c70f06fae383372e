"""A sandbox's network namespace, operated from outside through sockets that were made inside."""

import fcntl
import socket
import struct
import threading

from kubeproof.conformance._environment.sandbox.entrypoint import NEW_SOCKET, RUN_COMMAND

# From linux/sockios.h.
_SIOCSIFADDR, _SIOCSIFNETMASK = 0x8916, 0x891C
_REPLY_TIMEOUT = 60.0


class PrivateNetwork:
    """Whoever made a user namespace has every capability in it, so none of this needs root."""

    def __init__(self, channel: socket.socket, pod_ip: str) -> None:
        self._channel, self._pod_ip = channel, pod_ip
        self._channel.settimeout(_REPLY_TIMEOUT)
        self._asking = threading.Lock()
        self._aliases = 0

    def add_address(self, address: str) -> None:
        """Give the loopback interface one more IPv4 address."""
        self._aliases += 1
        with self._new_socket() as control:
            for request, value in ((_SIOCSIFADDR, address), (_SIOCSIFNETMASK, "255.255.255.255")):
                alias = f"lo:{self._aliases}".encode()
                fcntl.ioctl(
                    control, request, struct.pack("16sH2x4s16x", alias, socket.AF_INET, socket.inet_aton(value))
                )

    def listen(self, address: str, port: int) -> socket.socket:
        listener = self._new_socket()
        listener.bind((address, port))
        listener.listen(socket.SOMAXCONN)
        return listener

    def run_command(self) -> None:
        self._channel.sendall(RUN_COMMAND)

    def connect(self, port: int) -> socket.socket:
        """Dials the Pod's address, as a kubelet or a Service does, and so misses a server on loopback alone."""
        connection = self._new_socket()
        try:
            connection.connect((self._pod_ip, port))
        except OSError:
            connection.close()
            raise
        return connection

    def _new_socket(self) -> socket.socket:
        with self._asking:
            self._channel.sendall(NEW_SOCKET)
            _, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if not descriptors:
            raise ConnectionRefusedError("the sandbox has ended")
        return socket.socket(fileno=descriptors[0])
