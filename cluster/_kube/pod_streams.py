"""Reaching into real Pods. kubectl does it, as it speaks every streaming protocol that a server may offer."""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kubeproof._formats.objects import Obj, dig, title_of
from kubeproof.cluster._client import Api
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._host.process import Process
from kubeproof.cluster._polling import holds_within
from kubeproof.cluster._programs.find import find_kubectl

__tracebackhide__ = True

_FORWARD_DEADLINE = 30.0
_FORWARDING = re.compile(r"Forwarding from 127\.0\.0\.1:(\d+) ")


def run_in(
    api: Api, pod: Obj, command: Sequence[str], *, container: str | None, timeout: float
) -> subprocess.CompletedProcess[str]:
    if isinstance(command, str):
        raise TypeError('Give the command as a list, such as ["sh", "-c", "echo hello"].')
    options = [f"--container={container}"] if container else []
    arguments = [*_kubectl(api, pod, "exec"), "--quiet", *options, "--", *command]
    return subprocess.run(
        arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=timeout
    )


@contextmanager
def forwarded(api: Api, pod: Obj, port: int) -> Iterator[int]:
    command = [*_kubectl(api, pod, "port-forward"), "--address=127.0.0.1", f":{port:d}"]
    with tempfile.NamedTemporaryFile() as log, Process("kubectl port-forward", command, log=Path(log.name)) as process:
        holds_within(_FORWARD_DEADLINE, lambda: _FORWARDING.search(process.log_end()) or not process.is_running)
        if not (forwarding := _FORWARDING.search(process.log_end())):
            raise ClusterError(f"Port {port} of {title_of(pod)} could not be forwarded:\n{process.log_end()}")
        yield int(forwarding[1])


def _kubectl(api: Api, pod: Obj, verb: str) -> list[str]:
    if dig(pod, "status", "phase") != "Running":
        raise ClusterError(
            f'{title_of(pod)} is not running. Wait first: eventually(pod).should(have_condition("Ready")).'
        )
    metadata = pod["metadata"]
    return [
        str(find_kubectl()),
        f"--kubeconfig={api.transport.kubeconfig}",
        f"--namespace={metadata['namespace']}",
        verb,
        f"pod/{metadata['name']}",
    ]
