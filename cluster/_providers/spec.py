"""The specification of a cluster, and what a provider returns once it has started one."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kubeproof.cluster._access import Provider
from kubeproof.cluster._programs.versions import explain_if_too_old, parse_version


@dataclass(frozen=True)
class ClusterSpec:
    provider: Provider = "embedded"
    version: str | None = None
    api_server_flags: tuple[str, ...] = ()
    keep: bool = False
    context: str | None = None
    webhook_host: str | None = None
    kind_image: str | None = None
    kind_config: Path | None = None
    images: tuple[str, ...] = ()
    simulations: tuple[str, ...] = ()
    pod_cidr: str | None = None


@dataclass(frozen=True)
class StartedCluster:
    kubeconfig: Path
    host_address: str | None
    # A description of the crash if one of the cluster's programs has died.
    crash_report: Callable[[], str | None] = lambda: None
    save_logs: Callable[[Path], None] = lambda _: None


def check_version(version: str) -> str:
    if not re.fullmatch(r"v?\d+\.\d+(\.\d+)?", version):
        raise ValueError(f"{version!r} is no Kubernetes release; give one such as 1.33 or 1.33.4")
    if explanation := explain_if_too_old(parse_version(version)):
        raise ValueError(explanation)
    return version.removeprefix("v")


def check_flag(flag: str) -> str:
    if not flag.startswith("--"):
        raise ValueError(f"{flag!r} is no flag; write it as --kube-apiserver-flag=--name=value")
    return flag


def merged_flags(*flags: str) -> list[str]:
    """A later flag replaces an earlier one of the same name, except that lists are joined."""
    merged: dict[str, str] = {}
    for flag in flags:
        name, _, value = flag.partition("=")
        is_list = name in merged and name.endswith(("-admission-plugins", "feature-gates", "runtime-config"))
        merged[name] = f"{merged[name]},{value}" if is_list else flag
    return list(merged.values())
