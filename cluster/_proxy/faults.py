"""Faults that wait for a chosen request."""

from collections.abc import Callable
from dataclasses import dataclass, field

from kubeproof._formats.objects import Obj
from kubeproof.cluster._proxy.exchange import Exchange, failure

REASONS = {403: "Forbidden", 409: "Conflict", 429: "TooManyRequests", 500: "InternalError"}


class FaultNeverFired(AssertionError):
    """A fault met no request or watch, so whatever was asserted about it proves nothing."""


@dataclass(frozen=True, kw_only=True)
class Effect:
    """What a fault does. `action` comes first, and holds the request up until it returns."""

    label: str
    after_commit: bool = False
    action: Callable[[Exchange], object] | None = None
    code: int | None = None
    retry_after: int | None = None

    def refusal(self, exchange: Exchange) -> Obj:
        assert self.code is not None
        details = {"name": exchange.name or "", "group": exchange.group, "kind": exchange.resource}
        # There is no earlier version to conflict with: the server refuses a create with 409 only if the name is taken.
        is_name_taken = self.code == 409 and exchange.verb == "create" and not exchange.subresource
        reason = "AlreadyExists" if is_name_taken else REASONS[self.code]
        return failure(self.code, reason, "kubeproof injected this fault") | {"details": details}


@dataclass(eq=False)
class Fault:
    """An armed fault. `fired` counts the requests that it has hit."""

    _effect: Effect
    _chooses: Callable[[Exchange], bool] = field(repr=False)
    _description: str
    _to_skip: int = 0
    _times: int | None = 1
    fired: int = 0

    def lift(self) -> None:
        """Let every further request through."""
        self._times = 0

    def __str__(self) -> str:
        return self._description


def fire_first_due(faults: list[Fault], exchange: Exchange, *, after_commit: bool) -> Effect | None:
    for fault in list(faults):
        spent = fault._times is not None and fault.fired >= fault._times
        if spent or fault._effect.after_commit != after_commit or not fault._chooses(exchange):
            continue
        if fault._to_skip:
            fault._to_skip -= 1
            continue
        fault.fired += 1
        exchange.fault = fault._effect.label or None
        return fault._effect
    return None
