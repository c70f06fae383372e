"""How a kubeconfig's server is reached: the official client's settings, corrected where they differ from kubectl's."""

import ipaddress
import ssl
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

import urllib3
from kubernetes import config
from kubernetes.client.configuration import Configuration
from kubernetes.config.config_exception import ConfigException

from kubeproof._formats.redaction import remember_secret
from kubeproof.cluster._kubeconfig import read_current

__tracebackhide__ = True

# In seconds. An int, because the official client before release 37 ignores a float.
DEADLINE = 30

_POOL_SIZE = 32
# In a token's last five minutes the official client would run its exec plugin for each request.
_CREDENTIAL_CACHE_SECONDS = 1.0


class Connection(Configuration):
    """The settings from a kubeconfig or, given None, from the Pod that we run in."""

    def __init__(self, kubeconfig: Path | None) -> None:
        super().__init__()
        self.retries = False  # the default would silently repeat a request that was refused with 429
        self.connection_pool_maxsize = _POOL_SIZE
        self.proxy, self.no_proxy = "", ""
        self._credential: str | None = None
        self._credential_expiry = 0.0
        if kubeconfig is None:
            config.load_incluster_config(self)  # type: ignore[no-untyped-call]
        else:
            config.load_kube_config(  # type: ignore[no-untyped-call]
                str(kubeconfig), client_configuration=self, persist_config=False
            )
            if kubeconfig.is_file():  # and no list of files
                self.proxy = read_current(kubeconfig)[0].get("proxy-url")  # which older clients do not read
        self._use_proxy(self.proxy or _proxy_from_environment(self.host))

    def get_api_key_with_prefix(self, *args: Any, **options: Any) -> str | None:
        if time.monotonic() >= self._credential_expiry:
            # A token file often ends in a newline.
            self._credential = (super().get_api_key_with_prefix(*args, **options) or "").strip() or None
            self._credential_expiry = time.monotonic() + _CREDENTIAL_CACHE_SECONDS
            if self._credential:
                remember_secret(self._credential.split()[-1])
        return self._credential

    @property
    def authorization(self) -> dict[str, str]:
        """The header to send, if the user has a token or a password."""
        setting = self.auth_settings().get("BearerToken")
        return {"Authorization": setting["value"]} if setting and setting["value"] else {}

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

    def new_pool(self) -> urllib3.PoolManager:
        options: dict[str, Any] = {
            "maxsize": _POOL_SIZE,
            "retries": False,
            # One context for all connections: each watch needs a new one, and reading the files again doubles its cost.
            "ssl_context": self.tls_context(),
            "cert_reqs": ssl.CERT_REQUIRED if self.verify_ssl else ssl.CERT_NONE,
            "server_hostname": self.tls_server_name,
        }
        if self.proxy:
            return urllib3.ProxyManager(self.proxy, proxy_headers=self.proxy_headers, **options)
        return urllib3.PoolManager(**options)

    def _use_proxy(self, url: str | None) -> None:
        if not url:
            return
        try:
            proxy = urllib3.util.parse_url(url)
        except ValueError:  # its text is the URL, with the password
            raise ConfigException("its proxy's URL is malformed; percent-encode any @, / or # in a password") from None
        if (proxy.scheme or "").startswith("socks"):
            raise ConfigException("its proxy is a SOCKS proxy, and only HTTP ones are supported")
        self.proxy = proxy._replace(scheme=proxy.scheme or "http").url
        if proxy.auth:
            remember_secret(proxy.auth)
            self.proxy_headers = urllib3.make_headers(proxy_basic_auth=unquote(proxy.auth))


def _proxy_from_environment(server: str) -> str | None:
    """As with kubectl, loopback is never reached through it."""
    proxies, address = getproxies(), urlsplit(server)
    if address.scheme not in proxies or _is_loopback(address.hostname or ""):
        return None
    from requests.utils import should_bypass_proxies  # slow to import, and seldom needed

    return None if should_bypass_proxies(server, proxies.get("no", "")) else proxies[address.scheme]


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
