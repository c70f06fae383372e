"""The places where an object tells the API server to call a Service: webhooks, conversion and APIServices."""

import base64
from dataclasses import dataclass

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster._internal import is_crd
from kubeproof.conformance._environment.webhooks import is_webhook_configuration


@dataclass(frozen=True)
class ServiceReference:
    """A view of the part of an object that has `service` and `caBundle`. Changes to `config` change the object."""

    config: Obj

    @property
    def service(self) -> tuple[str, str]:
        return self.config["service"]["namespace"], self.config["service"]["name"]

    @property
    def port(self) -> int:
        return int(self.config["service"].get("port") or 443)

    @property
    def dns_name(self) -> str:
        namespace, name = self.service
        return f"{name}.{namespace}.svc"

    @property
    def authority(self) -> bytes | None:
        """What the API server trusts. None if it accepts any certificate."""
        return None if self.config.get("insecureSkipTLSVerify") else base64.b64decode(self.config.get("caBundle") or "")

    @property
    def lacks_authority(self) -> bool:
        """Manifests often hold a placeholder, such as an encoded newline."""
        return self.authority is not None and b"BEGIN CERTIFICATE" not in self.authority


def is_api_service(obj: Obj) -> bool:
    return (obj["apiVersion"], obj["kind"]) == ("apiregistration.k8s.io/v1", "APIService")


def is_never_called(obj: Obj) -> bool:
    """A CRD that has one version has nothing to convert."""
    return is_crd(obj) and len(obj["spec"]["versions"]) == 1


def service_references(obj: Obj) -> list[ServiceReference]:
    configs = []
    if is_webhook_configuration(obj):
        configs = [hook.get("clientConfig") for hook in obj.get("webhooks") or []]
    elif is_crd(obj):
        configs = [dig(obj, "spec", "conversion", "webhook", "clientConfig")]
    elif is_api_service(obj):
        configs = [obj.get("spec")]
    return [ServiceReference(config) for config in configs if dig(config, "service")]
