"""The first program in a sandbox with a private network: `entrypoint.py CHANNEL COMMAND...`.

A socket stays in the network namespace in which it was made, whoever holds it. So this program makes sockets and
passes them over the Unix socket CHANNEL to kubeproof, which does all the listening, connecting and relaying.
It runs without site-packages, and may import the standard library alone.
"""

import os
import signal
import socket
import sys

NEW_SOCKET, RUN_COMMAND = b"s", b"r"


def _serve_sockets(channel: socket.socket) -> bytes:
    """Returns the first other request, which is empty if kubeproof has closed the channel."""
    while (request := channel.recv(1)) == NEW_SOCKET:
        with socket.socket() as new:
            socket.send_fds(channel, [NEW_SOCKET], [new.fileno()])
    return request


def _main(channel: socket.socket, command: list[str]) -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if _serve_sockets(channel) != RUN_COMMAND:
        return
    # Forking twice leaves the command without a child that it does not know of.
    if os.fork() == 0:
        if os.fork() == 0:
            _serve_sockets(channel)
        os._exit(0)
    os.wait()
    channel.close()
    try:
        os.execv(command[0], command)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}")


if __name__ == "__main__":
    _main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
