"""The fault proxy as tests see it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Unpack

from kubeproof._formats.names import did_you_mean
from kubeproof.cluster._client import UnknownKind
from kubeproof.cluster._polling import holds_within
from kubeproof.cluster._proxy.exchange import WRITES
from kubeproof.cluster._proxy.faults import REASONS, Effect, Fault, FaultNeverFired
from kubeproof.cluster._proxy.log import Requests
from kubeproof.cluster._proxy.request_filter import RequestFilter, Terms
from kubeproof.cluster._proxy.thread import ProxyThread


class FaultProxy:
    """Stands between a controller and its API server. It is what the `kube_proxy` fixture gives.

    Requests are chosen by `verb` (one of the API's, or "write"), `kind`, `subresource`, `namespace`, `name`, and
    `where`, a function of the recorded request. `nth` picks among those that come from now on.
    """

    def __init__(self, thread: ProxyThread, *, kill: Callable[[], object], patience: float) -> None:
        self._thread, self._server = thread, thread.server
        self._kill, self._patience = kill, patience
        self._since = 0.0

    @property
    def kubeconfig(self) -> Path:
        """A kubeconfig file that leads through the proxy, with the controller's identity."""
        return self._thread.kubeconfig

    def requests(self, **terms: Unpack[Terms]) -> Requests:
        """A live list of the chosen requests, for `expect`, `eventually` and `consistently`."""
        return Requests(self._server.log, self._filter(terms), self._since)

    def forget_requests(self) -> None:
        """Leave the requests so far out of later calls of `requests`."""
        # By arrival: a test can see a write's effect before the proxy has its reply.
        self._since = time.monotonic()

    def refuse(
        self, code: int, *, nth: int = 1, times: int | None = 1, retry_after: int | None = None, **terms: Unpack[Terms]
    ) -> Fault:
        """Answer with 403, 409, 429 or 500 in the server's place. With `times=None`, until the fault is lifted."""
        if code not in REASONS:
            raise ValueError(f"The proxy refuses with one of {', '.join(map(str, REASONS))}, not with {code!r}.")
        return self._arm(Effect(label=str(code), code=code, retry_after=retry_after), terms, nth, times)

    def drop_reply(self, *, nth: int = 1, times: int | None = 1, **terms: Unpack[Terms]) -> Fault:
        """Let the server commit a write, then break the connection without a reply."""
        return self._arm(Effect(label="lost-reply", after_commit=True), terms, nth, times)

    def kill_after(self, *, nth: int = 1, **terms: Unpack[Terms]) -> Fault:
        """Let the server commit a write, then kill the controller before it hears of that."""
        return self._arm(Effect(label="kill", after_commit=True, action=lambda _: self._kill()), terms, nth, 1)

    def cut_watches(self, kind: str | None = None) -> None:
        """End the watches of a kind, or all. The controller may resume them where it was."""
        self._await_watch(kind)
        self._thread.call(partial(self._server.watches.cut, kind))

    @contextmanager
    def expire_watches(self, kind: str | None = None) -> Iterator[None]:
        """Hide what changes inside the block, then end the watches with 410 Gone, so that only a list reveals it."""
        self._await_watch(kind)
        with self._thread.holding(kind, then="expire"):
            yield

    @contextmanager
    def hold_events(self, kind: str | None = None) -> Iterator[None]:
        """Hold events back inside the block, so that the controller's view is stale, then deliver them all."""
        self._await_watch(kind)
        with self._thread.holding(kind):
            yield

    def _verify(self) -> None:
        __tracebackhide__ = True
        for error in self._server.errors:
            raise error
        if idle := [str(fault) for fault in self._server.faults if not fault.fired]:
            raise FaultNeverFired(f"A fault never fired, so the test did not try what it meant to: {'; '.join(idle)}.")

    def _arm(self, effect: Effect, terms: Terms, nth: int, times: int | None) -> Fault:
        if nth < 1 or (times is not None and times < 1):
            raise ValueError(f"nth and times count from 1, but got nth={nth}, times={times}.")
        if effect.after_commit and terms.get("verb", "write") not in (*WRITES, "write"):
            raise ValueError(f"This fault follows a committed write, which a {terms['verb']} is not.")
        request_filter = self._filter(terms)
        fault = Fault(effect, request_filter, f"{effect.label} at number {nth} of the {request_filter}", nth - 1, times)
        self._server.faults.append(fault)
        return fault

    def _filter(self, terms: Terms) -> RequestFilter:
        self._require_served(terms.get("kind"))
        return RequestFilter(terms)

    def _require_served(self, kind: str | None) -> None:
        if kind is not None and kind not in (served := self._server.upstream.served_kinds(kind)):
            raise UnknownKind(f"The cluster does not serve the kind {kind!r}.{did_you_mean(kind, served)}")

    def _await_watch(self, kind: str | None) -> None:
        __tracebackhide__ = True
        self._require_served(kind)
        watched = self._thread.watched_kinds
        if not holds_within(self._patience, lambda: kind in watched() if kind else watched()):
            raise FaultNeverFired(
                f"The controller opened no watch of {kind or 'any kind'} within {self._patience:g}s, so there is "
                f"nothing for this fault to hit. It watches: {', '.join(sorted(watched())) or 'nothing'}."
            )
