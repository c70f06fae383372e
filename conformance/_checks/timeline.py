"""What the checks did and what the controller wrote, in order, for a finding to show."""

from kubeproof._formats.redaction import redact_text
from kubeproof.cluster._internal import Exchange
from kubeproof.conformance._checks.timeouts import Clock
from kubeproof.conformance._checks.traffic import is_work


class Timeline:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._actions: list[tuple[float, str]] = []
        self._writes: list[Exchange] = []

    def add(self, action: str) -> None:
        self._actions.append((self._clock.now(), action))

    def observe(self, exchange: Exchange) -> None:
        if is_work(exchange):
            self._writes.append(exchange)

    def since(self, moment: float) -> list[tuple[float, str]]:
        """The entries from a moment on, in seconds from the first of them."""
        writes = [(it.at, f"  {it} {it.message}".rstrip()) for it in list(self._writes) if it.at >= moment]
        entries = sorted([*(action for action in self._actions if action[0] >= moment), *writes])
        return [(at - entries[0][0], redact_text(text)) for at, text in entries]
