"""The controller behind the fault proxy: starting and stopping it, and putting faults in its way."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from kubeproof._formats.objects import title_of
from kubeproof.cluster import ClusterError, Fault
from kubeproof.cluster._internal import REQUEST_ERRORS, Effect, Exchange, ProxyThread, Release
from kubeproof.conformance._checks.controller_log import ControllerLog
from kubeproof.conformance._checks.keys import GroupKind
from kubeproof.conformance._checks.leader_locks import LeaderLocks, annotated_locks_taken_in
from kubeproof.conformance._checks.leases import LeaseEvidence
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.outcomes import ControllerCrash, NeverActs, TrialFailure, Unjudged
from kubeproof.conformance._checks.refusals import describe_refusals
from kubeproof.conformance._checks.standby import PORT_IS_TAKEN, Standby, delaying_work
from kubeproof.conformance._checks.timeline import Timeline
from kubeproof.conformance._checks.timeouts import Clock, Timeouts
from kubeproof.conformance._checks.traffic import Traffic
from kubeproof.conformance._checks.waiter import Waiter
from kubeproof.conformance._environment import Environment


class ProxiedController:
    def __init__(
        self,
        environment: Environment,
        proxy: ProxyThread,
        traffic: Traffic,
        objects: Objects,
        timeouts: Timeouts,
        clock: Clock,
    ) -> None:
        self._environment, self._proxy, self._traffic = environment, proxy, traffic
        self._objects = objects
        self._requests_before_release = 0
        self.leases = LeaseEvidence(traffic)
        self._log = proxy.server.log
        self.requests_before_start = 0
        self._output: ControllerLog | None = None
        self._exit_report: str | None = None
        self._standby: Standby | None = None
        self._deposing: Fault | None = None
        self.waiter = Waiter(timeouts, clock, traffic, self.check_health)
        self.timeline = Timeline(clock)
        self.ready_at = 0.0
        """When the running process first read the sample's kind."""
        self.has_failed_to_start = False
        """Whether any process has ended, or hung, before it read that kind, or has found its port taken."""
        proxy.server.observers += [self.timeline.observe, self.leases.observe]
        # Otherwise a controller that trusts its cache would make duplicates by chance, in any check.
        proxy.server.events_come_first = True

    @property
    def is_running(self) -> bool:
        return self._standby is not None or self._environment.controller_is_running()

    @property
    def request_count(self) -> int:
        return len(self._log)

    def requests(self, since: int = 0) -> list[Exchange]:
        """All but the first `since` requests, those of a second replica included."""
        return self._log.since(since)

    def start(self, kind: GroupKind | None) -> None:
        """Start the controller unless it is running, and wait until it has read objects of this kind, or of any."""
        try:
            self._start(kind)
        except (TrialFailure, Unjudged):
            self.has_failed_to_start = True
            raise

    def _start(self, kind: GroupKind | None) -> None:
        wait = self.waiter
        if is_new := not self.is_running:
            self.discard()
            self.check_health()
            self.timeline.add("the controller starts")
            self.requests_before_start = self.request_count
            self.leases.begin_process()
            self._traffic.forget_reads()
            self._output = ControllerLog(self._environment.install().log)
            try:
                self._environment.start_controller(self._proxy.kubeconfig, {})
            except ClusterError as error:
                self._exit_report = str(error)
                self.check_health()
        if not wait.until(lambda: self.reads_of(kind, self.requests_before_start), wait.start_deadline):
            raise NeverActs(f"in {wait.start_deadline:g}s it neither listed nor watched any {kind or 'kind'}")
        if is_new:
            self.ready_at = wait.now()
            wait.assume_busy(wait.timeouts.margin * wait.pace.warm_up)

    def stop(self) -> None:
        self.timeline.add("the controller is stopped")
        self._end_process(gracefully=True)

    def kill(self) -> None:
        self.timeline.add("the controller is killed")
        self.discard()

    def discard(self) -> None:
        """End the process, so that the next start gives a fresh one that need not wait to become the leader."""
        self._end_process(gracefully=False)
        if lease := self._environment.release_leader_lease(dict(self.leases.is_for_election)):
            self.timeline.add(f"its leader-election {title_of(lease)} is released")
        requests, self._requests_before_release = self.requests(self._requests_before_release), self.request_count
        if locks := annotated_locks_taken_in(requests):
            with suppress(*REQUEST_ERRORS):  # then the next process waits for them to expire
                LeaderLocks(self._objects, locks).release()

    def start_standby(self, locks: LeaderLocks) -> Standby:
        """Start a second replica. It runs until `stop`, `kill` or `discard` ends both."""
        self.timeline.add("a second replica starts")
        self._standby = Standby(self._environment, self._proxy, locks)
        self._standby.start()
        return self._standby

    def kill_leader(self) -> None:
        """Kill the first replica alone, and leave its Lease held."""
        self.timeline.add("the leader is killed")
        self._environment.stop_controller(gracefully=False)

    def depose_leader(self, locks: LeaderLocks) -> None:
        """Refuse the first replica's requests for its locks, for as long as it runs. It may then exit."""
        self.timeline.add(f"from now on the leader cannot renew {locks}")
        fault = Fault(Effect(label="500", code=500), locks.is_target_of, "500", _times=None)
        self._proxy.server.faults.append(fault)
        self._deposing = fault

    def has_watched(self, kind: GroupKind) -> bool:
        return kind in self._traffic.watched_kinds

    def has_read(self, kind: GroupKind) -> bool:
        return kind in self._traffic.read_kinds

    def open_watches(self) -> list[Exchange]:
        return self._proxy.open_watches()

    def reads_of(self, kind: GroupKind | None, since: int = 0) -> list[Exchange]:
        """The lists and watches of a kind that were served, leaving out the first `since` requests."""
        reads = (it for it in self._log.since(since) if it.verb in ("list", "watch"))
        return [it for it in reads if kind in (None, GroupKind.at(it)) and it.code == 200 and not it.fault]

    @contextmanager
    def fault(
        self,
        chooses: Callable[[Exchange], bool],
        action: Callable[[Exchange], object],
        *,
        label: str = "",
        code: int | None = None,
        after_commit: bool = False,
    ) -> Iterator[Fault]:
        """Inside the block, call `action` at the first request that is chosen.

        With `code` the proxy then refuses the request. With `after_commit` the server has committed it by then, and
        the reply is lost. With neither, the request goes on as usual.
        """
        fault = Fault(Effect(label=label, after_commit=after_commit, action=action, code=code), chooses, label)
        self._proxy.server.faults.append(fault)
        try:
            yield fault
        finally:
            self._proxy.server.faults.remove(fault)

    def delaying_writes(self) -> AbstractContextManager[None]:
        """Inside the block, the first replica's next write waits, unless it is for leader election."""
        return delaying_work(self._proxy)

    def holding_events(self, kind: GroupKind | None, *, then: Release) -> AbstractContextManager[None]:
        """Inside the block, keep the events of a kind, or of all kinds, from the controller."""
        group, name = kind or (None, None)
        return self._proxy.holding(name, group=group, then=then)

    def showing_older_view(self, version: str) -> AbstractContextManager[list[Exchange]]:
        return self._proxy.showing_older_view(version)

    def check_health(self) -> None:
        """Raise if the controller has crashed, or if the cluster or the proxy has."""
        if self._proxy.server.errors:
            raise self._proxy.server.errors.pop()
        if self._standby:
            self._standby.check_health()
        if (report := self._crash_report()) and self._environment.controller_is_running():
            raise Unjudged(report)
        if report:
            self.discard()
        if crash := self.take_crash():
            raise crash

    def take_crash(self) -> ControllerCrash | Unjudged | None:
        """If a process turned out to have crashed when it was ended, the error to raise. It is given only once."""
        report, self._exit_report = self._exit_report, None
        if report is None:
            return None
        self.has_failed_to_start |= bool(PORT_IS_TAKEN.search(report))
        if cluster_crash := self._environment.crash_report():
            return Unjudged(cluster_crash)
        if not self._log:  # the command is more likely mistyped than a faulty controller
            return Unjudged(f"the command made no request. Check it, and that it reads KUBECONFIG. {report}")
        # The end of the log is the end of a stack trace, whose first line says more.
        panic = self._output and self._output.panic()
        return ControllerCrash(f"{report}\nEarlier in its log: {panic}" if panic and panic not in report else report)

    def explain(self, failure: TrialFailure) -> str:
        """The requests of the latest process that were refused, and its log if it was refused or never acted."""
        lines = describe_refusals(self._log.since(self.requests_before_start))
        if (lines or isinstance(failure, NeverActs)) and not isinstance(failure, ControllerCrash):
            lines += ["The end of the controller's log:", self._environment.controller_log_end()]
        return "\n".join(lines)

    def _end_process(self, *, gracefully: bool) -> None:
        if not self._environment.controller_is_running():
            self._exit_report = self._exit_report or self._crash_report()
        self._environment.stop_controller(gracefully=gracefully)
        if self._deposing:
            self._proxy.server.faults.remove(self._deposing)
        standby, self._standby, self._deposing = self._standby, None, None
        if standby:
            standby.close()

    def _crash_report(self) -> str | None:
        report = self._environment.crash_report()
        if self._deposing and report and not self._environment.controller_is_running():
            self.timeline.add("the deposed leader exits")
            self._environment.stop_controller(gracefully=False)  # a process that was stopped has not crashed
            return self._environment.crash_report()
        return report
