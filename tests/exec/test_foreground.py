"""The command gets the terminal and the signals, as it would from a shell."""

import os
import pty
import select
import signal
import subprocess
import sys
import time

import psutil
import pytest

from kubeproof.cluster._polling import holds_within

PARENT = """
import os, sys
from kubeproof.cluster._host.foreground import run_in_foreground
print("ended:", *run_in_foreground(["sh", "-c", sys.argv[1]], os.environ))
"""
TAKING_THE_TERMINAL = (
    "import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY); os.execv(sys.argv[1], sys.argv[1:])"
)


def start(script):
    command = [sys.executable, "-c", PARENT, script]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("script", "end"), [("exit 7", "7 False"), ("kill -SEGV $$", "139 False")])
def test_the_status_is_as_a_shell_gives_it(script, end):
    assert start(script).communicate()[0] == f"ended: {end}\n"


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_a_signal_to_the_whole_group_reaches_the_command_once(name):
    with start(f"trap 'echo got it' {name}; echo ready; sleep 30 & wait; sleep 0.3; exit 5") as parent:
        assert parent.stdout.readline() == "ready\n"
        os.killpg(parent.pid, signal.Signals[f"SIG{name}"])
        assert parent.stdout.read() == "got it\nended: 5 True\n"


@pytest.mark.parametrize("kill", [False, True], ids=["at its end", "if kubeproof is killed"])
def test_what_the_command_started_is_ended(kill):
    with start("sleep 60 >/dev/null & echo $!" + "; wait" * kill) as parent:
        left = int(parent.stdout.readline())
        if kill:
            parent.kill()
    assert holds_within(10, lambda: has_ended(left))


def test_the_command_reads_the_terminal_and_obeys_ctrl_z_and_ctrl_c(tmp_path):
    (tmp_path / "parent.py").write_text(PARENT)
    script = 'echo "re""ady"; read a; echo "[$a]"; read b; echo "[$b]"; read c'
    ours, theirs = pty.openpty()
    seen = b""

    def type_and_await(keys, answer):
        nonlocal seen
        os.write(ours, keys.encode())
        deadline = time.monotonic() + 30
        while answer.encode() not in seen:
            assert select.select([ours], [], [], max(0, deadline - time.monotonic()))[0], seen
            seen += os.read(ours, 4096)

    shell = [sys.executable, "-c", TAKING_THE_TERMINAL, "/bin/sh", "-i"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(shell, cwd=tmp_path, start_new_session=True, **streams) as process:
        try:
            type_and_await(f"{sys.executable} parent.py '{script}'\n", "ready")
            type_and_await("one\n", "[one]")
            type_and_await("\x1a", "Stopped")
            type_and_await("fg\ntwo\n", "[two]")
            type_and_await("\x03", "ended: 130 False")
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
