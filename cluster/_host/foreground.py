"""Running a command as a shell runs a foreground job: in a process group of its own, which gets the terminal."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._host.process import Guard

_ENDING = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_FORWARDED = (*_ENDING, signal.SIGUSR1, signal.SIGUSR2)


class Exit(NamedTuple):
    status: int
    """As a shell gives it: 128 and the number, if a signal ended the command."""
    was_interrupted: bool
    """Whether this process was told to end, and passed that on."""


def run_in_foreground(command: Sequence[str], env: Mapping[str, str]) -> Exit:
    """Signals to this process go to the whole group, once. What is left of the group afterwards is killed."""
    guard, received = Guard(["kill", "-KILL", "0"]), list[int]()
    child: subprocess.Popen[bytes] | None = None

    def send(number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(guard.group, number)

    def forward(number: int, _: object) -> None:
        received.append(number)
        if child:
            send(number)

    with ExitStack() as stack:
        stack.callback(guard.dismiss)
        stack.callback(send, signal.SIGKILL)
        terminal = _Terminal()
        stack.callback(terminal.close)
        stack.callback(terminal.hand_over, guard.group, os.getpgrp())
        terminal.hand_over(os.getpgrp(), guard.group)
        for number in _FORWARDED:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, forward))
        try:
            started = subprocess.Popen(command, env=env, process_group=guard.group)
        except OSError as error:
            raise ClusterError(f"cannot run {command[0]}: {error.strerror}") from None
        child, early = started, received[:]
        for each in early:
            send(each)
        while os.WIFSTOPPED(state := os.waitpid(child.pid, os.WUNTRACED)[1]):
            if terminal.exists:  # Ctrl-Z: the shell must see this process stop too
                terminal.hand_over(guard.group, os.getpgrp())
                os.killpg(os.getpgrp(), signal.SIGTSTP)
                terminal.hand_over(os.getpgrp(), guard.group)
                send(signal.SIGCONT)
        code = child.returncode = os.waitstatus_to_exitcode(state)
    return Exit(code if code >= 0 else 128 - code, any(number in _ENDING for number in received))


class _Terminal:
    """The controlling terminal, if this process has one."""

    def __init__(self) -> None:
        self._file: int | None = None
        with suppress(OSError):
            self._file = os.open("/dev/tty", os.O_RDWR)
        self.exists = self._file is not None

    def hand_over(self, holder: int, successor: int) -> None:
        """If one process group is in the foreground, put another there."""
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
        with suppress(OSError):  # it has hung up
            if self._file is not None and os.tcgetpgrp(self._file) == holder:
                os.tcsetpgrp(self._file, successor)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
