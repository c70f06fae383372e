"""The proxy's server on a thread of its own, and calls into it from others."""

import asyncio
import secrets
import ssl
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from kubeproof._formats.redaction import remember_secret
from kubeproof.cluster._host.certificates import IN_CLUSTER_NAMES, CertificateAuthority
from kubeproof.cluster._kubeconfig import write_kubeconfig
from kubeproof.cluster._proxy.exchange import Exchange
from kubeproof.cluster._proxy.older_view import OlderView
from kubeproof.cluster._proxy.server import HOST, Server
from kubeproof.cluster._proxy.watches import Hold, Release

_Result = TypeVar("_Result")


class ProxyThread:
    """A proxy for the identity in a kubeconfig, on a thread of its own. `kubeconfig` points at it."""

    def __init__(self, upstream: Path, folder: Path) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="fault proxy", daemon=True)
        self._thread.start()
        try:
            self.server = self.call(lambda: Server(upstream))
            self.kubeconfig = self._listen(folder)
        except BaseException:
            self._stop_loop()
            raise

    def call(self, function: Callable[[], _Result]) -> _Result:
        """Call `function` on the proxy's thread."""

        async def call() -> _Result:
            return function()

        return self._await(call())

    def open_watches(self) -> list[Exchange]:
        return self.call(lambda: [relay.exchange for relay in self.server.watches.relays])

    def watched_kinds(self) -> set[str]:
        return {watch.kind for watch in self.open_watches()}

    @contextmanager
    def holding(self, kind: str | None, *, group: str | None = None, then: Release = "deliver") -> Iterator[None]:
        hold, watches = Hold(kind, group), self.server.watches
        self.call(partial(watches.hold, hold))
        try:
            yield
        finally:
            self.call(partial(watches.release, hold, then))

    @contextmanager
    def showing_older_view(self, version: str) -> Iterator[list[Exchange]]:
        """Inside the block, show the cluster at a resourceVersion, and hold later events. Gives the lists so served."""
        with self.holding(None):
            self.server.older_view = view = OlderView(version)
            try:
                yield view.served
            finally:
                self.server.older_view = None

    def close(self) -> None:
        self._await(self.server.close())
        self._await(self._loop.shutdown_default_executor())
        self._stop_loop()

    def _listen(self, folder: Path) -> Path:
        # Go's client sends a token only over TLS.
        authority, stem = CertificateAuthority(), f"proxy-{secrets.token_hex(4)}"
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*authority.issue(folder, stem, HOST, *IN_CLUSTER_NAMES))
        port = self._await(self.server.listen(context))
        remember_secret(self.server.token)
        return write_kubeconfig(
            folder / f"{stem}.kubeconfig",
            cluster={"server": f"https://{HOST}:{port}", "certificate-authority-data": authority.bundle},
            user={"token": self.server.token},
            namespace=self.server.upstream.namespace,
        )

    def _await(self, coroutine: Coroutine[Any, Any, _Result]) -> _Result:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def _stop_loop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
