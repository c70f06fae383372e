"""The official client that tests get as `kube.api_client`."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from kubernetes.client.api_client import ApiClient

from kubeproof._formats.redaction import remember_secrets
from kubeproof.cluster._client.connection import DEADLINE, Connection

__tracebackhide__ = True


class OfficialClient(ApiClient):
    """Adds a default timeout to each request, except watches and followed logs. Secrets that it sees are masked."""

    def __init__(self, kubeconfig: Path | None) -> None:
        super().__init__(Connection(kubeconfig))

    def call_api(self, *args: Any, **options: Any) -> Any:
        if options.get("_request_timeout") is None and not _is_stream(args, options):
            options["_request_timeout"] = DEADLINE
        # Depending on the client's release, the body is given by position or by name, as a dict or as a model.
        if any(isinstance(each, str) and "/secrets" in each for each in (*args[:2], options.get("url"))):
            bodies = [each for each in (*args, options.get("body")) if isinstance(each, dict) or hasattr(each, "data")]
            self._remember_secrets(bodies)
        return super().call_api(*args, **options)

    def deserialize(self, *args: Any, **options: Any) -> Any:
        result = super().deserialize(*args, **options)
        if type(result).__name__ in ("V1Secret", "V1SecretList"):
            self._remember_secrets(getattr(result, "items", [result]))
        return result

    def _remember_secrets(self, secrets: list[Any]) -> None:
        for secret in secrets:
            fields = self.sanitize_for_serialization(secret)  # type: ignore[no-untyped-call]
            remember_secrets({**fields, "kind": "Secret"})


def _is_stream(args: tuple[Any, ...], options: dict[str, Any]) -> bool:
    """Since release 37 the arguments start with (method, url). Before, with (path, method, path_params, query)."""
    url = options.get("url") or "".join(args[1:2])
    if "://" in url:
        query = parse_qsl(urlsplit(url).query)
    else:
        query = options.get("query_params") or (args[3] if len(args) > 3 else None) or []
    parameters = dict(query)
    return any(str(parameters.get(name)).lower() in ("true", "1") for name in ("watch", "follow"))
