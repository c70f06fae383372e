"""The options of a run under faults, and the command that replays a finding."""

import os
import shlex
from collections.abc import Sequence

import pytest

from kubeproof.conformance._checks import FaultOptions, PlannedFault
from kubeproof.conformance._plugin.checks.pytest_options import setting
from kubeproof.conformance._plugin.options import given_on_command_line, implementation_of, options_of

_NOT_REPLAYED = ("faults", "fault", "fault_budget", "fault_seed", "report")


def fault_options_of(config: pytest.Config) -> FaultOptions:
    """Raises ValueError for what cannot be used."""
    options, implementation = options_of(config), implementation_of(config)
    if implementation and not implementation.is_started_by_kubeproof:
        raise ValueError(f"{implementation.source} has no command, and faults need kubeproof to start the controller")
    if options.cluster == "existing" and not options.disruptive:
        raise ValueError("the faults would hit all that the controller does on that cluster; give --kube-disruptive")
    if config.getoption("numprocesses", None) and (options.cluster != "embedded" or options.keep):
        raise ValueError("under faults a test needs its cluster alone, and these workers would share one; leave out -n")
    numbers = {"budget": options.fault_budget, "seed": options.fault_seed}
    for name, text in numbers.items():
        if text and not text.isdecimal():
            raise ValueError(f"--kube-fault-{name} must be a whole number, not {text!r}")
    return FaultOptions(
        only=[PlannedFault.parse(text) for text in options.fault],
        patience=_patience_of(config),
        time_scale=options.timeout_scale,
        **{name: int(text) for name, text in numbers.items() if text},
    )


def _patience_of(config: pytest.Config) -> float | None:
    text = setting(config, "patience")
    try:
        return float(text) if text else None
    except ValueError:
        raise ValueError(f"--kube-patience must be a number of seconds, not {text!r}") from None


def replay_command(item: pytest.Item, faults: Sequence[PlannedFault]) -> str:
    config = item.config
    patience = config.getoption("kube_patience")
    return shlex.join(
        [
            "pytest",
            "::".join([os.path.relpath(item.path, config.invocation_params.dir), item.nodeid.partition("::")[2]]),
            *(f"--kube-fault={fault.spelling}" for fault in faults),
            *[f"--kube-patience={patience}"] * bool(patience),
            *given_on_command_line(config, but=_NOT_REPLAYED),
        ]
    )
