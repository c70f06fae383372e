"""The HTTP side: takes a request, consults the faults, asks the API server, and records what happened."""

import asyncio
import secrets
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path

import aiohttp
from aiohttp import web

from kubeproof._formats.objects import Obj
from kubeproof.cluster._proxy.exchange import Exchange, failure, parse_json
from kubeproof.cluster._proxy.faults import Effect, Fault, strike
from kubeproof.cluster._proxy.log import Log
from kubeproof.cluster._proxy.upstream import Upstream, end_to_end
from kubeproof.cluster._proxy.watches import EXPIRED, Relay, Watches

HOST = "127.0.0.1"

_LARGEST_BODY = 16 << 20  # the API server's own limit is 3 MiB, and it should be the one to say so
_BROKEN = (aiohttp.ClientError, OSError)


class Server:
    """Made and used on the proxy's event loop. `observers` see each request after its reply and before any fault."""

    def __init__(self, kubeconfig: Path) -> None:
        self.token = secrets.token_urlsafe()
        self.upstream = Upstream(kubeconfig)
        self.log = Log()
        self.watches = Watches()
        self.faults: list[Fault] = []
        self.observers: list[Callable[[Exchange], None]] = []
        self.errors: list[Exception] = []
        self.events_come_first = False
        """Whether the reply to a write waits until the client has had that write's event."""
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
        offered = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(offered, f"Bearer {self.token}".encode()):
            return _status(failure(401, "Unauthorized", "Unauthorized"))
        payload, agent = await request.read(), request.headers.get("User-Agent", "")
        exchange = Exchange(request.method, request.path, dict(request.query), payload, agent)
        if not exchange.is_write:
            return await self._serve(request, exchange)
        # The server may commit a write whose sender has gone, so it is seen through to its record.
        task = asyncio.create_task(self._serve(request, exchange))
        self.writing[task] = exchange
        task.add_done_callback(self.writing.pop)
        return await asyncio.shield(task)

    async def _serve(self, request: web.Request, exchange: Exchange) -> web.StreamResponse:
        exchange.kind = await self.upstream.kind_of(exchange)
        effect = await self._strike(exchange, after_commit=False)
        if effect and effect.code:
            response = self._refuse(exchange, effect.refusal(exchange))
            if effect.retry_after is not None:
                response.headers["Retry-After"] = str(effect.retry_after)
            return response
        if "Upgrade" in request.headers:
            return self._refuse(exchange, failure(501, "", "kubeproof's proxy carries no exec, attach or port-forward"))
        if exchange.verb == "watch" and self.watches.resumes_expired(exchange):
            exchange.fault = "expired"
            self._record(exchange, 200, {})
            return web.Response(body=EXPIRED, content_type="application/json")
        try:
            reply = await self.upstream.send(request.method, request.raw_path, request.headers, exchange.payload)
            async with reply:
                if reply.ok and (exchange.verb == "watch" or "follow" in exchange.query):
                    return await self._stream(request, exchange, reply)
                content = await reply.read()
        except _BROKEN as error:
            return self._refuse(exchange, failure(502, "", f"kubeproof's proxy got no answer from the server: {error}"))
        await self._conclude(request, exchange, reply.status, content)
        return web.Response(status=reply.status, body=content, headers=end_to_end(reply.headers))

    async def _conclude(self, request: web.Request, exchange: Exchange, code: int, content: bytes) -> None:
        if exchange.verb == "list":
            self.watches.note_list(exchange, content)
        parsed = parse_json(content) if exchange.is_write or code >= 400 else None
        self._settle(exchange, code, parsed if isinstance(parsed, dict) else {})
        if exchange.committed and await self._strike(exchange, after_commit=True) and request.transport:
            request.transport.abort()
        self.log.append(exchange)
        if self.events_come_first and exchange.committed and not exchange.fault:
            await self.watches.await_event(exchange)

    async def _stream(
        self, request: web.Request, exchange: Exchange, reply: aiohttp.ClientResponse
    ) -> web.StreamResponse:
        response = web.StreamResponse(headers=end_to_end(reply.headers))
        relay = Relay(exchange, self.watches)
        if exchange.verb == "watch":
            self.watches.relays.add(relay)
        self._record(exchange, reply.status, {})
        filling = asyncio.create_task(relay.fill(_chunks(reply)))
        try:
            with suppress(*_BROKEN):
                await response.prepare(request)
                async for events in relay.output():
                    await response.write(events)
        finally:
            self.watches.relays.discard(relay)
            filling.cancel()
        return response

    async def _strike(self, exchange: Exchange, *, after_commit: bool) -> Effect | None:
        try:
            effect = strike(self.faults, exchange, after_commit=after_commit)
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
        self._settle(exchange, code, reply)
        self.log.append(exchange)

    def _settle(self, exchange: Exchange, code: int, reply: Obj) -> None:
        exchange.settle(code, reply)
        for observe in self.observers:
            observe(exchange)


async def _chunks(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    with suppress(*_BROKEN):
        async for chunk in reply.content.iter_any():
            yield chunk


def _status(status: Obj) -> web.Response:
    return web.json_response(status, status=status["code"])
