"""What a run asks of its cluster, and what a provider hands back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kubeproof.cluster._access import Provider

DEFAULT_VERSION = "1.34.3"


@dataclass(frozen=True)
class Setup:
    provider: Provider = "embedded"
    version: str | None = None
    api_server_flags: tuple[str, ...] = ()
    priority_admission: bool = True
    keep: bool = False
    context: str | None = None
    webhook_host: str | None = None
    kind_image: str | None = None
    kind_config: Path | None = None
    images: tuple[str, ...] = ()

    @property
    def all_api_server_flags(self) -> list[str]:
        ours = [] if self.priority_admission else ["--disable-admission-plugins=Priority"]
        return merged_flags(*ours, *self.api_server_flags)


@dataclass(frozen=True)
class Running:
    kubeconfig: Path
    priority_admission: bool
    host_address: str | None
    # Says so if a program of the cluster has died.
    trouble: Callable[[], str | None] = lambda: None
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
