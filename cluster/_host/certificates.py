"""A throw-away certificate authority. Keys are elliptic, as those take no time to make."""

import base64
import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from kubeproof.cluster._kubeconfig import write_private

# The names under which a Pod may call the API server.
IN_CLUSTER_NAMES = ("kubernetes.default.svc", "kubernetes.default.svc.cluster.local")

_LIFETIME = timedelta(days=365)
_CLOCK_SKEW = timedelta(hours=1)


class CertificateAuthority:
    def __init__(self) -> None:
        self._key = _new_key()
        self._name = _name("kubeproof authority")
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)  # signs certificates
        certificate = (
            self._draft(self._name, self._key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(usage, critical=True)
        )
        self.pem = self._sign(certificate)

    @property
    def bundle(self) -> str:
        """The authority's certificate as kubeconfigs and webhook configurations spell it."""
        return base64.b64encode(self.pem.encode()).decode()

    def issue(self, folder: Path, stem: str, *hosts: str) -> tuple[Path, Path]:
        """Write `<stem>.crt` and `<stem>.key`, good for serving as `hosts` and as a client."""
        key = _new_key()
        purposes = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
        certificate = (
            self._draft(_name(stem), key)
            .add_extension(x509.SubjectAlternativeName(map(_host_name, hosts)), critical=False)
            .add_extension(purposes, critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )
        return write_private(folder / f"{stem}.crt", self._sign(certificate)), write_key(folder / f"{stem}.key", key)

    def _draft(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - _CLOCK_SKEW, now + _LIFETIME
        )
        return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)

    def _sign(self, draft: x509.CertificateBuilder) -> str:
        return draft.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def write_key(path: Path, key: ec.EllipticCurvePrivateKey | None = None) -> Path:
    """Write `key`, or a new one."""
    pem = (key or _new_key()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    return write_private(path, pem.decode())


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
