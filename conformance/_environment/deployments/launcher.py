"""Installing an implementation that has `[deployments]`, and running a process for each."""

import socket
import threading
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import (
    Cluster,
    ObjectRef,
    Query,
    account_kubeconfig,
    is_crd,
    is_proxy_token,
    read_current,
    token_acting_as,
)
from kubeproof.conformance._environment.deployments.certificates import Certificates
from kubeproof.conformance._environment.deployments.credentials import Credentials
from kubeproof.conformance._environment.deployments.installation import adapt_manifests, target_ports
from kubeproof.conformance._environment.deployments.own_pods import OwnPods
from kubeproof.conformance._environment.deployments.probes import PROBE_ERRORS
from kubeproof.conformance._environment.deployments.replica import Replica, ReplicaContext
from kubeproof.conformance._environment.deployments.router import Router
from kubeproof.conformance._environment.deployments.service_references import is_api_service, service_references
from kubeproof.conformance._environment.deployments.startup import Startup
from kubeproof.conformance._environment.deployments.watcher import Watcher
from kubeproof.conformance._environment.deployments.webhook_readiness import WebhookReadiness
from kubeproof.conformance._environment.deployments.workload import Workload, find_workloads, with_default_namespace
from kubeproof.conformance._environment.launcher import READY_DEADLINE, Launcher, StandbyProcess
from kubeproof.conformance._environment.leader_election import release_leader_lease
from kubeproof.conformance._environment.sandbox import Runtime
from kubeproof.conformance._environment.webhooks import confined, is_webhook_configuration
from kubeproof.conformance._implementation import Implementation

_TOKEN_SECONDS = 24 * 60 * 60


class DeploymentLauncher(Launcher):
    """The controller is every Deployment that is not supporting. `kubeconfig` is that of the first of them."""

    def __init__(self, cluster: Cluster, implementation: Implementation, stack: ExitStack) -> None:
        super().__init__(cluster, implementation, stack)
        self._stack = stack
        # The threads and relays, which must end before the cluster is cleaned.
        self._background = stack.enter_context(ExitStack())
        self._replicas: list[Replica] = []
        self._standbys: list[Replica] = []
        self._standby_resources = stack.enter_context(ExitStack())
        self._kubeconfigs: dict[Replica, Path] = {}
        # Those whose exit would be a crash. During its start a container may exit in order to be restarted.
        self._ready: set[Replica] = set()
        self._has_defaults = False
        self._tokens: dict[tuple[str, str], str] = {}
        self._requesting_token = threading.Lock()

    @property
    def is_running(self) -> bool:
        return bool(self._replicas) and all(replica.is_running for replica in self._under_test)

    @property
    def is_as_installed(self) -> bool:
        return self._has_defaults and all(map(self._is_healthy, self._replicas))

    def start(self, kubeconfig: Path | None, env: Mapping[str, str]) -> None:
        self.stop(gracefully=False)
        self._has_defaults = kubeconfig is None and not env
        starting = [replica for replica in self._replicas if not self._is_healthy(replica)]
        for replica in starting:
            self._stop(replica, gracefully=False)
            self._release_lease(replica)
            replica.prepare(self._own_pods.await_pod(replica.workload), self._credentials(replica, kubeconfig))

        def start(replica: Replica) -> None:
            self._release_lease(replica)
            replica.start(self._base_variables(), env if replica in self._under_test else {})

        try:
            Startup(starting, start=start, readiness_problem=self._readiness_problem).run(READY_DEADLINE)
        except BaseException:
            for replica in starting:
                self._stop(replica, gracefully=False)
            raise
        self._ready.update(starting)

    def stop(self, *, gracefully: bool = True) -> None:
        for replica in self._under_test:
            self._stop(replica, gracefully=gracefully)

    def start_standby(self, kubeconfig: Path) -> StandbyProcess:
        first, *others = self._under_test
        if others:
            raise ClusterError("Several Deployments are under test. Mark all but one as supporting.")
        standby = first.sibling()
        pod = self._standby_resources.enter_context(self._own_pods.second_pod(first.workload))
        standby.prepare(pod, self._credentials(first, kubeconfig))
        self._standby_resources.callback(standby.stop, gracefully=False)
        self._standbys = [standby]
        standby.start(self._base_variables(), {})
        return StandbyProcess(standby.hostname, standby.shares_machine)

    def stop_standby(self) -> None:
        self._standbys = []
        self._standby_resources.close()

    def standby_exit_report(self) -> str | None:
        return next((it.container.process.exit_report() for it in self._standbys if it.container), None)

    def shut_down(self, *, gracefully: bool) -> None:
        self.stop(gracefully=gracefully)
        for replica in self._replicas:
            self._stop(replica, gracefully=gracefully)
            self._release_lease(replica)
        self._background.close()

    def release_leader_lease(self) -> Obj | None:
        return next(filter(None, [self._release_lease(replica) for replica in self._under_test]), None)

    def unresponsive_report(self, timeout: float) -> str | None:
        for replica in self._replicas:
            if replica.probe and replica.container and replica.is_running and replica in self._ready:
                with suppress(*PROBE_ERRORS):
                    replica.probe.status(replica.connect, timeout)
                    continue
                self._ready.discard(replica)  # so that the next test gets a new process
                return (
                    f"{replica.name} did not answer its probe, {replica.probe}, within {timeout:g}s, so it may be "
                    f"unable to act. The end of its log:\n\n{replica.container.process.log_end()}"
                )
        return None

    def exit_report(self) -> str | None:
        processes = [each.container.process for each in self._replicas if each.container and each in self._ready]
        return next(filter(None, (process.exit_report() for process in processes)), None)

    def log_end(self) -> str:
        return "\n".join(it.container.process.log_end() for it in self._under_test if it.container)

    def _install(self, objects: list[Obj]) -> None:
        objects = with_default_namespace(objects, self._implementation)
        workloads = find_workloads(objects, self._implementation)
        self._runtime = Runtime()
        self.notices += filter(None, [self._runtime.notice])
        (folder := self._access.folder / "pods").mkdir(mode=0o700, exist_ok=True)
        certificates = Certificates(objects, workloads, folder)  # its server needs one, even if nothing will call it
        if self._access.host_address is None:
            objects = self._without_callers(objects, [obj for obj in objects if service_references(obj)])
        router = Router(self._admin, self._access, workloads, connect=self._connect, adopt=self._adopt)
        self._background.callback(router.close)
        self._webhooks = WebhookReadiness(self._admin, router, certificates.fallback_authority)
        self._own_pods = OwnPods(self._access, self._admin, self._stack)
        for workload in workloads:
            log = folder / f"{workload.settings.name}.log" if workload.settings.supporting else self.log
            ports, mounts = target_ports(workload, objects), certificates.default_mounts(workload)
            context = ReplicaContext(
                self._admin, self._runtime, self._implementation, workload, ports, mounts, folder, log
            )
            self._replicas.append(Replica(context))
            self._background.callback(self._replicas[-1].stop, gracefully=False)

        # A webhook for Pods would refuse the very Pod that is to serve it.
        adapted = adapt_manifests(objects, certificates, router)
        early = [obj for obj in adapted if not _needs_the_controller(obj)]
        self._apply([*early, *map(self._own_pods.manifest_for, workloads)])
        for replica in self._replicas:
            workload = replica.workload
            self._own_pods.await_pod(workload)
            account = workload.namespace, workload.service_account
            self._kubeconfigs[replica] = account_kubeconfig(self._access, self._admin, *account)
        self._apply(list(filter(_needs_the_controller, adapted)))
        main = self._under_test[0]
        self.kubeconfig = self._kubeconfigs[main]
        self.service_account = f"{main.workload.namespace}/{main.workload.service_account}"
        self._watch(router)

    def _watch(self, router: Router) -> None:
        router.watch(self._background.enter_context(closing(Watcher(self._admin, router.update))))
        volumes = self._background.enter_context(closing(Watcher(self._admin, self._update_volumes)))
        for namespace in {replica.workload.namespace for replica in self._replicas}:
            for kind in ("ConfigMap", "Secret", "Pod"):
                volumes.watch(Query(self._admin.resource(kind, "v1"), namespace), self._is_in_a_volume)

    def _is_in_a_volume(self, obj: Obj) -> bool:
        return any(replica.projects(obj["kind"], dig(obj, "metadata", "name")) for replica in self._with_standbys)

    def _update_volumes(self) -> None:
        for replica in self._with_standbys:
            replica.update_volumes()

    @property
    def _with_standbys(self) -> list[Replica]:
        return [*self._replicas, *self._standbys]

    @property
    def _under_test(self) -> list[Replica]:
        return [replica for replica in self._replicas if not replica.workload.settings.supporting]

    def _is_healthy(self, replica: Replica) -> bool:
        return replica.is_running and replica in self._ready and not replica.has_lost_pod

    def _adopt(self, caller: Obj) -> Obj:
        """Treat a webhook configuration or APIService that the controller made like one in its manifests."""
        if is_crd(caller):
            return caller
        if all(entry.uid != caller["metadata"]["uid"] for entry in self.scope.entries):
            self.scope.entries.append(ObjectRef.of(self._admin, caller))
        return caller if self._access.is_ours else self.scope.labelled(confined(caller, self._access.run_id))

    def _stop(self, replica: Replica, *, gracefully: bool) -> None:
        self._ready.discard(replica)
        replica.stop(gracefully=gracefully)

    def _readiness_problem(self, replica: Replica) -> str | None:
        return replica.probe_problem() or self._webhooks.problem(replica)

    def _connect(self, workload: Workload, port: int) -> socket.socket:
        replicas = [replica for replica in self._with_standbys if replica.workload is workload]
        return next((replica for replica in replicas if replica.is_running), replicas[0]).connect(port)

    def _credentials(self, replica: Replica, kubeconfig: Path | None) -> Credentials:
        """Another kubeconfig replaces the Pod's own. Behind the fault proxy, each Pod keeps its ServiceAccount."""
        cluster, user = read_current(self._kubeconfigs[replica])
        if kubeconfig and replica in self._under_test:
            own_token, (cluster, user) = user["token"], read_current(kubeconfig)
            if is_proxy_token(user.get("token", "")) and replica is not self._under_test[0]:
                user = {"token": token_acting_as(user["token"], own_token)}
        return Credentials(cluster, user, partial(self._token, replica.workload))

    def _token(self, workload: Workload, audience: str) -> str:
        with self._requesting_token:
            if (key := (workload.settings.name, audience)) not in self._tokens:
                request = {"spec": {"audiences": [audience], "expirationSeconds": _TOKEN_SECONDS}}
                accounts = self._admin.resource("ServiceAccount", "v1")
                reply = self._admin.post(accounts, workload.namespace, workload.service_account, "token", request)
                self._tokens[key] = reply["status"]["token"]
            return self._tokens[key]

    def _release_lease(self, replica: Replica) -> Obj | None:
        started, replica.started = replica.started, None
        if started is None:
            return None
        # Where others hold Leases too, ours is known by the host name in its holder's identity.
        is_alone = self._access.is_ours and len(self._replicas) == 1
        holder = "" if is_alone else replica.hostname
        return release_leader_lease(
            self._admin,
            started=started,
            own_namespaces=self.scope.namespaces,
            holder=holder,
            # A StatefulSet of the same name in another namespace has Pods of the same names.
            only_in=None if self._access.is_ours else replica.workload.namespace,
            known=self.known_leases,
        )


def _needs_the_controller(obj: Obj) -> bool:
    return is_webhook_configuration(obj) or is_api_service(obj)
