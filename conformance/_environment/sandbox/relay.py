"""Forwarding TCP connections. The relays are threads, so none can outlive this process."""

import select
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

_CHUNK_BYTES = 1 << 16


class Relay:
    """Joins each connection that `listener` accepts to a new one from `connect`. It owns the listener."""

    def __init__(self, listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
        self.port: int = listener.getsockname()[1]
        self._connect = connect
        # Closing a listener does not wake a thread that waits on it, on every system.
        self._stop_signal, stop_receiver = socket.socketpair()
        threading.Thread(target=self._accept, args=(listener, stop_receiver), name="relay", daemon=True).start()

    def close(self) -> None:
        """Accept no more connections. Those that are open end with either of their peers."""
        self._stop_signal.close()

    def _accept(self, listener: socket.socket, stop_receiver: socket.socket) -> None:
        poll = select.poll()
        poll.register(listener, select.POLLIN)
        poll.register(stop_receiver, select.POLLIN)
        with listener, stop_receiver:
            while stop_receiver.fileno() not in dict(poll.poll()):
                with suppress(OSError):
                    threading.Thread(target=self._serve, args=listener.accept()[:1], name="relay", daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError), self._connect() as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(target=_copy, args=(server, client), name="relay", daemon=True)
            replies.start()
            _copy(client, server)
            replies.join()


def _copy(source: socket.socket, destination: socket.socket) -> None:
    how = socket.SHUT_RDWR
    with suppress(OSError):
        while chunk := source.recv(_CHUNK_BYTES):
            destination.sendall(chunk)
        how = socket.SHUT_WR  # the other direction may still have data
    with suppress(OSError):
        destination.shutdown(how)
