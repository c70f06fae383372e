"""Sending a long reply, such as a watch, to the client: as an HTTP stream or over a WebSocket."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress

from aiohttp import web


async def stream_to(
    request: web.Request, chunks: AsyncIterator[bytes], headers: Mapping[str, str]
) -> web.StreamResponse:
    response = web.StreamResponse(headers=headers)
    with suppress(OSError):  # the client has gone
        await response.prepare(request)
        async for chunk in chunks:
            await response.write(chunk)
    return response


async def send_as_websocket(request: web.Request, chunks: AsyncIterator[bytes]) -> web.WebSocketResponse:
    """Each line is one text message, as the API server sends a watch's events to fabric8 and to browsers."""
    socket = web.WebSocketResponse(compress=False)

    async def send() -> None:
        with suppress(OSError):
            async for chunk in chunks:
                for line in chunk.splitlines(keepends=True):
                    await socket.send_str(line.decode())
            await socket.close()

    await socket.prepare(request)
    sending = asyncio.create_task(send())
    try:
        async for _ in socket:  # reading answers the client's pings, and ends when either side closes
            pass
    finally:
        sending.cancel()
    return socket
