"""Serving certificates, supplied where the manifests expect another program to supply them."""

import base64
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from kubeproof._formats.objects import Obj, dig, is_kind, title_of
from kubeproof.cluster._internal import CertificateAuthority
from kubeproof.conformance._environment.deployments.service_references import is_never_called, service_references
from kubeproof.conformance._environment.deployments.workload import Workload
from kubeproof.conformance._environment.sandbox import Mount

_INJECT_FROM_CERTIFICATE = "cert-manager.io/inject-ca-from"
_INJECT_FROM_SECRET = "cert-manager.io/inject-ca-from-secret"
_OPENSHIFT_SECRET = tuple(f"service.{stage}.openshift.io/serving-cert-secret-name" for stage in ("beta", "alpha"))
_NAMES_A_CERTIFICATE = re.compile("cert|tls|webhook|admission")
# The folders in which the Operator Lifecycle Manager mounts a certificate, and the stem of its file names.
_OLM_FOLDERS = {"/tmp/k8s-webhook-server/serving-certs": "tls", "/apiserver.local.config/certificates": "apiserver"}


class Certificates:
    """Stands in for cert-manager, for OpenShift's service CA, for a chart's certificate Job, and for OLM.

    cert-manager's authority is injected only where an annotation asks for it, so that a missing annotation fails as
    it would on a real cluster. The others sign with `fallback_authority`, which is injected once it is seen in use.
    """

    def __init__(self, objects: list[Obj], workloads: list[Workload], folder: Path) -> None:
        self._objects, self._workloads, self._folder = objects, workloads, folder
        self._cert_manager = CertificateAuthority()
        self.fallback_authority = CertificateAuthority()
        self._certificates = {
            _key(obj): obj
            for obj in objects
            if obj["kind"] == "Certificate" and obj["apiVersion"].startswith("cert-manager.io/")
        }
        self._secrets = {_key(obj): obj for obj in objects if is_kind(obj, "Secret")}
        self.secrets: list[Obj] = []
        for secret in self._issue_secrets():
            self._secrets[_key(secret)] = secret
            self.secrets.append(secret)

    def inject_authority(self, obj: Obj) -> None:
        """Do in place what cert-manager's annotations ask. They are removed, or a real one would undo it."""
        if not (references := service_references(obj)):
            return
        annotations, bundle = dig(obj, "metadata", "annotations", default={}), None
        if source := annotations.pop(_INJECT_FROM_CERTIFICATE, None):
            if source not in self._certificates and not is_never_called(obj):
                raise ValueError(
                    f"{title_of(obj)} takes its caBundle from the Certificate {source}, which is not in the manifests. "
                    f"They have: {', '.join(self._certificates) or 'none'}."
                )
            bundle = self._cert_manager.bundle
        elif source := annotations.pop(_INJECT_FROM_SECRET, None):
            bundle = dig(self._secrets.get(source), "data", "ca.crt")
        for reference in references:
            if bundle and reference.authority is not None:
                reference.config["caBundle"] = bundle
            elif reference.lacks_authority:
                reference.config.pop("caBundle", None)  # a CRD with a placeholder is not served

    def default_mounts(self, workload: Workload) -> list[Mount]:
        """For a webhook server that has no authority in its manifests, and no Secret to read a certificate from."""
        if not (names := self._names_without_authority(workload)) or any(_mounted_secrets(workload)):
            return []
        container, mounts = workload.container_in(workload.template), []
        taken = {Path(mount["mountPath"]) for mount in container.get("volumeMounts") or []}
        for mount_path, stem in _OLM_FOLDERS.items():
            if Path(mount_path) not in taken:
                folder = Path(tempfile.mkdtemp(dir=self._folder))
                self.fallback_authority.issue(folder, stem, *names)
                mounts.append(Mount(folder, Path(mount_path)))
        return mounts

    def _issue_secrets(self) -> Iterator[Obj]:
        for certificate in self._certificates.values():
            spec = certificate.get("spec") or {}
            if not spec.get("secretName"):
                raise ValueError(f"{title_of(certificate)} has no spec.secretName.")
            names = [*(spec.get("dnsNames") or []), *(spec.get("ipAddresses") or [])] or [spec["secretName"]]
            yield self._secret(self._cert_manager, _namespace(certificate), spec["secretName"], names)
        for service in (obj for obj in self._objects if is_kind(obj, "Service")):
            for name in filter(None, (dig(service, "metadata", "annotations", key) for key in _OPENSHIFT_SECRET)):
                dns_name = f"{service['metadata']['name']}.{_namespace(service)}.svc"
                yield self._secret(self.fallback_authority, _namespace(service), name, _with_suffix([dns_name]))
        for workload in self._workloads:
            names = self._names_without_authority(workload)
            for name, is_optional in _mounted_secrets(workload):
                # The Pod cannot start without it, so the controller does not make it itself.
                is_awaited = not is_optional and f"{workload.namespace}/{name}" not in self._secrets
                if names and is_awaited and _NAMES_A_CERTIFICATE.search(name):
                    secret = self._secret(self.fallback_authority, workload.namespace, name, names)
                    # kube-webhook-certgen, the usual Job, has other names for the keys.
                    data = secret["data"]
                    data |= {"ca": data["ca.crt"], "cert": data["tls.crt"], "key": data["tls.key"]}
                    yield secret

    def _names_without_authority(self, workload: Workload) -> list[str]:
        """The DNS names under which the API server is to call the workload, with nothing said of whom to trust."""
        services = {_key(obj) for obj in self._objects if is_kind(obj, "Service") and workload.is_selected_by(obj)}
        names = {
            reference.dns_name
            for obj in self._objects
            if not dig(obj, "metadata", "annotations", _INJECT_FROM_CERTIFICATE)
            for reference in service_references(obj)
            if "/".join(reference.service) in services and reference.lacks_authority
        }
        return _with_suffix(sorted(names))

    def _secret(self, authority: CertificateAuthority, namespace: str, name: str, hosts: list[str]) -> Obj:
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            files = authority.issue(Path(scratch), "tls", *hosts)
            data = {file.name: base64.b64encode(file.read_bytes()).decode() for file in files}
        return {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, "namespace": namespace},
            # A Secret's type cannot change, and the manifests may hold an empty one of this name.
            "type": self._secrets.get(f"{namespace}/{name}", {"type": "kubernetes.io/tls"}).get("type", "Opaque"),
            "data": data | {"ca.crt": authority.bundle},
        }


def _mounted_secrets(workload: Workload) -> Iterator[tuple[str, bool]]:
    """The name of each, and whether it is optional."""
    mounted = {mount["name"] for mount in workload.container_in(workload.template).get("volumeMounts") or []}
    for volume in workload.template["spec"].get("volumes") or []:
        for source in dig(volume, "projected", "sources", default=[volume]) if volume["name"] in mounted else []:
            if secret := source.get("secret"):
                yield secret.get("secretName") or secret.get("name", ""), bool(secret.get("optional"))


def _with_suffix(dns_names: list[str]) -> list[str]:
    return [*dns_names, *(f"{name}.cluster.local" for name in dns_names)]


def _namespace(obj: Obj) -> str:
    return str(dig(obj, "metadata", "namespace") or "default")


def _key(obj: Obj) -> str:
    return f"{_namespace(obj)}/{obj['metadata'].get('name')}"
