"""How a kubeconfig's server is reached: the official client's settings, put right where it differs from kubectl."""

import ssl
import time
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

import urllib3
from kubernetes import config
from kubernetes.client.api_client import ApiClient
from kubernetes.client.configuration import Configuration
from kubernetes.client.rest import should_bypass_proxies
from kubernetes.config.config_exception import ConfigException

from kubeproof._formats.redaction import remember_secret

__tracebackhide__ = True

DEADLINE = 30.0

_POOL_SIZE = 32
_LOOPBACK = "localhost,127.0.0.0/8,::1"
# In a token's last five minutes the official client runs its plugin for each request.
_CREDENTIAL_SECONDS = 1.0


class Connection(Configuration):
    """From a kubeconfig, or with None from the Pod that we run in."""

    def __init__(self, kubeconfig: Path | None) -> None:
        # The stock retries would repeat a refused request unseen.
        super().__init__(retries=False, proxy="", no_proxy="", connection_pool_maxsize=_POOL_SIZE)
        self._credential: str | None = None
        self._credential_is_due = 0.0
        if kubeconfig is None:
            config.load_incluster_config(self)  # type: ignore[no-untyped-call]
        else:
            config.load_kube_config(  # type: ignore[no-untyped-call]
                str(kubeconfig), client_configuration=self, persist_config=False
            )
        self._choose_proxy()

    def get_api_key_with_prefix(self, identifier: str, alias: str | None = None) -> str | None:
        if time.monotonic() >= self._credential_is_due:
            # A token file often ends in a newline.
            self._credential = (super().get_api_key_with_prefix(identifier, alias) or "").strip() or None
            self._credential_is_due = time.monotonic() + _CREDENTIAL_SECONDS
            if self._credential:
                remember_secret(self._credential.split()[-1])
        return self._credential

    @property
    def authorization(self) -> dict[str, str]:
        credential = self.get_api_key_with_prefix("BearerToken", alias="authorization")
        return {"Authorization": credential} if credential else {}

    def tls_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # Not VERIFY_X509_STRICT, which Python 3.13 would add: many clusters' older certificates fail it.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if not self.verify_ssl:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif self.ssl_ca_cert:
            context.load_verify_locations(self.ssl_ca_cert)
        elif self.host.startswith("https:"):
            context.load_default_certs()
        if self.cert_file:
            context.load_cert_chain(self.cert_file, self.key_file)
        return context

    def _choose_proxy(self) -> None:
        """The kubeconfig's `proxy-url` always holds. The environment's proxy is never used for loopback."""
        environment = getproxies()
        if not (self.proxy or should_bypass_proxies(self.host, f"{environment.get('no', '')},{_LOOPBACK}")):
            self.proxy = environment.get(urlsplit(self.host).scheme)
        if not self.proxy:
            return
        try:
            proxy = urllib3.util.parse_url(self.proxy)
        except ValueError:  # whose text is the URL, with its password
            raise ConfigException("its proxy's URL is malformed; percent-encode any @, / or # in a password") from None
        self.proxy = proxy._replace(scheme=proxy.scheme or "http").url
        if (proxy.scheme or "").startswith("socks"):
            raise ConfigException("its proxy is a SOCKS proxy, and only HTTP ones are supported")
        if proxy.auth:
            remember_secret(proxy.auth)
            self.proxy_headers = urllib3.make_headers(proxy_basic_auth=unquote(proxy.auth))


class OfficialClient(ApiClient):
    """With a deadline on each request that is no stream."""

    def __init__(self, kubeconfig: Path | None) -> None:
        self.connection = Connection(kubeconfig)
        super().__init__(self.connection)
        # One context for all connections: each wait ends one, and reading the files again would double its cost.
        files = dict.fromkeys(("ca_certs", "cert_file", "key_file"))
        self.rest_client.pool_manager.connection_pool_kw |= files | {"ssl_context": self.connection.tls_context()}

    def call_api(self, method: str, url: str, *args: Any, **options: Any) -> Any:
        if options.get("_request_timeout") is None and not any(f"{flag}=true" in url for flag in ("watch", "follow")):
            options["_request_timeout"] = DEADLINE
        return super().call_api(method, url, *args, **options)
