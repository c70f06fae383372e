"""Two replicas that elect a leader: one acts at a time, and the successor finishes what the leader began."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.keys import LEASE, GroupKind, Key
from kubeproof.conformance._checks.leader_locks import LeaderLocks, is_for_life, locks_taken_in
from kubeproof.conformance._checks.outcomes import (
    Difference,
    Finding,
    NeverFired,
    NotApplicable,
    Refused,
    TrialFailure,
    Unjudged,
    require_none,
)
from kubeproof.conformance._checks.phases import CREATION, DELETION, Phase
from kubeproof.conformance._checks.trials import run_all

if TYPE_CHECKING:
    from kubeproof._formats.objects import Obj
    from kubeproof.cluster._internal import Exchange
    from kubeproof.conformance._checks.context import CheckContext
    from kubeproof.conformance._checks.instance import SampleInstance

_PEERING = (GroupKind("kopf.dev", "ClusterKopfPeering"), GroupKind("kopf.dev", "KopfPeering"))
_NO_ELECTION = "the controller elects no leader"


@check("failover", "Of two replicas only the leader acts, and its successor finishes its work.", order=260)
def failover(ctx: CheckContext) -> None:
    try:
        ctx.baseline.first_run()
    except Finding as finding:
        raise Unjudged(f"there is no clean run to compare with. {finding.failure.explained}") from None
    if not _locks_since(ctx, 0):
        has_peering = any(map(ctx.controller.has_watched, _PEERING))
        raise NotApplicable(_NO_ELECTION + ": kopf's peering pauses replicas of equal priority" * has_peering)
    ctx.baseline.learn()
    ctx.controller.discard()
    steps: dict[str, Callable[[_Replicas], None]] = {
        "With two replicas": _only_the_leader_acts,
        "For an object that was created while there was no leader": _create_without_leader,
        "With the leader killed during creation": partial(_kill_during, CREATION),
    }
    if _usual_changes(ctx, DELETION):
        steps["With the leader killed during deletion"] = partial(_kill_during, DELETION)
    steps["With a leader that cannot renew its lock"] = _depose

    def confirm(circumstance: str) -> None:
        def trial() -> None:
            steps[circumstance](_Replicas(ctx))
            ctx.instances.clear()  # while a replica still answers the webhooks
            ctx.controller.discard()

        ctx.progress(circumstance[0].lower() + circumstance[1:])
        ctx.confirm(circumstance, ctx.until_fired(trial))

    run_all(partial(confirm, circumstance) for circumstance in steps)


def _only_the_leader_acts(replicas: _Replicas) -> None:
    ctx, standby = replicas.ctx, replicas.standby
    instance = ctx.instances.new()

    def standby_acts() -> list[Difference]:
        role = "which has taken" if standby.is_leader else "which does not hold"
        return _both_act(instance, standby.requests, f"the second replica, {role} {replicas.locks},")

    def compare(phase: Phase) -> list[Difference]:
        return standby_acts() or replicas.compare(phase, instance)

    for phase in (CREATION, DELETION):
        with ctx.controller.delaying_writes():
            phase.begin(ctx.instances, instance)
            if _usual_changes(ctx, phase):
                ctx.wait.until(standby_acts, replicas.time_to_act)
        if differences := ctx.wait.settle(partial(compare, phase), patience=ctx.wait.usual_patience):
            replicas.require_two_identities(wait=True)
        require_none(differences)


def _create_without_leader(replicas: _Replicas) -> None:
    ctx = replicas.ctx
    instance = ctx.instances.new()
    ctx.controller.kill_leader()
    try:
        ctx.instances.create(instance)
    except Refused as refusal:
        if not refusal.by_webhook:
            raise
        ctx.note("Creation while there is no leader was not tried: only the leader answers the webhooks.")
        return
    replicas.hand_over()
    replicas.require_recovery(CREATION, instance)


def _kill_during(phase: Phase, replicas: _Replicas) -> None:
    """The kill follows the first write or, if there is only one, comes in its place."""
    ctx, killed = replicas.ctx, threading.Event()
    instance = ctx.instances.new() if phase is CREATION else ctx.set_up()
    after_commit = _usual_changes(ctx, phase) > 1

    def is_due(write: Exchange) -> bool:
        return instance.log.changes[-1:] == [write] if after_commit else ctx.instances.target_of(write) is instance

    def kill(_: Exchange) -> None:
        ctx.controller.kill_leader()
        killed.set()

    with ctx.controller.fault(
        is_due, kill, label="kill", code=None if after_commit else 500, after_commit=after_commit
    ):
        phase.begin(ctx.instances, instance)
        if not ctx.wait.until(killed.is_set, ctx.wait.patience):
            ctx.controller.discard()
            raise NeverFired(f"a fault never fired, as the leader wrote nothing during {phase.name}")
    replicas.hand_over()
    replicas.require_recovery(phase, instance)


def _depose(replicas: _Replicas) -> None:
    """Here the lock really expires: only then is it certain that the leader's renew deadline has passed."""
    ctx, standby, duration = replicas.ctx, replicas.standby, replicas.locks.duration
    if duration is None or duration > ctx.wait.start_deadline:
        reason = "names no duration" if duration is None else f"lasts {duration:g}s, which is more than the patience"
        ctx.note(f"A leader that loses its lock was not tried: {replicas.locks} {reason}.")
        return
    ctx.controller.depose_leader(replicas.locks)
    replicas.await_successor("has expired")
    ctx.wait.settle(quiet_period=ctx.timeouts.long_hold)  # it may have work of its own to do as it takes over
    instance, position = ctx.instances.new(), ctx.controller.request_count

    def leader_acts() -> list[Difference]:
        requests, others = ctx.controller.requests(position), set(standby.requests)
        own = [request for request in requests if request not in others]
        return _both_act(instance, own, f"the former leader, which has lost {replicas.locks},")

    with standby.delaying_writes():
        ctx.instances.create(instance)
        ctx.wait.until(lambda: leader_acts() or not ctx.environment.controller_is_running(), replicas.time_to_act)
    require_none(
        ctx.wait.settle(lambda: leader_acts() or replicas.compare(CREATION, instance), patience=ctx.wait.patience)
    )


class _Replicas:
    """The running controller as the leader, and a second replica that waits for its locks."""

    def __init__(self, ctx: CheckContext) -> None:
        self.ctx, wait = ctx, ctx.wait
        if not wait.until(self._held_locks, wait.start_deadline):
            raise NotApplicable(f"{_NO_ELECTION}: it holds a Lease only while it has an object to act on")
        wait.settle()
        self.locks = LeaderLocks(ctx.objects, self._held_locks())
        self.standby = standby = ctx.controller.start_standby(self.locks)
        wait.until(lambda: standby.is_candidate or standby.has_own_lock, wait.start_deadline)
        if not wait.until(lambda: standby.is_candidate, wait.usual_patience):
            if not standby.requests:
                raise Unjudged(f"a second replica made no request in {wait.start_deadline:g}s")
            raise NotApplicable(f"{_NO_ELECTION}: a second replica does not ask for {self.locks}")
        # What it writes as it starts, such as a certificate, must not be taken for work on an instance.
        wait.assume_busy(ctx.timeouts.margin * wait.pace.warm_up)
        wait.settle()
        standby.is_starting = False
        self.require_two_identities(wait=False)

    @property
    def time_to_act(self) -> float:
        """How long a replica that must not act is given to do so."""
        return self.ctx.timeouts.long_hold + self.ctx.wait.quiet_period

    def require_two_identities(self, *, wait: bool) -> None:
        """With `wait`, the second replica is given the time to renew the lock, which shows its identity."""
        standby, waiter = self.standby, self.ctx.wait
        seconds = min(self.locks.duration or waiter.usual_patience, waiter.start_deadline) if wait else 0
        if standby.process.shares_machine and waiter.until(lambda: standby.has_leaders_identity, seconds):
            raise NotApplicable(
                f"on one machine both replicas have the same identity in {self.locks}. "
                "With [deployments] and a sandbox, each has a host name of its own"
            )

    def hand_over(self) -> None:
        """After the leader's death. The pause lets the last events reach the second replica before it leads."""
        self.ctx.wait.sleep(self.ctx.wait.quiet_period)
        self.locks.release()
        self.ctx.record(f"{self.locks} is released")
        self.await_successor("was released")

    def await_successor(self, cause: str) -> None:
        wait = self.ctx.wait
        # Some replicas wait out the duration whoever the holder is, and operator-sdk's try only every 16 s.
        seconds = (self.locks.duration or 0) + (wait.patience if self.locks.duration else wait.start_deadline)
        if not wait.until(lambda: self.standby.is_leader, seconds + wait.usual_patience):
            text = f"The second replica does not take over: {self.locks} {cause}, and it has not taken it."
            raise TrialFailure([Difference("no successor", text)])
        self.ctx.record("the second replica is now the leader")
        wait.assume_busy(self.ctx.timeouts.margin * wait.pace.warm_up)

    def compare(self, phase: Phase, instance: SampleInstance) -> list[Difference]:
        """A field may name the replica that wrote it, and in the clean runs that was always the first."""
        hostname = self.standby.process.hostname
        return [it for it in self.ctx.compare(phase, instance) if hostname not in it.text.partition(": ")[2]]

    def require_recovery(self, phase: Phase, instance: SampleInstance) -> None:
        wait = self.ctx.wait
        # The successor starts its work only now, which a low patience must not cut short on a busy machine.
        patience = max(wait.patience, wait.timeouts.min_usual_patience)
        require_none(wait.settle(partial(self.compare, phase, instance), patience=patience))

    def _held_locks(self) -> dict[Key, Obj]:
        """A lock for life outlasts a restart in the same Pod, so an earlier process may have taken it."""
        ctx = self.ctx
        if not (held := _locks_since(ctx, ctx.controller.requests_before_start)):
            asked_for = set(map(Key.at, ctx.controller.requests(ctx.controller.requests_before_start)))
            if not any(is_for_life(lock) and key in asked_for for key, lock in _locks_since(ctx, 0).items()):
                return {}
        earlier = [key for key, lock in _locks_since(ctx, 0).items() if is_for_life(lock)]
        return {key: lock for key in earlier if (lock := ctx.objects.get(key))} | held


def _locks_since(ctx: CheckContext, position: int) -> dict[Key, Obj]:
    taken = locks_taken_in(ctx.controller.requests(position))
    return {key: lock for key, lock in taken.items() if key.kind != LEASE or not ctx.controller.leases.is_lock(key)}


def _usual_changes(ctx: CheckContext, phase: Phase) -> int:
    return min(len(run.logs[phase].changes) for run in ctx.baseline.runs)


def _both_act(instance: SampleInstance, requests: list[Exchange], replica: str) -> list[Difference]:
    """Any replica may write what is not about the instance, such as its webhook configuration."""
    own = set(requests)
    return [
        Difference("both act", f"Both replicas act: {replica} sent this: {write}.", final=True)
        for write in instance.log.writes
        if write in own and (instance.has(Key.at(write)) or instance.is_named_in(write))
    ][:1]
