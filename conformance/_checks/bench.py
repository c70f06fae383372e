"""The controller behind the fault proxy: starting and stopping it, and waiting for it to come to rest."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass

from kubeproof._formats.redaction import redact_text
from kubeproof.cluster import ClusterError, Fault
from kubeproof.cluster._internal import Effect, Exchange, ProxyThread, Scope
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.settings import KOPF_PATIENCE, PATIENCE, Settings
from kubeproof.conformance._checks.traffic import Traffic, is_work
from kubeproof.conformance._checks.verdicts import Difference, NeverSettled, Suspicion, Unjudged
from kubeproof.conformance._environment import Environment

Judge = Callable[[], list[Difference]]

# Rest enough where the outcome is known, and nothing has been done to provoke more.
GLANCE = 0.1

_TICK = 0.02
_BETWEEN_LOOKS = 0.15
_LEAST_REST = 0.4
_LEAST_PATIENCE = 6.0
_MARGIN = 1.25
_SLOW_WRITE = 0.1
# So many changes to one object are a loop, if they go on for this share of the patience.
_LOOPS = ((20, 1 / 3), (5, 1))


@dataclass
class Pace:
    """The longest that the controller has been seen to take, in seconds."""

    warm_up: float = 0.0
    """From its first read to its first write."""
    reaction: float = 0.0
    """From a change to its first write, or between two polls."""
    pause: float = 0.0
    """Between two steps of a creation."""
    pause_in_deletion: float = 0.0
    retry: float = 0.0
    """From an injected error to its next write."""


class Bench:
    def __init__(self, environment: Environment, proxy: ProxyThread, scope: Scope, settings: Settings) -> None:
        self.proxy, self.scope, self.settings = proxy, scope, settings
        self.objects = Objects(scope.admin)
        self.traffic = Traffic(scope.admin, settings, cluster_is_ours=scope.access.is_ours)
        self.log = proxy.server.log
        self.pace = Pace()
        self.hurried = False
        """Whether this run repeats one that has already waited in vain for as long as allowed."""
        self.ready_at = 0.0
        self._environment = environment
        self._started_at = 0
        self._not_before = 0.0
        self._deeds: list[tuple[float, str]] = []
        proxy.server.observers.append(self.traffic.observe)
        # Or a controller that trusts its cache would make duplicates by chance, and in any check.
        proxy.server.events_come_first = True

    @property
    def rest(self) -> float:
        """A silence this long means that the controller has nothing more to say to what it has seen."""
        return _LEAST_REST * self.settings.time_scale + _MARGIN * self.pace.reaction

    @property
    def long_rest(self) -> float:
        """A silence this long means that it is not between two steps of a creation, either."""
        return _LEAST_REST * self.settings.time_scale + _MARGIN * max(self.pace.reaction, self.pace.pause)

    @property
    def vigil(self) -> float:
        """How long a controller at rest is watched."""
        return max((self.settings.patience or PATIENCE) * self.settings.time_scale / 3, 2.5 * self.pace.reaction)

    @property
    def usual_patience(self) -> float:
        """How long to wait for what clean runs have shown to come without delay."""
        slowest: float = max(astuple(self.pace))
        return max(min(_LEAST_PATIENCE * self.settings.time_scale, self.full_patience / 2), 2 * slowest)

    @property
    def full_patience(self) -> float:
        allowed = self.settings.patience or (KOPF_PATIENCE if self.traffic.is_kopf else PATIENCE)
        return allowed * self.settings.time_scale

    @property
    def patience(self) -> float:
        """How long to wait for what may come only after a back-off."""
        return self.usual_patience if self.hurried else max(self.full_patience, self.usual_patience)

    @property
    def is_running(self) -> bool:
        return self._environment.controller_is_running()

    def start(self, kind: str) -> None:
        """Start the controller unless it runs, and wait until it has read objects of this kind."""
        if is_new := not self.is_running:
            self.kill(quietly=True)
            self.tell("the controller starts")
            self._started_at = len(self.log)
            try:
                self._environment.start_controller(self.proxy.kubeconfig, {})
            except ClusterError as error:
                raise self._death(str(error)) from None
        # An interpreter on a busy machine is slow to start, however quick the controller.
        deadline = max(self.full_patience, PATIENCE)
        if not self.wait(lambda: self.reads_of(kind, self._started_at), deadline):
            text = f"The controller never acts: in {deadline:g}s it neither listed nor watched any {kind}."
            raise Suspicion([Difference("never acts", text + self._refusals())])
        if is_new:
            self.ready_at = time.monotonic()
            self.allow(_MARGIN * self.pace.warm_up)

    def kill(self, *, quietly: bool = False) -> None:
        if not quietly:
            self.tell("the controller is killed")
        self._environment.stop_controller(gracefully=False)
        while self.traffic.leases:
            self.objects.release(self.traffic.leases.pop())

    def stop(self) -> None:
        self.tell("the controller is stopped")
        self._environment.stop_controller(gracefully=True)

    def reads_of(self, kind: str, since: int) -> list[Exchange]:
        reads = (it for it in self.log.since(since) if it.verb in ("list", "watch") and it.kind == kind)
        return [read for read in reads if read.code == 200 and not read.fault]

    def allow(self, seconds: float) -> None:
        """Take no silence for rest until this much time has passed."""
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            self._tick()
        return True

    def idle(self, seconds: float) -> None:
        self.wait(lambda: False, seconds)

    def wait_while_at_work(self, condition: Callable[[], object], *, silence: float | None = None) -> None:
        start, silence = time.monotonic(), silence or self.usual_patience
        self.wait(lambda: condition() or self._silence(start) > silence, 2 * self.patience)

    def lull(self) -> None:
        """Wait for a silence, but not for long: the controller may be going round in circles."""
        start = time.monotonic()
        self.wait(lambda: self._silence(start) >= self.rest, 4 * self.rest)

    def settle(self, judge: Judge = list, *, rest: float | None = None, patience: float = 0) -> list[Difference]:
        """Wait for a silence of `rest` in which `judge` finds nothing, or one of `patience`. Returns what it found."""
        start, rest = time.monotonic(), self.rest if rest is None else rest
        self.traffic.changes_by_object = {}
        next_look = start
        while True:
            self._tick()
            restless = self._restlessness(time.monotonic() - start)
            if not restless and (self._silence(start) < rest or time.monotonic() < next_look):
                continue
            differences = judge()
            if restless and not differences:
                raise NeverSettled(f"the run never settled: {restless}")
            silence, next_look = self._silence(start), time.monotonic() + _BETWEEN_LOOKS
            is_decided = not differences or any(it.final for it in differences) or silence >= patience
            if restless or (silence >= rest and is_decided):
                return differences

    @contextmanager
    def fault(self, effect: Effect, chooses: Callable[[Exchange], bool]) -> Iterator[Fault]:
        fault = Fault(effect, chooses, effect.label)
        self.proxy.server.faults.append(fault)
        try:
            yield fault
        finally:
            self.proxy.server.faults.remove(fault)

    def tell(self, deed: str) -> None:
        self._deeds.append((time.monotonic(), deed))

    def story(self, since: float) -> list[tuple[float, str]]:
        """What we did and what the controller wrote, in seconds from the first of them."""
        writes = [
            (it.at, f"  {it} {it.message}".rstrip()) for it in self.log.since(0) if it.at >= since and is_work(it)
        ]
        moments = sorted([*(deed for deed in self._deeds if deed[0] >= since), *writes])
        return [(at - moments[0][0], redact_text(text)) for at, text in moments]

    def _silence(self, start: float) -> float:
        now = time.monotonic()
        if any(now - write.at > _SLOW_WRITE and is_work(write) for write in self.proxy.server.writing.copy().values()):
            return -1
        return now - max(start, self.traffic.last_change, self._not_before - self.rest)

    def _restlessness(self, waited: float) -> str | None:
        for key, times in self.traffic.changes_by_object.copy().items():
            span = times[-1] - times[0]
            if any(len(times) > count and span > share * self.full_patience for count, share in _LOOPS):
                return f"the controller changed {key} {len(times)} times in {span:.0f}s, and went on"
        if waited > 5 * max(self.full_patience, self.usual_patience, PATIENCE):
            return f"after {waited:.0f}s the controller was still at work"
        return None

    def _refusals(self) -> str:
        refused = {it.message for it in self.log.since(self._started_at) if it.code in (401, 403)}
        return "".join(f"\nIt was refused: {redact_text(message)}" for message in sorted(refused)[:3])

    def _tick(self) -> None:
        time.sleep(_TICK)
        if self.proxy.server.errors:
            raise self.proxy.server.errors.pop()
        if trouble := self._environment.crash_report():
            if self.is_running:
                raise Unjudged(trouble)
            raise self._death(trouble)

    def _death(self, exit_report: str) -> Exception:
        """A command that has never reached the cluster is more likely mistyped than a faulty controller."""
        if not self.log:
            return Unjudged(f"the command made no request. Check it, and that it reads KUBECONFIG. {exit_report}")
        return Suspicion([Difference("died", exit_report, final=True)])
