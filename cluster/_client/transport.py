"""HTTP to one API server: requests with deadlines, and streams."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlencode

import urllib3

from kubeproof.cluster._client.connection import DEADLINE, Connection
from kubeproof.cluster._client.errors import ApiError, Unreachable

__tracebackhide__ = True

_CHUNK = 1 << 16
_HEADERS = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "kubeproof"}


class Stream:
    """A reply that is read line by line, and that another thread may interrupt."""

    def __init__(self, response: urllib3.BaseHTTPResponse) -> None:
        self._response = response
        self._is_interrupted = False

    def lines(self) -> Iterator[bytes]:
        pending = b""
        try:
            with _unreachable("the stream broke"):
                for chunk in self._response.stream(None):
                    *lines, pending = (pending + chunk).split(b"\n")
                    yield from filter(None, lines)
        except (AttributeError, ValueError):
            # What Python's TLS socket raises if it is shut down just as a read begins.
            if not self._is_interrupted:
                raise
            raise Unreachable("the stream was interrupted") from None
        finally:
            self._response.close()
            self._response.release_conn()

    def interrupt(self) -> None:
        self._is_interrupted = True
        # close() would block until the server ends the stream.
        with suppress(OSError, RuntimeError, ValueError):
            self._response.shutdown()


class Transport:
    """Sends requests with the credentials of one kubeconfig, or of the Pod that it runs in."""

    def __init__(self, kubeconfig: Path | None) -> None:
        self.kubeconfig = kubeconfig
        self._connect()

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
        """Open a streamed reply. Reading it fails once the server has sent nothing for `silence` seconds."""
        with _unreachable(f"GET {path} got no answer"):
            return Stream(self._open("GET", path, query, None, None, silence))

    def close(self) -> None:
        self._pool.clear()

    def _connect(self) -> None:
        connection = Connection(self.kubeconfig)
        self._connection, self._pool = connection, connection.new_pool()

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
        payload = None if body is None else json.dumps(body, allow_nan=False, default=_refuse_non_json).encode()

        def attempt() -> urllib3.BaseHTTPResponse:
            return self._pool.request(
                method,
                self._connection.host + target,
                body=payload,
                headers={**_HEADERS, **self._connection.authorization, **(headers or {})},
                timeout=urllib3.Timeout(total=max(timeout, 0.001)),
                preload_content=False,
            )

        response = attempt()
        if response.status == 401:
            # A token file may have been rotated, or a plugin's credential revoked before its time.
            response.drain_conn()
            self._connect()
            response = attempt()
        if response.status >= 300:
            raise ApiError(response.status, _read(response, time.monotonic() + timeout))
        return response


def _refuse_non_json(value: object) -> NoReturn:
    fix = "Call .decode() on it" if isinstance(value, bytes) else "Give it as YAML would spell it"
    raise TypeError(f"An object cannot hold a {type(value).__name__}, only what JSON can. {fix}.")


def _read(response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
    # A socket's timeout starts afresh with each read, so it does not limit a reply that arrives slowly.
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
