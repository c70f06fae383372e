"""Creating, using and deleting a kind cluster."""

import ipaddress
import json
import secrets
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from kubeproof._formats.objects import Obj, is_true
from kubeproof._formats.yaml_reader import read_documents
from kubeproof.cluster._client import REQUEST_ERRORS, Api, Query
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._host.ports import is_local
from kubeproof.cluster._host.process import Guard, Process
from kubeproof.cluster._polling import holds_within
from kubeproof.cluster._programs.find import find_kind, find_kubectl
from kubeproof.cluster._programs.inspection import version_of
from kubeproof.cluster._programs.versions import Version, parse_version, require_supported
from kubeproof.cluster._providers.garbage_collector import GarbageCollectorRestarter
from kubeproof.cluster._providers.kind_versions import (
    check_image,
    explain_failure,
    kind_to_fetch,
    kubernetes_of,
    node_image,
)
from kubeproof.cluster._providers.spec import ClusterSpec, StartedCluster, merged_flags

_READY_DEADLINE = 300.0
_DOCKER_DEADLINE = 60.0
_DESKTOP_HOST = "host.docker.internal"
# In the cluster's folder for as long as the cluster may exist: its name, and the path of the kind that created it.
_IDENTITY = "kind-cluster.json"


@dataclass(frozen=True)
class KindPlan:
    """All that decides which cluster kind creates."""

    kind: Path
    kind_version: Version
    image: str | None
    config: Obj


def plan_kind_cluster(spec: ClusterSpec) -> KindPlan:
    _require_extra_and_docker()
    config = _read_config(spec.kind_config)
    patch = _kubeadm_patch(spec, _has_one_control_plane(config))
    config["kubeadmConfigPatches"] = [*config.get("kubeadmConfigPatches", []), patch]
    wanted = parse_version(spec.version or "") if not spec.kind_image else ()
    named_image = spec.kind_image or _image_in(config)
    kind = find_kind(kind_to_fetch(wanted or kubernetes_of(named_image)))
    kind_version = version_of(kind, cure="Install kind again.")
    image = node_image(wanted, kind_version) if wanted else spec.kind_image
    check_image(image or named_image, kind_version)
    return KindPlan(kind, kind_version, image, config)


@contextmanager
def kind_cluster(spec: ClusterSpec, folder: Path) -> Iterator[StartedCluster]:
    plan = plan_kind_cluster(spec)
    with running_kind_cluster(plan, folder, is_kept=False):
        yield use_kind_cluster(plan, folder, spec.images)


@contextmanager
def running_kind_cluster(plan: KindPlan, folder: Path, *, is_kept: bool) -> Iterator[None]:
    """Create a cluster and wait for its Nodes. It is deleted at the end, even if this process is killed."""
    # kind reuses and deletes clusters by name, so ours is one that no other cluster has.
    name = f"kubeproof-{secrets.token_hex(5)}"
    (folder / _IDENTITY).write_text(json.dumps({"name": name, "kind": str(plan.kind)}))
    (folder / "kind.json").write_text(json.dumps(plan.config))
    which = [f"--name={name}", f"--kubeconfig={folder / 'kubeconfig'}"]

    with ExitStack() as stack:
        stack.callback(Guard([str(plan.kind), "delete", "cluster", *which]).dismiss)
        stack.callback(delete_kind_cluster, folder)
        # KindCluster.create() would outlive a killed run, and would lose kind's description of a failure.
        image = [f"--image={plan.image}"] if plan.image else []
        _run_kind(plan, folder, "create", "cluster", *which, *image, f"--config={folder / 'kind.json'}")
        api = stack.enter_context(closing(Api(folder / "kubeconfig")))
        if not holds_within(_READY_DEADLINE, partial(_is_ready, api)):
            raise ClusterError(
                f"kind's Nodes were not Ready after {_READY_DEADLINE:g}s. Has its config a network plugin?"
            )
        if _has_one_control_plane(plan.config):
            # Killing it is quicker, but works only once: after that the kubelet backs off for 10 s and more.
            restart = (
                partial(_replace_controller_manager, name)
                if is_kept
                else cache(partial(_kill_controller_manager, name))
            )
            stack.enter_context(GarbageCollectorRestarter(api, restart))
        yield


def use_kind_cluster(plan: KindPlan, folder: Path, images: Iterable[str]) -> StartedCluster:
    """Load the images into the running cluster of this folder, and describe it."""
    name = f"--name={_identity(folder)['name']}"
    for image in images:
        _run_kind(plan, folder, "load", "docker-image", name, "--", image)
    return StartedCluster(
        folder / "kubeconfig",
        _host_address(),
        save_logs=lambda to: _run_kind(plan, folder, "export", "logs", name, str(to.absolute())),
    )


def delete_kind_cluster(folder: Path) -> bool:
    """Delete the cluster of this folder. Returns whether it had one."""
    if not (folder / _IDENTITY).is_file():
        return False
    cluster = _kind_cluster_of(folder)
    try:
        cluster.delete()
    except subprocess.CalledProcessError:
        raise ClusterError(f"kind could not delete the cluster {cluster.name}. Is Docker running?") from None
    (folder / _IDENTITY).unlink()
    return True


def as_pytest_kind_cluster(kubeconfig: Path) -> Any:
    """pytest-kind's `KindCluster` for a cluster that kubeproof has created, as its own fixture would give it."""
    cluster = _kind_cluster_of(kubeconfig.parent)
    import pykube

    cluster.kubectl_path = find_kubectl()
    cluster.api = pykube.HTTPClient(pykube.KubeConfig.from_file(kubeconfig))
    return cluster


def _kind_cluster_of(folder: Path) -> Any:
    identity = _identity(folder)
    kind = Path(shutil.which(identity["kind"]) or find_kind())
    # Given an absolute path as its name, it keeps its files there and not in the user's project.
    cluster = _kind_cluster_class()(str(folder), kubeconfig=folder / "kubeconfig", kind_path=kind)
    cluster.name = identity["name"]
    return cluster


def _kind_cluster_class() -> Any:
    try:
        from pytest_kind import KindCluster
    except ImportError:
        raise ClusterError(
            "--kube-cluster=kind needs the extra: install kubeproof again as `kubeproof[kind]`."
        ) from None
    return KindCluster


def _identity(folder: Path) -> dict[str, str]:
    return dict(json.loads((folder / _IDENTITY).read_text()))


def _require_extra_and_docker() -> None:
    _kind_cluster_class()
    if not shutil.which("docker") or _docker("info").returncode:
        raise ClusterError(
            "--kube-cluster=kind needs Docker: start it, so that `docker info` works, or drop the option."
        )


def _has_one_control_plane(config: Obj) -> bool:
    return sum(node.get("role", "control-plane") == "control-plane" for node in config.get("nodes") or []) <= 1


def _image_in(config: Obj) -> str | None:
    return next((node["image"] for node in config.get("nodes") or [] if node.get("image")), None)


def _read_config(path: Path | None) -> Obj:
    if path is None:
        return {"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster"}
    documents = [document.value for document in read_documents(path.read_bytes(), source=str(path))]
    if len(documents) != 1 or not isinstance(documents[0], dict) or documents[0].get("kind") != "Cluster":
        raise ClusterError(f"{path} is no kind configuration: it must hold one object with `kind: Cluster`.")
    return documents[0]


def _kubeadm_patch(spec: ClusterSpec, has_one_control_plane: bool) -> str:
    flags = [flag.lstrip("-").partition("=") for flag in merged_flags(*spec.api_server_flags)]
    # Without leader election, a restarted controller manager need not wait for its old Lease to expire.
    manager = {"leader-elect": str(not has_one_control_plane).lower(), "kube-api-qps": "200", "kube-api-burst": "400"}
    return json.dumps(
        {
            "kind": "ClusterConfiguration",
            "apiServer": {"extraArgs": {name: value if given else "true" for name, given, value in flags}},
            "controllerManager": {"extraArgs": manager},
        }
    )


def _run_kind(plan: KindPlan, folder: Path, *arguments: str) -> None:
    with Process(f"kind {arguments[0]}", [plan.kind, *arguments], log=folder / "kind.log") as kind:
        if kind.wait():
            log = kind.log.read_text(errors="replace")
            explanation = explain_failure(plan.image or _image_in(plan.config), plan.kind_version, log)
            raise ClusterError("\n\n".join(filter(None, [kind.exit_report(), explanation])))


def _is_ready(api: Api) -> bool:
    with suppress(*REQUEST_ERRORS):
        require_supported(parse_version(api.server_version()), found_in="kind's node image")
        api.get(api.resource("ServiceAccount", "v1"), "default", "default")
        nodes = api.list(Query(api.resource("Node", "v1"))).items
        taints = [taint["key"] for node in nodes for taint in node["spec"].get("taints", [])]
        return (
            bool(nodes)
            and all(is_true(node, "Ready") for node in nodes)
            and "node.kubernetes.io/not-ready" not in taints
        )
    return False


def _kill_controller_manager(name: str) -> None:
    _docker("exec", f"{name}-control-plane", "pkill", "-KILL", "--full", "^kube-controller-manager ")


def _replace_controller_manager(name: str) -> None:
    """A changed static Pod manifest gives a new Pod, to which no back-off applies."""
    mark = "kubeproof.test/restart"
    edit = rf"\|{mark}|d; s|^  labels:$|&\n    {mark}: r{secrets.token_hex(4)}|"
    manifest = "/etc/kubernetes/manifests/kube-controller-manager.yaml"
    # The kubelet would take a temporary file in that folder for a second manifest.
    script = 'sed "$1" "$2" >/etc/kubernetes/edited.yaml && mv /etc/kubernetes/edited.yaml "$2"'
    _docker("exec", f"{name}-control-plane", "sh", "-c", script, "sh", edit, manifest)


def _host_address() -> str:
    """The gateway of kind's network is this machine, unless Docker runs in a virtual machine."""
    gateways = _docker(
        "network", "inspect", "kind", "--format={{range .IPAM.Config}}{{.Gateway}} {{end}}"
    ).stdout.split()
    ours = (gateway for gateway in gateways if ipaddress.ip_address(gateway).version == 4 and is_local(gateway))
    return next(ours, _DESKTOP_HOST)


def _docker(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["docker", *arguments], capture_output=True, text=True, timeout=_DOCKER_DEADLINE)
