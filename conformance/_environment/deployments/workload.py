"""Finding the Deployment or StatefulSet, and the container, that a `[deployments.NAME]` table means."""

from dataclasses import dataclass

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.objects import Obj, dig, in_namespace, namespace_of, title_of
from kubeproof.conformance._implementation import DeploymentSettings, Implementation, ImplementationError

_KINDS = ("Deployment", "StatefulSet")
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
_SIDECARS = ("kube-rbac-proxy",)


@dataclass(frozen=True)
class Workload:
    settings: DeploymentSettings
    manifest: Obj
    container_name: str

    @property
    def namespace(self) -> str:
        return str(dig(self.manifest, "metadata", "namespace") or "default")

    @property
    def template(self) -> Obj:
        return dict(self.manifest["spec"]["template"])

    @property
    def service_account(self) -> str:
        spec = self.template["spec"]
        return str(spec.get("serviceAccountName") or spec.get("serviceAccount") or "default")

    def container_in(self, pod: Obj) -> Obj:
        """Its container in a Pod, or in the Pod template."""
        return dict(next(each for each in pod["spec"]["containers"] if each["name"] == self.container_name))

    def is_selected_by(self, service: Obj) -> bool:
        selector = dig(service, "spec", "selector", default={})
        labels = dig(self.template, "metadata", "labels", default={})
        is_neighbour = (dig(service, "metadata", "namespace") or "default") == self.namespace
        return is_neighbour and bool(selector) and selector.items() <= labels.items()

    def port_number(self, port: int | str) -> int | None:
        """Resolve a port that may be given by name."""
        if isinstance(port, int):
            return port
        ports = (each for container in self.template["spec"]["containers"] for each in container.get("ports") or [])
        return next((each["containerPort"] for each in ports if each.get("name") == port), None)


def with_default_namespace(objects: list[Obj], implementation: Implementation) -> list[Obj]:
    """If a Deployment's manifest names no namespace and its table does, apply that as `kubectl apply -n` would."""
    homeless = {obj["metadata"].get("name") for obj in objects if obj["kind"] in _KINDS and not namespace_of(obj)}
    wanted = {each.namespace for each in implementation.deployments if each.namespace and each.name in homeless}
    if len(wanted) > 1:
        raise ImplementationError(
            f"{implementation.source}: objects that name no namespace cannot go to both "
            f"{' and '.join(sorted(wanted))}. Give those Deployments the same namespace."
        )
    if not wanted:
        return objects
    [namespace] = wanted
    return [obj if namespace_of(obj) else in_namespace(obj, namespace) for obj in objects]


def find_workloads(objects: list[Obj], implementation: Implementation) -> list[Workload]:
    """One for each table, in the file's order."""
    candidates = [obj for obj in objects if obj["kind"] in _KINDS and obj["apiVersion"].startswith("apps/")]
    workloads = []
    for settings in implementation.deployments:
        try:
            manifest = _find_manifest(candidates, settings)
            workloads.append(Workload(settings, manifest, _choose_container(manifest, settings.container)))
        except LookupError as error:
            raise ImplementationError(f"{implementation.source}: in [deployments.{settings.name}], {error}") from None
    return workloads


def _find_manifest(candidates: list[Obj], settings: DeploymentSettings) -> Obj:
    named = [obj for obj in candidates if obj["metadata"].get("name") == settings.name]
    # Of two manifests for one object, the later one holds.
    found = {title_of(obj): obj for obj in named if settings.namespace in (None, namespace_of(obj) or "default")}
    if len(found) > 1:
        raise LookupError(f"the name fits {' and '.join(found)}. Choose one with the key namespace.")
    if not found:
        where = f" in the namespace {settings.namespace}" if settings.namespace else ""
        hint = "" if named else did_you_mean(settings.name, [obj["metadata"].get("name", "") for obj in candidates])
        present = ", ".join(map(title_of, candidates)) or "none; add the one that runs the controller to install"
        raise LookupError(f"the manifests have no such Deployment or StatefulSet{where}.{hint} They have {present}.")
    return found.popitem()[1]


def _choose_container(manifest: Obj, wanted: str | None) -> str:
    template = dig(manifest, "spec", "template", default={})
    names: list[str] = [each.get("name", "") for each in dig(template, "spec", "containers", default=[])]
    if not names:
        raise LookupError(f"{title_of(manifest)} has no container.")
    if wanted and wanted not in names:
        raise LookupError(f"there is no container {wanted!r}.{did_you_mean(wanted, names)} It has {', '.join(names)}.")
    for choice in (wanted, dig(template, "metadata", "annotations", _DEFAULT_CONTAINER), "manager"):
        if choice in names:
            return str(choice)
    if len(main := [name for name in names if name not in _SIDECARS] or names) > 1:
        raise LookupError(f"the Pod has the containers {', '.join(names)}. Choose one with the key container.")
    return main[0]
