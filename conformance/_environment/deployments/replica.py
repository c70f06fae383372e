"""One Pod of a workload, and the local process that stands in for its container."""

import re
import shutil
import socket
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import Api, ignoring
from kubeproof.conformance._environment.deployments.container_env import container_env, expand_references
from kubeproof.conformance._environment.deployments.credentials import Credentials
from kubeproof.conformance._environment.deployments.pod_data import MissingData, PodData
from kubeproof.conformance._environment.deployments.probes import PROBE_ERRORS, find_probe
from kubeproof.conformance._environment.deployments.volumes import Volumes
from kubeproof.conformance._environment.deployments.workload import Workload
from kubeproof.conformance._environment.sandbox import Container, ContainerSpec, Mount, Runtime
from kubeproof.conformance._implementation import Implementation, UnreadableCommand, container_arguments

_LOOPBACK = "127.0.0.1"
_LEADER_ELECTION_FLAG = re.compile(r"(--?(?:enable-)?leader-elect(?:ion)?)(?:=true)?")
# controller-runtime's words when the namespace file of a Pod is missing.
_NO_LEADER_ELECTION_NAMESPACE = "unable to find leader election namespace"


@dataclass(frozen=True)
class ReplicaContext:
    """What all the replicas of one workload have in common."""

    api: Api
    runtime: Runtime
    implementation: Implementation
    workload: Workload
    # Those that Services lead to.
    target_ports: frozenset[int]
    extra_mounts: Sequence[Mount]
    folder: Path
    log: Path


class Replica:
    def __init__(self, context: ReplicaContext) -> None:
        self._context, self.workload, self._settings = context, context.workload, context.workload.settings
        self._uses_host_network = self._settings.host_network or not context.runtime.has_namespaces
        self._has_leader_election = True
        self._pod: Obj = {}
        self._volumes: Volumes | None = None
        self._credentials: Credentials | None = None
        self._updating = threading.Lock()
        self.name = f"The {self.workload.manifest['kind']} {self._settings.name}"
        self.probe = find_probe(self.workload)
        self.container: Container | None = None
        self.started: datetime | None = None
        self.has_lost_pod = False

    @property
    def is_running(self) -> bool:
        return self.container is not None and self.container.process.is_running

    @property
    def hostname(self) -> str:
        return str(dig(self._pod, "spec", "hostname") or self._pod["metadata"]["name"][:63].rstrip("-."))

    @property
    def volumes_revision(self) -> int:
        return self._volumes.revision if self._volumes else 0

    @property
    def shares_machine(self) -> bool:
        return self._uses_host_network

    def sibling(self) -> "Replica":
        """Another replica of the same workload, with a log of its own."""
        other = Replica(replace(self._context, log=self._context.folder / "standby.log"))
        other.name = f"The second replica of {self._settings.name}"
        return other

    def prepare(self, pod: Obj, credentials: Credentials) -> None:
        """As in Kubernetes, the volumes last as long as the Pod does."""
        with self._updating:
            if pod["metadata"]["uid"] != dig(self._pod, "metadata", "uid"):
                self._volumes = Volumes(pod, self.workload.container_in(pod), self._folder_of(pod) / "volumes")
            self._pod, self._credentials = self._as_seen_by_container(pod), credentials
            self.has_lost_pod = False

    def start(self, inherited: Mapping[str, str], overrides: Mapping[str, str]) -> None:
        """Raises MissingData while a ConfigMap or Secret that the container needs does not exist."""
        assert self._volumes is not None
        assert self._credentials is not None
        with self._updating:
            self._volumes.update(self._data(), self._credentials)
            spec = self._container_spec(self._volumes, self._credentials, inherited, overrides)
        self.started = self.started or datetime.now(UTC)
        self.container = self._context.runtime.start(spec)

    def stop(self, *, gracefully: bool) -> None:
        if self.container:
            self.container.stop(grace=self._pod["spec"]["terminationGracePeriodSeconds"] if gracefully else 0)

    def connect(self, port: int) -> socket.socket:
        if not (self.container and self.is_running):
            raise ConnectionRefusedError(f"{self.name} is not running")
        return self.container.network.connect(port)

    def projects(self, kind: str, name: str) -> bool:
        """Whether a change to this object in the Pod's namespace could change a volume."""
        if kind == "Pod":
            return bool(name == dig(self._pod, "metadata", "name"))
        return self._volumes is not None and (kind, name) in self._volumes.sources

    def update_volumes(self) -> None:
        with self._updating, suppress(MissingData):  # the start reports that
            if self._volumes and self._credentials:
                self._read_pod_again()
                self._volumes.update(self._data(), self._credentials)

    def probe_problem(self) -> str | None:
        if self.probe is None:
            return None
        try:
            status = self.probe.status(self.connect)
        except PROBE_ERRORS as error:
            return f"its probe, {self.probe}, gets no answer ({error})"
        return None if 200 <= status < 400 else f"its probe, {self.probe}, gets the status {status}"

    def give_up_leader_election(self) -> bool:
        """After an exit: whether the lack of a sandbox made leader election fail. If so, it is off from now on."""
        assert self.container is not None
        if self._context.runtime.has_namespaces or not self._has_leader_election:
            return False
        self._has_leader_election = _NO_LEADER_ELECTION_NAMESPACE not in self.container.process.log_end()
        return not self._has_leader_election

    def _read_pod_again(self) -> None:
        api, metadata = self._context.api, self._pod["metadata"]
        with ignoring("NotFound"):
            live = api.get(api.resource_of(self._pod), metadata["namespace"], metadata["name"])
            if live["metadata"]["uid"] == metadata["uid"] and "deletionTimestamp" not in live["metadata"]:
                self._pod = self._pod | {"metadata": live["metadata"]}
                return
        self.has_lost_pod = True

    def _container_spec(
        self, volumes: Volumes, credentials: Credentials, inherited: Mapping[str, str], overrides: Mapping[str, str]
    ) -> ContainerSpec:
        context, settings, folder = self._context, self._settings, self._folder_of(self._pod)
        container = self.workload.container_in(self._pod)
        address = context.runtime.api_address(credentials.api_server, host_network=self._uses_host_network)
        folder.mkdir(parents=True, exist_ok=True)
        kubeconfig = credentials.write_kubeconfig(folder / "kubeconfig", address, self.workload.namespace)
        variables = {**inherited, "KUBECONFIG": str(kubeconfig), **overrides}
        own_env = {**context.implementation.env, **settings.env}
        own_env = {name: context.implementation.expand(value, variables) for name, value in own_env.items()}
        own_env |= overrides

        def expanded(words: Sequence[str]) -> list[str]:
            return [context.implementation.expand(word, variables | own_env) for word in words]

        defaults = {"HOSTNAME": self.hostname}
        if context.runtime.has_namespaces and credentials.fits_in_cluster_config:
            defaults |= _service_variables(*address)
        else:
            own_env.setdefault("KUBECONFIG", str(kubeconfig))
        env = container_env(container, self._data(), defaults=defaults, overrides=own_env)
        command = self._located(expanded(settings.command))
        args = self._own_arguments(container, command) if settings.args is None else expanded(settings.args)
        declared = {port["containerPort"] for port in container.get("ports", []) if port["protocol"] == "TCP"}
        return ContainerSpec(
            name=self.name,
            command=command,
            inherited_env={name: value for name, value in inherited.items() if name != "KUBECONFIG"} | own_env,
            args=self._final_arguments([*args, *expanded(settings.extra_args)], env),
            env=env,
            mounts=[*volumes.mounts(env), *context.extra_mounts],
            hostname=self.hostname,
            pod_ip=self._pod["status"]["podIP"],
            ports=context.target_ports | declared | ({self.probe.port} if self.probe else set()),
            host_network=self._uses_host_network,
            api_server=credentials.api_server,
            cwd=context.implementation.folder,
            log=context.log,
            scratch=folder / "root",
        )

    def _own_arguments(self, container: Obj, command: list[str]) -> list[str]:
        try:
            return container_arguments(container, command)
        except UnreadableCommand as error:
            raise ClusterError(f"{self._where}, give the key args: {error}.") from None

    def _final_arguments(self, arguments: list[str], env: Mapping[str, str]) -> list[str]:
        arguments = [expand_references(argument, env) for argument in arguments]
        if self._has_leader_election:
            return arguments
        return [f"{flag[1]}=false" if (flag := _LEADER_ELECTION_FLAG.fullmatch(word)) else word for word in arguments]

    def _located(self, command: list[str]) -> list[str]:
        """The program is looked up here, as the container may set a PATH that is meant for its image."""
        program, folder = command[0], self._context.implementation.folder
        if not (found := shutil.which(folder / program if "/" in program else program)):
            raise ClusterError(
                f"{self._where}, the command cannot be run: {program} does not exist, or is not executable. "
                "Correct the command, or have the key build make it."
            )
        return [str(Path(found).absolute()), *command[1:]]

    def _as_seen_by_container(self, pod: Obj) -> Obj:
        """On this machine's network, a server cannot listen on the simulated Pod's address."""
        loopback = {"podIP": _LOOPBACK, "podIPs": [{"ip": _LOOPBACK}]}
        return pod | {"status": pod["status"] | loopback} if self._uses_host_network else pod

    def _data(self) -> PodData:
        return PodData(self._context.api, self._pod, self.workload.container_in(self._pod))

    def _folder_of(self, pod: Obj) -> Path:
        return self._context.folder / str(pod["metadata"]["uid"])

    @property
    def _where(self) -> str:
        return f"{self._context.implementation.source}: in [deployments.{self._settings.name}]"


def _service_variables(host: str, port: int) -> dict[str, str]:
    ports = dict.fromkeys(("KUBERNETES_SERVICE_PORT", "KUBERNETES_SERVICE_PORT_HTTPS"), str(port))
    return {"KUBERNETES_SERVICE_HOST": host, **ports}
