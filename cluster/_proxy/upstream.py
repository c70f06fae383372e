"""The API server, reached with the controller's own credentials."""

import asyncio
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import aiohttp
from kubernetes import config
from multidict import CIMultiDict
from yarl import URL

from kubeproof.cluster._client import REQUEST_ERRORS, Api
from kubeproof.cluster._client.connection import Connection
from kubeproof.cluster._proxy.exchange import Exchange
from kubeproof.cluster._proxy.tokens import split_authorization

_HOP_HEADERS = {"connection", "content-encoding", "content-length", "keep-alive", "te", "transfer-encoding", "upgrade"}
_OUR_HEADERS = {"accept-encoding", "authorization", "expect", "host"}
# Clients decode a reply by its Content-Type, and JSON is one that we can read too.
_BINARY_TYPES = re.compile(r"application/(vnd\.kubernetes\.protobuf|cbor(-seq)?)")


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _HOP_HEADERS)


def _request_head(request_line: str, fields: Iterable[tuple[str, str]]) -> bytes:
    lines = [f"{request_line} HTTP/1.1", *(f"{name}: {value}" for name, value in fields), "", ""]
    return "\r\n".join(lines).encode(errors="surrogateescape")


class Upstream:
    """Made and used on the proxy's event loop."""

    def __init__(self, kubeconfig: Path) -> None:
        self.api = Api(kubeconfig)
        self._connection = Connection(kubeconfig)
        _, current = config.list_kube_config_contexts(str(kubeconfig))  # type: ignore[no-untyped-call]
        self.namespace: str | None = current["context"].get("namespace")
        self._kinds: dict[tuple[str, str], str] = {}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._connection.tls_context(), limit=0),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=30),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def send(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> aiohttp.ClientResponse:
        forwarded = self._forwarded(headers)
        if accepted := forwarded.popall("Accept", None):
            forwarded["Accept"] = _BINARY_TYPES.sub("application/json", ",".join(accepted))
        return await self._session.request(
            method,
            URL(self._connection.host + target, encoded=True),
            headers=forwarded,
            data=body or None,
            allow_redirects=False,
            proxy=self._connection.proxy or None,
            server_hostname=self._connection.tls_server_name,
        )

    async def send_upgrade(
        self, method: str, target: str, headers: Mapping[str, str], body: bytes
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """Send a request that asks for another protocol, on a connection of its own, which aiohttp cannot give."""
        server = URL(self._connection.host)
        reader, writer = await self._connect(server)
        upgrade = {"Connection": "Upgrade", "Upgrade": headers["Upgrade"], "Content-Length": str(len(body))}
        fields = [("Host", server.raw_authority), *self._forwarded(headers).items(), *upgrade.items()]
        writer.write(_request_head(f"{method} {server.raw_path.rstrip('/')}{target}", fields) + body)
        return reader, writer

    async def kind_of(self, exchange: Exchange) -> str:
        key = (exchange.api_version, exchange.resource)
        if exchange.resource and key not in self._kinds:
            with suppress(*REQUEST_ERRORS):
                await asyncio.to_thread(self._discover)
        return self._kinds.get(key, "")

    def served_kinds(self, wanted: str) -> set[str]:
        """Every kind that is served, read again unless `wanted` is known to be among them. Any thread may ask."""
        if wanted not in self._kinds.values():
            self._discover()
        return set(self._kinds.values())

    async def close(self) -> None:
        await self._session.close()
        self.api.close()

    def _forwarded(self, headers: Mapping[str, str]) -> CIMultiDict[str]:
        forwarded = end_to_end(headers)
        for name in _OUR_HEADERS:
            forwarded.popall(name, None)
        _, own_token = split_authorization(headers.get("Authorization", ""))
        forwarded.update({"Authorization": f"Bearer {own_token}"} if own_token else self._connection.authorization)
        return forwarded

    async def _connect(self, server: URL) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        first_hop = URL(self._connection.proxy) if self._connection.proxy else server
        is_tls_proxy = first_hop is not server and first_hop.scheme == "https"
        reader, writer = await asyncio.open_connection(first_hop.host, first_hop.port, ssl=is_tls_proxy or None)
        if first_hop is not server:
            address = f"{server.host_subcomponent}:{server.port}"
            fields = {"Host": address, **(self._connection.proxy_headers or {})}
            writer.write(_request_head(f"CONNECT {address}", fields.items()))
            await reader.readuntil(b"\r\n\r\n")  # after a refusal, the TLS handshake fails
        if server.scheme == "https":
            server_name = self._connection.tls_server_name or server.host
            await writer.start_tls(self._connection.tls_context(), server_hostname=server_name)
        return reader, writer

    def _discover(self) -> None:
        self._kinds = {(each.api_version, each.plural): each.kind for each in self.api.discovery.served()}
