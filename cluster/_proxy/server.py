"""The HTTP side: takes a request, consults the faults, asks the API server, and records what happened."""

import asyncio
import secrets
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import aiohttp
from aiohttp import web

from kubeproof._formats.objects import Obj
from kubeproof.cluster._proxy.exchange import Exchange, failure, parse_json
from kubeproof.cluster._proxy.faults import Effect, Fault, fire_first_due
from kubeproof.cluster._proxy.log import Log
from kubeproof.cluster._proxy.older_view import NO_STREAMING, OlderView
from kubeproof.cluster._proxy.streams import send_as_websocket, stream_to
from kubeproof.cluster._proxy.tokens import new_proxy_token, split_authorization
from kubeproof.cluster._proxy.tunnel import tunnel
from kubeproof.cluster._proxy.upstream import Upstream, end_to_end
from kubeproof.cluster._proxy.watches import EXPIRED, Watches, WatchRelay

HOST = "127.0.0.1"

_LARGEST_BODY = 16 << 20  # the API server's own limit is 3 MiB, and it should be the one to say so
_BROKEN = (aiohttp.ClientError, OSError)


class Server:
    """Made and used on the proxy's event loop. `observers` see each request after its reply and before any fault."""

    def __init__(self, kubeconfig: Path) -> None:
        self.token = new_proxy_token()
        self.upstream = Upstream(kubeconfig)
        self.log = Log()
        self.watches = Watches()
        self.faults: list[Fault] = []
        self.observers: list[Callable[[Exchange], None]] = []
        self.before_write: list[Callable[[Exchange], None]] = []
        """Called on another thread. The write waits until they return."""
        self.errors: list[Exception] = []
        self.events_come_first = False
        """Whether the reply to a write waits until the client has had that write's event."""
        self.older_view: OlderView | None = None
        self.writing: dict[asyncio.Task[web.StreamResponse], Exchange] = {}
        application = web.Application(client_max_size=_LARGEST_BODY)
        application.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)

    async def listen(self, context: ssl.SSLContext) -> int:
        await self._runner.setup()
        await web.TCPSite(self._runner, HOST, 0, ssl_context=context).start()
        return int(self._runner.addresses[0][1])

    async def close(self) -> None:
        self.watches.cut(None)
        await self._runner.cleanup()
        for task in self.writing:
            task.cancel()
        await self.upstream.close()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        offered, _ = split_authorization(request.headers.get("Authorization", ""))
        if not secrets.compare_digest(offered.encode(errors="replace"), self.token.encode()):
            return _status(failure(401, "Unauthorized", "Unauthorized"))
        payload, agent = await request.read(), request.headers.get("User-Agent", "")
        exchange = Exchange(request.method, request.path, dict(request.query), payload, agent)
        if not exchange.is_write:
            return await self._serve(request, exchange)
        # The server may commit a write whose sender has gone, so it is finished and recorded anyway.
        task = asyncio.create_task(self._serve(request, exchange))
        self.writing[task] = exchange
        task.add_done_callback(self.writing.pop)
        return await asyncio.shield(task)

    async def _serve(self, request: web.Request, exchange: Exchange) -> web.StreamResponse:
        exchange.kind = await self.upstream.kind_of(exchange)
        for prepare in self.before_write if exchange.is_write else ():
            await asyncio.to_thread(prepare, exchange)
        try:
            if exchange.verb == "watch" and self.older_view and "list" in exchange.verbs:
                exchange.fault = "422"
                return self._refuse(exchange, NO_STREAMING)
            if exchange.verb == "watch":
                return await self._serve_watch(request, exchange)
            if (refusal := await self._injected_refusal(exchange)) is not None:
                return refusal
            if "Upgrade" in request.headers:
                return await tunnel(request, exchange.payload, self.upstream, partial(self._record, exchange, reply={}))
            async with await self._forward(request, exchange) as reply:
                if reply.ok and "follow" in exchange.query:
                    self._record(exchange, reply.status, {})
                    return await stream_to(request, _chunks(reply), end_to_end(reply.headers))
                return await self._relay_reply(request, exchange, reply)
        except _BROKEN as error:
            return self._refuse(exchange, failure(502, "", f"kubeproof's proxy got no answer from the server: {error}"))

    async def _serve_watch(self, request: web.Request, exchange: Exchange) -> web.StreamResponse:
        """The server is asked first, so that no fault is spent on a watch that it refuses anyway."""
        async with await self._forward(request, exchange) as reply:
            if not reply.ok:
                return await self._relay_reply(request, exchange, reply)
            if (refusal := await self._injected_refusal(exchange)) is not None:
                return refusal
            relay = WatchRelay(exchange, self.watches)
            if self.watches.resumes_expired(exchange):
                exchange.fault = "expired"
                relay.end(EXPIRED)
            else:
                self.watches.relays.add(relay)
            self._record(exchange, reply.status, {})
            filling = asyncio.create_task(relay.fill(_chunks(reply)))
            try:
                if "Upgrade" in request.headers:
                    return await send_as_websocket(request, relay.output())
                return await stream_to(request, relay.output(), end_to_end(reply.headers))
            finally:
                self.watches.relays.discard(relay)
                filling.cancel()

    async def _forward(self, request: web.Request, exchange: Exchange) -> aiohttp.ClientResponse:
        query = self.older_view and self.older_view.query_for(exchange)
        target = str(request.rel_url.with_query(query)) if query else request.raw_path
        return await self.upstream.send(request.method, target, request.headers, exchange.payload)

    async def _injected_refusal(self, exchange: Exchange) -> web.Response | None:
        effect = await self._fire(exchange, after_commit=False)
        if not (effect and effect.code):
            return None
        response = self._refuse(exchange, effect.refusal(exchange))
        if effect.retry_after is not None:
            response.headers["Retry-After"] = str(effect.retry_after)
        return response

    async def _relay_reply(
        self, request: web.Request, exchange: Exchange, reply: aiohttp.ClientResponse
    ) -> web.Response:
        code, content = reply.status, await reply.read()
        if exchange.verb == "list":
            self.watches.note_list(exchange, content)
        parsed = parse_json(content) if exchange.is_write or code >= 400 else None
        self._observe(exchange, code, parsed if isinstance(parsed, dict) else {})
        if exchange.committed and await self._fire(exchange, after_commit=True) and request.transport:
            request.transport.abort()
        self.log.append(exchange)
        if self.events_come_first and exchange.committed and not exchange.fault:
            await self.watches.await_event(exchange)
        return web.Response(status=code, body=content, headers=end_to_end(reply.headers))

    async def _fire(self, exchange: Exchange, *, after_commit: bool) -> Effect | None:
        try:
            effect = fire_first_due(self.faults, exchange, after_commit=after_commit)
            if effect and effect.action:
                await asyncio.to_thread(effect.action, exchange)
        except Exception as error:  # the test's own `where` is broken, which must not pass for a fault
            self.errors.append(error)
            return None
        return effect

    def _refuse(self, exchange: Exchange, status: Obj) -> web.Response:
        self._record(exchange, status["code"], status)
        return _status(status)

    def _record(self, exchange: Exchange, code: int, reply: Obj) -> None:
        self._observe(exchange, code, reply)
        self.log.append(exchange)

    def _observe(self, exchange: Exchange, code: int, reply: Obj) -> None:
        exchange.set_reply(code, reply)
        for observe in self.observers:
            observe(exchange)


async def _chunks(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    with suppress(*_BROKEN):
        async for chunk in reply.content.iter_any():
            yield chunk


def _status(status: Obj) -> web.Response:
    return web.json_response(status, status=status["code"])
