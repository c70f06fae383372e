"""A container made of Linux namespaces, by bubblewrap. It is a convenience, and no security boundary."""

import ipaddress
import os
import re
import socket
import sys
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import IN_CLUSTER_NAMES, Process
from kubeproof.conformance._environment.sandbox import entrypoint
from kubeproof.conformance._environment.sandbox.container import LOOPBACK, Container, ContainerSpec, HostNetwork, Mount
from kubeproof.conformance._environment.sandbox.filesystem import mount_arguments
from kubeproof.conformance._environment.sandbox.network import PrivateNetwork
from kubeproof.conformance._environment.sandbox.relay import Relay

NAMESPACES = ("--unshare-user", "--unshare-pid", "--unshare-uts")
PRIVATE_NETWORK = ("--unshare-net", "--cap-add", "CAP_NET_BIND_SERVICE")

# The API server's port inside the sandbox. Its real one, such as 8443, may be one that the controller listens on.
_API_PORT = 16443
_HTTPS_PORT = 443
_HOSTS = Path("/etc/hosts")
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_ABSOLUTE_PATH = re.compile(r"(?:^|(?<=[=:,]))/[^:,]*")


def api_address_in_sandbox(api_server: tuple[str, int], *, host_network: bool) -> tuple[str, int]:
    """The host stays the same, so that the server's certificate is valid for it."""
    return api_server if host_network else (api_server[0], _API_PORT)


def start_in_namespaces(bubblewrap: Path, spec: ContainerSpec) -> Container:
    mounts = mount_arguments([*_private_mounts(spec), *spec.mounts], keep_visible=_paths_in_use(spec))
    sandbox = [str(bubblewrap), *NAMESPACES, "--hostname", spec.hostname, *mounts, "--chdir", str(spec.cwd)]
    start = partial(Process, spec.name, log=spec.log, cwd=spec.cwd, env=_environment(spec))
    command = [*spec.command, *spec.args]
    if spec.host_network:
        return Container(start([*sandbox, "--", *command]), HostNetwork())

    with ExitStack() as resources, ExitStack() as on_failure:
        ours, theirs = socket.socketpair()
        network = PrivateNetwork(resources.enter_context(ours), spec.pod_ip)
        with theirs:
            first = [sys.executable, "-I", "-S", entrypoint.__file__, str(theirs.fileno())]
            process = start([*sandbox, *PRIVATE_NETWORK, "--", *first, *command], pass_fds=[theirs.fileno()])
        on_failure.enter_context(process)
        try:
            network.add_address(spec.pod_ip)
            _relay_api_server(network, spec, resources)
            network.run_command()
        except OSError as error:
            raise ClusterError(
                f"The sandbox of {spec.name} could not be set up ({error}). KUBEPROOF_SANDBOX=off runs it without "
                f"one. The end of its log:\n\n{process.log_end()}"
            ) from None
        on_failure.pop_all()
        return Container(process, network, resources.pop_all())


def _relay_api_server(network: PrivateNetwork, spec: ContainerSpec, resources: ExitStack) -> None:
    address = _api_server_ip(spec) or LOOPBACK
    if not ipaddress.ip_address(address).is_loopback:
        network.add_address(address)
    # Some clients dial kubernetes.default.svc, whatever their environment says.
    for port in {_API_PORT} | ({_HTTPS_PORT} - spec.ports):
        relay = Relay(network.listen(address, port), partial(socket.create_connection, spec.api_server))
        resources.enter_context(closing(relay))


def _api_server_ip(spec: ContainerSpec) -> str | None:
    with suppress(ValueError):
        return str(ipaddress.ip_address(spec.api_server[0]))
    return None


def _private_mounts(spec: ContainerSpec) -> list[Mount]:
    """What every container has of its own. ~/.kube is hidden because some clients prefer it to the Pod's account."""
    hosts = spec.scratch / "hosts"
    hosts.write_text(_hosts_file(spec))
    mounts = [Mount(hosts, _HOSTS)]
    for folder in filter(os.path.isdir, ("/tmp", "/dev/shm", str(Path.home() / ".kube"))):
        (empty := spec.scratch / Path(folder).name).mkdir()
        mounts.append(Mount(empty, Path(folder)))
    return mounts


def _hosts_file(spec: ContainerSpec) -> str:
    own = f"{spec.pod_ip} {spec.hostname}\n"
    if spec.host_network:
        return own + (_HOSTS.read_text() if _HOSTS.exists() else "")
    api_names = " ".join([*IN_CLUSTER_NAMES, *([] if _api_server_ip(spec) else spec.api_server[:1])])
    return f"{LOOPBACK} localhost\n{own}{_api_server_ip(spec) or LOOPBACK} {api_names}\n"


def _paths_in_use(spec: ContainerSpec) -> set[Path]:
    """The project, the interpreter, and whatever the command and its inherited variables name."""
    texts = [*spec.command, *spec.inherited_env.values()]
    named = [path for text in texts for path in _ABSOLUTE_PATH.findall(text)]
    own = [sys.executable, sys.base_prefix, *sys.path, entrypoint.__file__]
    return {spec.cwd, *(Path(os.path.normpath(Path(path).absolute())) for path in [*named, *own])}


def _environment(spec: ContainerSpec) -> dict[str, str]:
    unusable = {"tmpdir", *(() if spec.host_network else _PROXY_VARIABLES)}
    inherited = {name: value for name, value in spec.inherited_env.items() if name.lower() not in unusable}
    return inherited | dict(spec.env)
