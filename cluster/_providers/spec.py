"""The specification of a cluster, and what a provider returns once it has started one."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kubeproof.cluster._access import Provider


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
    return version.removeprefix("v")


def check_flag(flag: str) -> str:
    if not flag.startswith("--"):
        raise ValueError(f"{flag!r} is no flag; write it as --kube-apiserver-flag=--name=value")
    return flag


def merged_flags(*flags: str) -> list[str]:
    """Later flags win, but those that take a list add up, so that a user's do not undo ours or each other."""
    merged: dict[str, str] = {}
    for flag in flags:
        name, _, value = flag.partition("=")
        adds_up = name in merged and name.endswith(("-admission-plugins", "feature-gates", "runtime-config"))
        merged[name] = f"{merged[name]},{value}" if adds_up else flag
    return list(merged.values())
