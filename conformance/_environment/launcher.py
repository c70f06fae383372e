"""What the two ways to run a controller share: a top-level `command`, and `[deployments]`."""

import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from kubeproof._formats.objects import Obj, title_of
from kubeproof.cluster import ApiError, ClusterError
from kubeproof.cluster._internal import RUN_LABEL, Cluster, Scope, is_crd, is_local, reserved_port
from kubeproof.conformance._environment import webhooks
from kubeproof.conformance._environment.installation import install, read_installation
from kubeproof.conformance._environment.leader_election import KnownLeases
from kubeproof.conformance._environment.upgrade import remove_replaced, update_crds
from kubeproof.conformance._environment.variables import inherited_variables
from kubeproof.conformance._implementation import Implementation

READY_DEADLINE = 120.0


@dataclass(frozen=True)
class StandbyProcess:
    """A second replica of the controller."""

    hostname: str
    # Whether it has the first one's ports, and perhaps its host name and files, as two Pods would not.
    shares_machine: bool


class Launcher(ABC):
    """Installs one implementation on a cluster, and starts and stops its controller."""

    def __init__(self, cluster: Cluster, implementation: Implementation, stack: ExitStack) -> None:
        self._access, self._admin, self._implementation = cluster.access, cluster.admin, implementation
        self.scope = Scope(cluster.access, cluster.admin, implementation.name)
        self.installed: list[Obj] = []
        self.log = cluster.access.folder / "controller.log"
        self.log.touch()
        self.kubeconfig = cluster.access.kubeconfig
        self.service_account = implementation.service_account
        self.known_leases: KnownLeases = {}
        # What to tell the user once, at the end of the run.
        self.notices: list[str] = []
        host = cluster.access.host_address
        self._variables = {
            "KUBEPROOF_PYTHON": sys.executable,
            "KUBEPROOF_CERT_DIR": str(cluster.access.folder / "webhook"),
            "KUBEPROOF_WEBHOOK_HOST": host if host and is_local(host) else "127.0.0.1",
            "KUBEPROOF_NAMESPACE_SELECTOR": "" if cluster.access.is_ours else f"{RUN_LABEL}={cluster.access.run_id}",
        } | self._reserve_ports(stack)
        self._older_crds: set[str] = set()

    def install(self) -> None:
        objects = read_installation(self.scope, self._implementation, self._base_variables())
        try:
            self._install(objects)
        except ApiError as error:
            raise ClusterError(f"What {self._implementation.source} names could not be installed: {error}") from None

    def install_over(self, older: "Launcher") -> None:
        """Install as an upgrade of what `older` has installed. It must have been shut down."""
        self._variables = older._variables  # webhooks that the controller registered itself have its port
        self._older_crds = {obj["metadata"]["name"] for obj in older.installed if is_crd(obj)}
        remove_replaced(self._admin, older.scope.entries)
        self.install()

    @property
    @abstractmethod
    def is_running(self) -> bool: ...

    @property
    @abstractmethod
    def is_as_installed(self) -> bool:
        """Whether it was last started as its file says, and has been answering since."""

    @abstractmethod
    def start(self, kubeconfig: Path | None, env: Mapping[str, str]) -> None:
        """Return when it is ready. `kubeconfig` replaces its own, and `env` adds to its environment."""

    @abstractmethod
    def stop(self, *, gracefully: bool = True) -> None: ...

    @abstractmethod
    def start_standby(self, kubeconfig: Path) -> StandbyProcess:
        """Start a second replica beside the running one. It gets the webhooks' calls once the first is stopped.

        This does not wait, since a replica may rightly be unready until it leads. Raises ClusterError if there can be
        no second replica here.
        """

    @abstractmethod
    def stop_standby(self) -> None:
        """Kill the second replica, if there is one."""

    @abstractmethod
    def standby_exit_report(self) -> str | None: ...

    def shut_down(self, *, gracefully: bool) -> None:
        """Stop all processes for good, and leave no leader Lease held."""
        self.stop(gracefully=gracefully)
        self.release_leader_lease()

    @abstractmethod
    def release_leader_lease(self) -> Obj | None:
        """Call this only while the controller is stopped. Returns the Lease that it had left held."""

    @abstractmethod
    def unresponsive_report(self, timeout: float) -> str | None:
        """A description if the controller runs but does not answer its probe. Any HTTP status is an answer."""

    @abstractmethod
    def exit_report(self) -> str | None:
        """A description if a process has ended by itself."""

    @abstractmethod
    def log_end(self) -> str:
        """The last lines that the latest process printed, masked."""

    @abstractmethod
    def _install(self, objects: list[Obj]) -> None: ...

    def _apply(self, objects: list[Obj]) -> None:
        if not self._access.is_ours:
            objects = [webhooks.confined(obj, self._access.run_id) for obj in objects]
        updated = [obj for obj in objects if is_crd(obj) and obj["metadata"].get("name") in self._older_crds]
        self.installed += update_crds(self._admin, updated)
        self.installed += install(self.scope, [obj for obj in objects if obj not in updated])

    def _base_variables(self) -> dict[str, str]:
        return {**inherited_variables(), **self._variables, "KUBECONFIG": str(self.kubeconfig)}

    @staticmethod
    def _reserve_ports(stack: ExitStack) -> dict[str, str]:
        uses = ("WEBHOOK", "HEALTH", "METRICS")
        return {f"KUBEPROOF_{use}_PORT": str(stack.enter_context(reserved_port())) for use in uses}

    @staticmethod
    def _without_callers(objects: list[Obj], callers: list[Obj]) -> list[Obj]:
        """For a cluster that cannot reach this machine, and so none of the controller's webhooks."""
        for obj in callers:
            problem = f"{title_of(obj)} calls a webhook, but the cluster cannot reach this machine"
            if is_crd(obj):
                raise ClusterError(f"{problem}. Give its address in --kube-webhook-host.")
            warnings.warn(f"{problem}, so it is left out. See --kube-webhook-host.", stacklevel=1)
        return [obj for obj in objects if obj not in callers]
