"""A second replica of the controller. It has a proxy of its own, which tells its requests from the leader's."""

import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kubeproof.cluster import ClusterError, Fault
from kubeproof.cluster._internal import REQUEST_ERRORS, Effect, Exchange, ProxyThread
from kubeproof.conformance._checks.keys import LEASE, GroupKind, Key
from kubeproof.conformance._checks.leader_locks import LeaderLocks, locks_taken_in
from kubeproof.conformance._checks.outcomes import ControllerCrash, NotApplicable
from kubeproof.conformance._checks.traffic import is_work
from kubeproof.conformance._environment import Environment, StandbyProcess

PORT_IS_TAKEN = re.compile(r"address (already )?in use|EADDRINUSE|AddrInUse", re.IGNORECASE)
# After a crash a proxy may be closed during a delay, and closing waits for it.
_LONGEST_DELAY = 30.0


class Standby:
    """Whatever observes the leader's requests sees the standby's too, except those for the leader's locks."""

    process: StandbyProcess

    def __init__(self, environment: Environment, leaders_proxy: ProxyThread, locks: LeaderLocks) -> None:
        self._environment, self._leaders_server, self._locks = environment, leaders_proxy.server, locks
        self._stack = ExitStack()
        self.requests: list[Exchange] = []
        self.is_starting = True
        """Until this is cleared, an exit is put down to sharing a machine with the leader, if it does."""

    def start(self) -> None:
        folder = Path(self._stack.enter_context(TemporaryDirectory(dir=self._environment.access().folder)))
        proxy = self._stack.enter_context(closing(ProxyThread(self._environment.install().kubeconfig, folder)))
        self._proxy = proxy
        server, leaders = proxy.server, self._leaders_server
        server.log, server.errors, server.before_write = leaders.log, leaders.errors, leaders.before_write
        server.events_come_first = leaders.events_come_first
        server.observers.append(self._observe)
        self._stack.callback(self._environment.stop_standby)
        try:
            self.process = self._environment.start_standby(proxy.kubeconfig)
        except ClusterError as error:
            raise NotApplicable(f"a second replica cannot run here. {error}") from None

    def close(self) -> None:
        """Call this once the leader has ended too: the locks are released for the next process."""
        self._stack.close()
        with suppress(*REQUEST_ERRORS):
            self._locks.release()

    def delaying_writes(self) -> AbstractContextManager[None]:
        return delaying_work(self._proxy)

    def check_health(self) -> None:
        if not (report := self._environment.standby_exit_report()):
            return
        if self.process.shares_machine and PORT_IS_TAKEN.search(report):
            raise NotApplicable(f"a second replica cannot run here, as both listen on the same port. {report}")
        if self.process.shares_machine and self.is_starting:
            raise NotApplicable(f"a second replica does not start on the same machine as the first. {report}")
        raise ControllerCrash(report)

    @property
    def is_candidate(self) -> bool:
        """Whether it has asked for one of the leader's locks, or follows Leases and holds none of its own."""
        follows_leases = any(GroupKind.at(it) == LEASE and it.verb in ("list", "watch") for it in self.requests)
        return bool(self._wanted) or (follows_leases and not self.has_own_lock)

    @property
    def has_own_lock(self) -> bool:
        return bool(locks_taken_in(self.requests).keys() - self._locks.keys)

    @property
    def is_leader(self) -> bool:
        return bool(self._wanted) and self._wanted <= locks_taken_in(self.requests).keys()

    @property
    def has_leaders_identity(self) -> bool:
        taken = locks_taken_in(self.requests)
        return any(self._locks.names_leader(taken[key]) for key in taken.keys() & self._locks.keys)

    @property
    def _wanted(self) -> set[Key]:
        return {Key.at(request) for request in self.requests} & self._locks.keys

    def _observe(self, exchange: Exchange) -> None:
        self.requests.append(exchange)
        if not self._locks.is_target_of(exchange):
            for observe in self._leaders_server.observers:
                observe(exchange)


@contextmanager
def delaying_work(proxy: ProxyThread) -> Iterator[None]:
    """Hold up a replica's first write. Otherwise the other, if it is merely slower, would find nothing left to do."""
    has_ended = threading.Event()
    fault = Fault(Effect(label="", action=lambda _: has_ended.wait(_LONGEST_DELAY)), is_work, "a delay")
    proxy.server.faults.append(fault)
    try:
        yield
    finally:
        has_ended.set()
        proxy.server.faults.remove(fault)
