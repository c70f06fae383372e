"""A kind cluster that lives as long as the run."""

import ipaddress
import json
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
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
from kubeproof.cluster._providers.garbage_collector import GarbageCollectorRestarter
from kubeproof.cluster._providers.spec import ClusterSpec, StartedCluster, merged_flags

_READY_DEADLINE = 300.0
_DOCKER_DEADLINE = 60.0
_DESKTOP_HOST = "host.docker.internal"


@contextmanager
def kind_cluster(spec: ClusterSpec, folder: Path) -> Iterator[StartedCluster]:
    cluster = _describe(spec, folder)
    config = _read_config(spec.kind_config)
    has_one_manager = sum(node.get("role", "control-plane") == "control-plane" for node in config.get("nodes", [])) <= 1
    config["kubeadmConfigPatches"] = [*config.get("kubeadmConfigPatches", []), _kubeadm_patch(spec, has_one_manager)]
    (folder / "kind.json").write_text(json.dumps(config))
    which = [f"--name={cluster.name}", f"--kubeconfig={cluster.kubeconfig_path}"]

    with ExitStack() as stack:
        stack.callback(Guard([str(cluster.kind_path), "delete", "cluster", *which]).dismiss)
        stack.callback(cluster.delete)
        # KindCluster.create() would outlive a killed run, and loses kind's account of a failure.
        image = [f"--image={cluster.image}"] if cluster.image else []
        _run_kind(cluster, "create", "cluster", *which, *image, f"--config={folder / 'kind.json'}")
        for name in spec.images:
            _run_kind(cluster, "load", "docker-image", f"--name={cluster.name}", "--", name)
        api = stack.enter_context(closing(Api(cluster.kubeconfig_path)))
        if not holds_within(_READY_DEADLINE, partial(_is_ready, api)):
            raise ClusterError(
                f"kind's Nodes were not Ready after {_READY_DEADLINE:g}s. Has its config a network plugin?"
            )
        if has_one_manager:
            # Only once: after a second end, the kubelet would keep the manager down for 10 s and more.
            stack.enter_context(
                GarbageCollectorRestarter(api, cache(partial(_restart_controller_manager, cluster.name)))
            )
        yield StartedCluster(
            cluster.kubeconfig_path,
            _host_address(),
            save_logs=lambda to: _run_kind(cluster, "export", "logs", f"--name={cluster.name}", str(to.absolute())),
        )


def _describe(spec: ClusterSpec, folder: Path) -> Any:
    try:
        from pytest_kind import KindCluster
    except ImportError:
        raise ClusterError(
            "--kube-cluster=kind needs the extra: install kubeproof again as `kubeproof[kind]`."
        ) from None
    if not shutil.which("docker") or _docker("info").returncode:
        raise ClusterError(
            "--kube-cluster=kind needs Docker: start it, so that `docker info` works, or drop the option."
        )
    # Given an absolute path as its name, it keeps its files there and not in the user's project.
    cluster = KindCluster(
        str(folder),
        kubeconfig=folder / "kubeconfig",
        image=spec.kind_image or (spec.version and f"kindest/node:v{spec.version}"),
        kind_path=find_kind(),
        kubectl_path=find_kubectl(),
    )
    # It reuses and deletes by name, so ours is one that no other cluster has.
    cluster.name = f"kubeproof-{secrets.token_hex(5)}"
    return cluster


def _read_config(path: Path | None) -> Obj:
    if path is None:
        return {"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster"}
    documents = [document.value for document in read_documents(path.read_bytes(), source=str(path))]
    if len(documents) != 1 or not isinstance(documents[0], dict) or documents[0].get("kind") != "Cluster":
        raise ClusterError(f"{path} is no kind configuration: it must hold one object with `kind: Cluster`.")
    return documents[0]


def _kubeadm_patch(spec: ClusterSpec, has_one_manager: bool) -> str:
    flags = [flag.lstrip("-").partition("=") for flag in merged_flags(*spec.api_server_flags)]
    # Without an election, a restarted manager need not wait for its own Lease to run out.
    manager = {"leader-elect": str(not has_one_manager).lower(), "kube-api-qps": "200", "kube-api-burst": "400"}
    return json.dumps(
        {
            "kind": "ClusterConfiguration",
            "apiServer": {"extraArgs": {name: value if given else "true" for name, given, value in flags}},
            "controllerManager": {"extraArgs": manager},
        }
    )


def _run_kind(cluster: Any, *arguments: str) -> None:
    with Process(f"kind {arguments[0]}", [cluster.kind_path, *arguments], log=cluster.path / "kind.log") as kind:
        if kind.wait():
            raise ClusterError(kind.exit_report())


def _is_ready(api: Api) -> bool:
    with suppress(*REQUEST_ERRORS):
        api.get(api.resource("ServiceAccount", "v1"), "default", "default")
        nodes = api.list(Query(api.resource("Node", "v1"))).items
        taints = [taint["key"] for node in nodes for taint in node["spec"].get("taints", [])]
        return (
            bool(nodes)
            and all(is_true(node, "Ready") for node in nodes)
            and "node.kubernetes.io/not-ready" not in taints
        )
    return False


def _restart_controller_manager(name: str) -> None:
    _docker("exec", f"{name}-control-plane", "pkill", "-KILL", "--full", "^kube-controller-manager ")


def _host_address() -> str:
    """The gateway of kind's network is this machine, unless the engine runs in a virtual one."""
    gateways = _docker(
        "network", "inspect", "kind", "--format={{range .IPAM.Config}}{{.Gateway}} {{end}}"
    ).stdout.split()
    ours = (gateway for gateway in gateways if ipaddress.ip_address(gateway).version == 4 and is_local(gateway))
    return next(ours, _DESKTOP_HOST)


def _docker(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["docker", *arguments], capture_output=True, text=True, timeout=_DOCKER_DEADLINE)
