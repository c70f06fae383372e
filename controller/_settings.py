"""The command line."""

import argparse
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kubeproof._formats.names import did_you_mean
from kubeproof.cluster._client import label_selector

FEATURES = ("QUEUE", "PRIO", "PREEMPT", "WORKLOAD", "QUOTA", "SLICE", "OWNER")

_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Settings:
    features: Sequence[str]
    selector: dict[str, str]
    activation_timeout: float
    host: str
    health_port: int | None
    metrics_port: int | None
    cert_dir: Path | None
    webhook_host: str
    webhook_port: int


def parse_settings(arguments: Sequence[str] | None = None) -> Settings:
    parser = argparse.ArgumentParser(
        prog="python -m kubeproof.controller",
        description="kubeproof's reference controller. It works on the cluster of $KUBECONFIG, or on its Pod's own.",
    )
    add = parser.add_argument
    add("--features", type=_features, default=FEATURES, metavar="A,B", help=f"default: {','.join(FEATURES)}")
    add("--selector", type=_selector, default="", metavar="KEY=VALUE", help="act only on what has this label")
    add(
        "--activation-timeout",
        type=_seconds,
        default=180.0,
        metavar="SECONDS",
        help="replace a Slice that is not ready after this long (default: 180)",
    )
    add("--host", default=_LOOPBACK, help="where health and metrics listen (default: %(default)s)")
    add("--health-port", type=_port, metavar="PORT", help="serve /healthz and /readyz (default: off)")
    add("--metrics-port", type=_port, metavar="PORT", help="serve /metrics (default: off)")
    add("--cert-dir", type=_cert_dir, metavar="DIR", help="serve the webhooks, with the tls.crt and tls.key here")
    add("--webhook-host", default=_LOOPBACK, metavar="HOST", help="where the webhooks listen (default: %(default)s)")
    add("--webhook-port", type=_port, default=9443, metavar="PORT", help="their port (default: %(default)s)")
    settings = Settings(**vars(parser.parse_args(arguments)))
    if not (settings.host and settings.webhook_host):
        parser.error("a host cannot be empty; 0.0.0.0 listens everywhere")
    return settings


def _features(text: str) -> list[str]:
    names = [name.strip().upper() for name in text.split(",")]
    for name in names:
        if name not in FEATURES:
            hint = did_you_mean(name, FEATURES) or f" Choose from {', '.join(FEATURES)}."
            raise argparse.ArgumentTypeError(f"{name!r} is no feature.{hint}")
    return names


def _selector(text: str) -> dict[str, str]:
    if not text:
        return {}
    try:
        key, value = text.split("=")
        label_selector({key: value})
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not one label, written key=value") from None
    return {key: value}


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return seconds


def _port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def _cert_dir(text: str) -> Path:
    for name in ("tls.crt", "tls.key"):
        if not Path(text, name).is_file():
            raise argparse.ArgumentTypeError(f"{text!r} holds no {name}")
    return Path(text)
