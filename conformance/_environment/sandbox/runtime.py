"""Choosing between namespaces and plain processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import find_bubblewrap, is_listening
from kubeproof.conformance._environment.sandbox.container import LOOPBACK, Container, ContainerSpec
from kubeproof.conformance._environment.sandbox.namespaces import (
    NAMESPACES,
    PRIVATE_NETWORK,
    api_address_in_sandbox,
    start_in_namespaces,
)
from kubeproof.conformance._environment.sandbox.plain import start_plainly

_SETTING = "KUBEPROOF_SANDBOX"
_DIFFERENCES = (
    "They use this machine's network and ports, and find the cluster through KUBECONFIG. Their volumes are in a "
    "private folder, to which paths in their arguments and environment are redirected. Leader election is switched "
    "off if it cannot start outside a Pod."
)


class Runtime:
    def __init__(self) -> None:
        self._bubblewrap: Path | None = None
        # What to tell the user once, if there is no sandbox.
        self.notice: str | None = None
        setting = os.environ.get(_SETTING) or "auto"
        if setting not in ("auto", "on", "off"):
            raise ClusterError(f"{_SETTING} must be auto, on or off, not {setting!r}.")
        try:
            if setting == "off":
                raise ClusterError(f"{_SETTING} is off. Unset it to get a sandbox.")
            self._bubblewrap = _working_bubblewrap()
        except ClusterError as reason:
            if setting == "on":
                raise ClusterError(f"{_SETTING} is on, but there can be no sandbox: {reason}") from None
            self.notice = f"the Deployments run as plain processes. {_DIFFERENCES} The reason: {reason}"

    @property
    def has_namespaces(self) -> bool:
        return self._bubblewrap is not None

    def api_address(self, api_server: tuple[str, int], *, host_network: bool) -> tuple[str, int]:
        """Where a container finds the API server."""
        return api_address_in_sandbox(api_server, host_network=host_network) if self._bubblewrap else api_server

    def start(self, spec: ContainerSpec) -> Container:
        if spec.host_network:
            _require_free_ports(spec)
        shutil.rmtree(spec.scratch, ignore_errors=True)
        spec.scratch.mkdir(parents=True, exist_ok=True)
        return start_in_namespaces(self._bubblewrap, spec) if self._bubblewrap else start_plainly(spec)


def _working_bubblewrap() -> Path:
    if sys.platform != "linux":
        raise ClusterError("only Linux has namespaces. Run the tests in a Linux virtual machine to get a sandbox.")
    program = find_bubblewrap()
    trial = [
        str(program),
        *NAMESPACES,
        *PRIVATE_NETWORK,
        "--dev-bind",
        "/",
        "/",
        "--proc",
        "/proc",
        "/bin/sh",
        "-c",
        ":",
    ]
    result = subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        raise ClusterError(
            f"this machine refuses namespaces ({result.stderr.strip()}). On Ubuntu, allow them with "
            "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; in Docker, run with --privileged."
        )
    return program


def _require_free_ports(spec: ContainerSpec) -> None:
    """Otherwise another program would answer the controller's probe and its webhooks."""
    for port in sorted(spec.ports):
        if is_listening(LOOPBACK, port):
            raise ClusterError(
                f"{spec.name} uses this machine's network, where its port {port} is taken. "
                "Stop the program that listens there, which may be another test run or another Deployment."
            )
