"""Passing an upgraded connection through unread: exec, attach and port-forward, over SPDY or WebSocket."""

import asyncio
from collections.abc import Callable
from contextlib import closing, suppress

from aiohttp import web

from kubeproof.cluster._proxy.upstream import Upstream

_END_OF_HEADERS = b"\r\n\r\n"
_SWITCHING_PROTOCOLS = 101
_CHUNK = 1 << 16


class _ClientSide(asyncio.StreamReaderProtocol):
    """Takes a connection over from aiohttp, which still has to learn of its end."""

    def __init__(self, reader: asyncio.StreamReader, replaced: asyncio.BaseProtocol) -> None:
        super().__init__(reader)
        self._replaced = replaced

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._replaced.connection_lost(exc)


async def tunnel(
    request: web.Request, body: bytes, upstream: Upstream, on_reply: Callable[[int], None]
) -> web.StreamResponse:
    """Forward the request, give the reply's status code to `on_reply`, and copy bytes until either side closes."""
    from_server, to_server = await upstream.send_upgrade(request.method, request.raw_path, request.headers, body)
    with closing(to_server):
        try:
            head = await from_server.readuntil(_END_OF_HEADERS)
        except asyncio.IncompleteReadError:
            raise ConnectionResetError("it closed the connection") from None
        code = int(head.split()[1])
        on_reply(code)
        if transport := request.transport:
            from_client = asyncio.StreamReader()
            protocol = _ClientSide(from_client, transport.get_protocol())
            transport.set_protocol(protocol)
            protocol.connection_made(transport)
            to_client = asyncio.StreamWriter(transport, protocol, from_client, asyncio.get_running_loop())
            if code == _SWITCHING_PROTOCOLS:
                to_client.write(head)
                await asyncio.gather(_copy(from_server, to_client), _copy(from_client, to_server))
            else:
                # A further request on this connection would bypass the proxy, so the refusal is its last reply.
                to_client.write(head.removesuffix(b"\r\n") + b"Connection: close" + _END_OF_HEADERS)
                await _copy(from_server, to_client)
    return web.Response()  # never sent, as the connection is closed


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while chunk := await reader.read(_CHUNK):
            writer.write(chunk)
            await writer.drain()
