"""HTTP to one API server: credentials, deadlines and streams."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlencode

import urllib3
from kubernetes import config
from kubernetes.client.api_client import ApiClient
from kubernetes.client.configuration import Configuration

from kubeproof._formats.redaction import remember_secret
from kubeproof.cluster._client.errors import ApiError, Unreachable

__tracebackhide__ = True

DEADLINE = 30.0

_POOL_SIZE = 32
_CHUNK = 1 << 16
_LOOPBACK = "localhost,127.0.0.0/8,::1"


class Stream:
    """A reply that is read line by line, and that another thread may interrupt."""

    def __init__(self, response: urllib3.BaseHTTPResponse) -> None:
        self._response = response

    def lines(self) -> Iterator[bytes]:
        pending = b""
        try:
            with _unreachable("the stream broke"):
                for chunk in self._response.stream(None):
                    *lines, pending = (pending + chunk).split(b"\n")
                    yield from filter(None, lines)
        finally:
            self._response.close()
            self._response.release_conn()

    def interrupt(self) -> None:
        # close() would block until the server ends the stream.
        with suppress(OSError, RuntimeError, ValueError):
            self._response.shutdown()


class Transport:
    """Sends requests with the credentials of one kubeconfig, or of the Pod that it runs in."""

    def __init__(self, kubeconfig: Path | None) -> None:
        self.kubeconfig = kubeconfig
        self._client = self.new_official_client()

    def new_official_client(self) -> ApiClient:
        configuration = Configuration()
        if self.kubeconfig is None:
            config.load_incluster_config(configuration)  # type: ignore[no-untyped-call]
        else:
            config.load_kube_config(  # type: ignore[no-untyped-call]
                str(self.kubeconfig), client_configuration=configuration, persist_config=False
            )
        # The stock retries would repeat a refused request unseen.
        configuration.retries = False
        configuration.connection_pool_maxsize = _POOL_SIZE
        # kubectl never reaches loopback through HTTPS_PROXY either.
        configuration.no_proxy = f"{configuration.no_proxy or ''},{_LOOPBACK}"
        if credential := configuration.api_key.get("BearerToken"):
            remember_secret(credential.split()[-1])
        return _BoundedClient(configuration)

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = DEADLINE,
    ) -> tuple[int, bytes]:
        """Make one request. A refusal raises `ApiError`."""
        deadline = time.monotonic() + timeout
        with _unreachable(f"{method} {path} got no answer (deadline {timeout:.3g}s)"):
            response = self._open(method, path, query, body, headers, timeout)
            return response.status, _read(response, deadline)

    def stream(self, path: str, query: Mapping[str, str], *, silence: float) -> Stream:
        """Open a long reply, which breaks once the server has said nothing for `silence` seconds."""
        with _unreachable(f"GET {path} got no answer"):
            return Stream(self._open("GET", path, query, None, None, silence))

    def close(self) -> None:
        self._client.close()  # type: ignore[no-untyped-call]

    def _open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None,
        body: object,
        headers: Mapping[str, str] | None,
        timeout: float,
    ) -> urllib3.BaseHTTPResponse:
        target = f"{path}?{urlencode(query)}" if query else path
        payload = None if body is None else json.dumps(body, allow_nan=False, default=_refuse).encode()

        def attempt() -> urllib3.BaseHTTPResponse:
            return self._client.rest_client.pool_manager.request(
                method,
                self._client.configuration.host + target,
                body=payload,
                headers={**self._standing_headers(), **(headers or {})},
                timeout=urllib3.Timeout(total=max(timeout, 0.001)),
                preload_content=False,
            )

        response = attempt()
        if response.status == 401:
            # A token file may have been rotated, or a plugin's credential revoked before its time.
            response.drain_conn()
            self._client = self.new_official_client()
            response = attempt()
        if response.status >= 300:
            raise ApiError(response.status, _read(response, time.monotonic() + timeout))
        return response

    def _standing_headers(self) -> dict[str, str]:
        headers = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "kubeproof"}
        if credential := self._client.configuration.get_api_key_with_prefix("BearerToken", alias="authorization"):
            headers["Authorization"] = credential
        return headers


class _BoundedClient(ApiClient):
    """The official client, with a deadline on each request that is no stream."""

    def call_api(self, method: str, url: str, *args: Any, **options: Any) -> Any:
        if options.get("_request_timeout") is None and not any(f"{flag}=true" in url for flag in ("watch", "follow")):
            options["_request_timeout"] = DEADLINE
        return super().call_api(method, url, *args, **options)


def _refuse(value: object) -> NoReturn:
    fix = "Call .decode() on it" if isinstance(value, bytes) else "Give it as YAML would spell it"
    raise TypeError(f"An object cannot hold a {type(value).__name__}, only what JSON can. {fix}.")


def _read(response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
    # A socket's timeout starts afresh with each read, so alone it does not bound a reply that trickles.
    chunks = []
    while chunk := response.read1(_CHUNK):
        chunks.append(chunk)
        if time.monotonic() > deadline:
            response.close()
            raise TimeoutError("the reply was still arriving")
    response.release_conn()
    return b"".join(chunks)


@contextmanager
def _unreachable(what: str) -> Iterator[None]:
    try:
        yield
    except (urllib3.exceptions.HTTPError, OSError) as error:
        raise Unreachable(f"{what}: {error}") from None
